// The C functions that open a package and describe it.
#include "abi/base/limits.h"
#include "registry/resolve.h"
#include "runtime/api/boundary.h"

using namespace crosswarp;

uint32_t cw_abi_version() { return CW_ABI_VERSION; }

const char* cw_version() { return CROSSWARP_VERSION; }

cw_error* cw_package_open(const char* path, cw_package** package) {
  return guarded([&] {
    cw_package*& opened = result(package);
    opened = new cw_package{std::make_shared<Package>(Package::read(&required(path, "path")))};
  });
}

cw_error* cw_package_open_memory(const void* data, size_t size, cw_package** package) {
  return guarded([&] {
    cw_package*& opened = result(package);
    if (size > kMaxPackageBytes)
      fail(Code::kPackage, "the package is {} bytes, but the limit is {}", size, kMaxPackageBytes);
    const char* bytes = size == 0 ? "" : &required(static_cast<const char*>(data), "data");
    opened = new cw_package{std::make_shared<Package>(std::string(bytes, size), "the package in memory")};
  });
}

cw_error* cw_package_resolve(const char* reference, const char* lock_file, cw_package** package) {
  return guarded([&] {
    cw_package*& opened = result(package);
    std::optional<std::filesystem::path> lock;
    if (lock_file != nullptr) lock = lock_file;
    opened = new cw_package{resolve(&required(reference, "reference"), lock)};
  });
}

cw_error* cw_package_register(const cw_package* package) {
  return guarded([&] { register_package(required(package, "package").package); });
}

cw_error* cw_package_verify(const cw_package* package) {
  return guarded([&] { required(package, "package").package->verify(); });
}

const char* cw_package_name(const cw_package* package) {
  return package != nullptr ? package->package->manifest().name.c_str() : "";
}

const char* cw_package_version(const cw_package* package) {
  return package != nullptr ? package->package->manifest().version.c_str() : "";
}

const char* cw_package_digest(const cw_package* package) {
  const char* digest = "";
  cw_error_free(guarded([&] { digest = required(package, "package").package->digest().c_str(); }));
  return digest;
}

const void* cw_package_data(const cw_package* package, size_t* size) {
  const std::string_view bytes = package != nullptr ? package->package->bytes() : "";
  if (size != nullptr) *size = bytes.size();
  return bytes.data();
}

size_t cw_package_kernel_count(const cw_package* package) {
  return package != nullptr ? package->package->public_kernels().size() : 0;
}

const char* cw_package_kernel_name(const cw_package* package, size_t index) {
  return index < cw_package_kernel_count(package) ? package->package->public_kernels()[index]->name.c_str() : nullptr;
}

void cw_package_release(cw_package* package) { delete package; }
