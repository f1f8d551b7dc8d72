#include "tests/runtime/launch_fixture.h"

#include <algorithm>

#include "registry/package.h"
#include "registry/package_writer.h"

using namespace crosswarp;

namespace {

const Package& original() {
  static const Package package = Package::read(CASES_PACKAGE);
  return package;
}

}  // namespace

std::string outcome(const std::function<void()>& action) {
  try {
    action();
    return "accepted";
  } catch (const cw::Error& error) {
    return std::to_string(error.code()) + " " + error.argument() + ": " + error.what();
  }
}

LaunchTest::LaunchTest() {
  driver = {};
  cases = open_on_stand_in(CASES_PACKAGE);
}

cw::Package LaunchTest::open_on_stand_in(const char* path) {
  const Package package = Package::read(path);
  for (const Kernel& kernel : package.manifest().kernels) {
    for (const Variant& variant : kernel.variants) {
      std::vector<size_t>& sizes = driver.parameter_sizes[variant.entry] = {};
      for (const Span& span : variant.entry_parameters) sizes.push_back(span.size());
    }
  }
  return cw::Package::open(path);
}

std::string LaunchTest::edited_bytes(const std::function<void(Manifest&)>& edit) {
  static int edition = 0;
  Manifest manifest = original().manifest();
  std::vector<std::string> images;
  for (size_t i = 0; i < manifest.images.size(); ++i) {
    images.emplace_back(original().image(i)).append("\n// edition " + std::to_string(++edition));
  }
  edit(manifest);
  return write_package(manifest, images);
}

cw::Package LaunchTest::edited(const std::function<void(Manifest&)>& edit) {
  const std::string bytes = edited_bytes(edit);
  return cw::Package::open_memory(bytes.data(), bytes.size());
}

Kernel& LaunchTest::kernel_named(Manifest& manifest, const std::string& name) {
  return *std::ranges::find(manifest.kernels, name, &Kernel::name);
}
