#include "runtime/cpu/cpu.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>

#include "abi/ptx_reader.h"
#include "registry/digest.h"
#include "runtime/cpu/interface.h"

namespace crosswarp::cpu {
namespace {

using crosswarp::Code;

constexpr int64_t kMaxThreads = 1024;

struct Library {
  decltype(&cw_llvm_cpu_load) load;
  decltype(&cw_llvm_cpu_launch) launch;
};

Library open_library() {
  // It lies beside this library, whose run path leads there.
  void* handle = ::dlopen("libcrosswarp_llvm.so", RTLD_NOW | RTLD_LOCAL);
  Library library{};
  if (handle != nullptr) {
    library.load = reinterpret_cast<decltype(library.load)>(::dlsym(handle, "cw_llvm_cpu_load"));
    library.launch = reinterpret_cast<decltype(library.launch)>(::dlsym(handle, "cw_llvm_cpu_launch"));
  }
  if (library.load == nullptr || library.launch == nullptr) {
    fail(Code::kDevice,
         "the tensors are on the CPU, but the CPU device is not installed ({}). Move them to a GPU, or install a "
         "Crosswarp that was built with CROSSWARP_LLVM=ON.",
         ::dlerror());
  }
  return library;
}

const Library& library() {
  static const Library opened = open_library();
  return opened;
}

cw_llvm_cpu_message into(std::string& text) {
  return {&text, [](void* context, const char* message) noexcept { *static_cast<std::string*>(context) = message; }};
}

Index3 narrow(const Dim3& extents) {
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(extents[1]), static_cast<uint32_t>(extents[2])};
}

class CpuFunction final : public Function {
 public:
  CpuFunction(const cw_llvm_cpu_function& loaded, int64_t max_threads)
      : loaded_(loaded), limits_{.max_threads = max_threads, .static_shared = loaded.code.static_shared} {}

  const FunctionLimits& limits() const override { return limits_; }

  void launch(const Geometry& geometry, std::span<const std::byte> parameters,
              const Ordering& /*ordering*/) const override {
    const Grid grid{narrow(geometry.grid), narrow(geometry.block), static_cast<uint32_t>(geometry.shared),
                    loaded_.variables, parameters.data()};
    std::string message;
    if (const cw_code code = library().launch(&loaded_.code, &grid, into(message)))
      throw Error(static_cast<Code>(code), message);
  }

 private:
  const cw_llvm_cpu_function& loaded_;
  FunctionLimits limits_;
};

int64_t count_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int64_t max_threads_of(const ptx::Entry& entry) {
  const ptx::Shape shape = entry.required_block.value_or(entry.max_block.value_or(ptx::Shape{kMaxThreads, 1, 1}));
  return std::min(kMaxThreads, shape[0] * shape[1] * shape[2]);
}

class Cpu final : public Device {
 public:
  Cpu()
      : Device({kDLCPU, 0}, {.name = "the CPU device",
                             .max_grid = {INT32_MAX, 65535, 65535},
                             .max_block = {kMaxThreads, kMaxThreads, 64},
                             .max_threads = kMaxThreads,
                             .max_shared = 163 << 10,
                             .sms = count_cores()}) {}

  // PTX for a later target is tried too: it is refused only if it uses what sm_80 lacks.
  Loaded load(const Package& package, const Variant& variant) override {
    std::vector<std::string> reasons;
    for (const uint32_t index : variant.images) {
      const Image& image = package.manifest().images[index];
      if (image.kind != ImageKind::Ptx) continue;
      const std::string_view text = package.image_for(variant, index);
      const std::string digest = hex(image.digest);
      const cw_llvm_cpu_source source{text.data(), text.size(), digest.c_str(), variant.entry.c_str()};
      const cw_llvm_cpu_function* loaded = nullptr;
      std::string message;
      const cw_code code = library().load(&source, &loaded, into(message));
      if (code == CW_OK)
        return {std::make_unique<CpuFunction>(*loaded, max_threads_of(*ptx::read_outline(text).find(variant.entry))),
                {}};
      if (code != CW_ERROR_PACKAGE) throw Error(static_cast<Code>(code), message);
      reasons.push_back(formatted("the CPU device cannot run its {}: {}", describe(image), message));
    }
    return {nullptr, reasons.empty() ? "the CPU device runs PTX, but this has only a cubin" : joined(reasons, "; ")};
  }
};

}  // namespace

Device& device() {
  static Cpu& cpu = *new Cpu;
  return cpu;
}

}  // namespace crosswarp::cpu
