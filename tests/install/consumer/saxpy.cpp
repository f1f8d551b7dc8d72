#include <crosswarp/crosswarp.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 1;
  const float x[] = {1, 2};
  float y[] = {10, 20};
  try {
    cw::Package::open(argv[1])["saxpy"](2.0, cw::View(x, {2}, cw::cpu()), cw::View(y, {2}, cw::cpu()));
    std::cout << y[0] << ' ' << y[1] << '\n';
  } catch (const cw::Error& error) {
    std::cout << error.what() << '\n';
  }
}
