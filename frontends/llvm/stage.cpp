#include "frontends/llvm/stage.h"

#include <dlfcn.h>

#include "abi/base/limits.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/writer.h"
#include "frontends/llvm/interface.h"
#include "frontends/passes/tidy.h"
#include "frontends/support/build_cache.h"
#include "frontends/support/toolchain.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

std::vector<const char*> list_of(const std::vector<fs::path>& paths) {
  std::vector<const char*> list(paths.size() + 1);
  for (size_t i = 0; i < paths.size(); ++i) list[i] = paths[i].c_str();
  return list;
}

fs::path library_path() { return product_directory() / "lib/libcrosswarp_llvm.so"; }

// The cache key: the target, the compiler, the bitcode, and how each kernel is made.
std::vector<std::string> key_of(const IrProgram& program, const IrKernels& kernels, Target target) {
  std::vector<std::string> key{name_of(target), stamp_of(library_path()),
                               stamp_of(find_tool(Tool::kLibdevice).value_or(""))};
  for (const fs::path& file : program.files) key.push_back(read_file(file, kMaxPackageBytes));
  for (const fs::path& library : program.libraries) key.push_back(stamp_of(library));
  for (const auto& [name, kernel] : kernels) {
    key.push_back(formatted("{} {} {} {}; {}; {}", name, kernel.max_threads, kernel.min_blocks, joined(kernel.frozen),
                            joined(kernel.tensor_maps), kernel.cluster));
  }
  return key;
}

}  // namespace

LlvmStage::LlvmStage(Location where) : where_(std::move(where)), library_(::dlopen(library_path().c_str(), RTLD_NOW)) {
  if (library_ == nullptr) {
    fail_at(where_,
            "this needs Crosswarp's LLVM library: {}. Install a Crosswarp that was built with CROSSWARP_LLVM=ON.",
            ::dlerror());
  }
}

template <class Function>
Function* LlvmStage::find(const char* name) const {
  void* address = ::dlsym(library_, name);
  if (address == nullptr) fail_at(where_, "{}. Install Crosswarp again.", ::dlerror());
  return reinterpret_cast<Function*>(address);
}

int LlvmStage::major_version() const { return find<decltype(cw_llvm_version)>("cw_llvm_version")(); }

template <class Function, class... Arguments>
LlvmStage::Pairs LlvmStage::call(const char* name, Arguments... arguments) const {
  Pairs pairs;
  const auto put = [](void* context, const char* key, const char* bytes, size_t size) noexcept {
    static_cast<Pairs*>(context)->emplace_back(key, std::string(bytes, size));
  };
  const cw_llvm_status status = find<Function>(name)(arguments..., cw_llvm_sink{&pairs, put});
  if (status == CW_LLVM_NEEDS_LIBDEVICE) {
    fail_at(where_, "libdevice was not found, and it is needed for this code's maths. {}",
            install_advice(Tool::kLibdevice));
  }
  if (status != CW_LLVM_OK) fail_at(where_, "{}", pairs.back().second);
  return pairs;
}

LlvmStage::Pairs LlvmStage::read_constants(const fs::path& bitcode, const char* prefix) const {
  return call<decltype(cw_llvm_read_constants)>("cw_llvm_read_constants", bitcode.c_str(), prefix);
}

LlvmStage::Pairs LlvmStage::read_types(const fs::path& bitcode, const char* prefix) const {
  return call<decltype(cw_llvm_read_types)>("cw_llvm_read_types", bitcode.c_str(), prefix);
}

LlvmStage::Pairs LlvmStage::read_constant_uses(const fs::path& bitcode) const {
  return call<decltype(cw_llvm_read_constant_uses)>("cw_llvm_read_constant_uses", bitcode.c_str());
}

LlvmStage::Pairs LlvmStage::read_instances(const fs::path& object, const char* prefix) const {
  return call<decltype(cw_llvm_read_instances)>("cw_llvm_read_instances", object.c_str(), prefix);
}

std::vector<std::string> LlvmStage::read_variables(const fs::path& object) const {
  std::vector<std::string> names;
  for (auto& [name, none] : call<decltype(cw_llvm_read_variables)>("cw_llvm_read_variables", object.c_str()))
    names.push_back(std::move(name));
  return names;
}

EmittedPtx LlvmStage::emit_ptx(const IrProgram& program, const IrKernels& kernels, Target target) const {
  std::vector<cw_llvm_kernel> entries;
  for (const auto& [name, kernel] : kernels) {
    entries.push_back({name.c_str(), kernel.frozen.data(), kernel.frozen.size(), kernel.max_threads, kernel.min_blocks,
                       kernel.tensor_maps.data(), kernel.tensor_maps.size(), kernel.cluster.c_str()});
  }
  const std::vector<const char*> files = list_of(program.files);
  const std::vector<const char*> libraries = list_of(program.libraries);
  const std::optional<fs::path> libdevice = find_tool(Tool::kLibdevice);
  const std::string target_name = name_of(target);
  const cw_llvm_job job{.program = files.data(),
                        .libraries = libraries.data(),
                        .libdevice = libdevice ? libdevice->c_str() : nullptr,
                        .kernels = entries.data(),
                        .kernel_count = entries.size(),
                        .target = target_name.c_str(),
                        .capability = target.capability};
  const StepOutputs outputs = cached({where_.file, key_of(program, kernels, target)}, [&](StepInputs& /*none*/) {
    const Pairs pairs = call<decltype(cw_llvm_emit_ptx)>("cw_llvm_emit_ptx", &job);
    StepOutputs made;  // The PTX has no name, and a marker is named "kernel marker".
    for (const auto& [kernel, bytes] : pairs) made[kernel.empty() ? "" : kernel + " " + bytes] = bytes;
    return made;
  });
  const auto users = [&](const fs::path& path) -> std::optional<std::string> {
    if (path.is_absolute()) return std::nullopt;
    return (program.shown_folder / path).lexically_normal();
  };
  const std::string ptx = ptx::write_module(parse_and_tidy(outputs.at(""), users));
  EmittedPtx emitted{std::make_shared<const Module>(
      Module{.target = ptx::read_outline(ptx).target, .may_need_newer_isa = true, .ptx = ptx})};
  for (const auto& [name, bytes] : outputs) {
    if (!name.empty()) emitted.markers[name.substr(0, name.find(' '))].insert(bytes);
  }
  return emitted;
}

}  // namespace crosswarp
