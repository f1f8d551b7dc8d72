#include <crosswarp/crosswarp.h>
#include <stdio.h>

int main(int argc, char** argv) {
  cw_package* package = NULL;
  if (argc != 2 || cw_package_open(argv[1], &package) != NULL) return 1;
  printf("%zu kernels\n", cw_package_kernel_count(package));
  cw_package_release(package);
  return 0;
}
