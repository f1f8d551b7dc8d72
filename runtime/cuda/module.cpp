#include "runtime/cuda/module.h"

#include <array>

#include "abi/base/error.h"
#include "abi/base/target.h"
#include "abi/ptx/cubin.h"
#include "registry/package_header.h"
#include "runtime/cuda/panics.h"

namespace crosswarp::cuda {
namespace {

// Whether the failure is specific to this image, so that another is worth trying.
bool is_rejection(CUresult result) {
  return result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
         result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
         result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND || result == CUDA_ERROR_JIT_COMPILATION_DISABLED ||
         result == CUDA_ERROR_INVALID_SOURCE;
}

}  // namespace

Module* Modules::load(const Context& home, const ImageSource& source, std::string& rejection) {
  const Driver& cu = driver();
  // As a std::string, PTX ends in a zero and a cubin is aligned.
  const std::string& bytes = source.package.code_for(source.variant, source.index).bytes;
  // The header's digest identifies the whole package, and unlike `digest()` needs no hashing.
  const std::string header(source.package.bytes().substr(0, sizeof(PackageHeader)));
  const std::scoped_lock lock(mutex_);
  Module& module = loaded_.try_emplace({&home, header, source.index}, home).first->second;
  if (module.handle != nullptr) return &module;

  std::map<std::string, size_t> counts;
  if (source.image().kind == ImageKind::Cubin) {
    for (const ptx::Entry& entry : read_cubin_entries(bytes)) counts[entry.name] = entry.parameters.size();
  }
  std::array<char, 2048> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule fresh = nullptr;
  const CUresult result = cu.ModuleLoadDataEx(&fresh, bytes.c_str(), options.size(), options.data(), values.data());
  if (is_rejection(result)) {
    const std::string_view details = log.data();
    rejection =
        formatted("was rejected by the driver: {}{}{}", cu.describe(result), details.empty() ? "" : ": ", details);
    return nullptr;
  }
  cu.check(result, formatted("load the {} on {}", describe(source.image()), home.limits.name));
  listen_for_panics(cu, fresh, bytes, source.image().kind);
  module.handle = fresh;
  module.parameter_counts = std::move(counts);
  module.is_fresh = true;
  return &module;
}

}  // namespace crosswarp::cuda
