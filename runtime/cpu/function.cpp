#include "runtime/cpu/function.h"

#include <algorithm>
#include <mutex>

#include "abi/base/dtype.h"
#include "abi/base/environment.h"
#include "abi/base/fork_gate.h"
#include "abi/contract/validate.h"
#include "runtime/cpu/buffers.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/interrupts.h"
#include "runtime/cpu/library.h"
#include "runtime/cpu/memory.h"
#include "runtime/cpu/tensor_map.h"

namespace crosswarp::cpu {
namespace {

// Each block of a cooperative launch takes an OS thread, and each of its threads a stack with a guard page, which
// counts twice against Linux's default limit of 65,530 mappings.
constexpr int64_t kMaxResidentBlocks = 256;
constexpr int64_t kMaxResidentThreads = 16384;

// Held from filling a module's variables until its kernel ends. One mutex for all modules loses little, since a launch
// uses every core anyway.
std::mutex filling;

// CROSSWARP_CHECK is read once, on the first launch.
bool checks_every_launch() {
  const NoFork no_fork;
  static const bool wanted = environment_flag("CROSSWARP_CHECK");
  return wanted;
}

Index3 narrow(const Dim3& extents) {
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(extents[1]), static_cast<uint32_t>(extents[2])};
}

TensorMapFields::Type map_type(DType dtype) {
  using enum TensorMapFields::Type;
  switch (dtype) {
    case DType::I32: return kS32;
    case DType::I64: return kS64;
    case DType::F16: return kF16;
    case DType::BF16: return kBF16;
    case DType::F32: return kF32;
    case DType::F64: return kF64;
    default: return std::array{kU8, kU16, kU32, kU64}.at(std::countr_zero(size_of(dtype)));
  }
}

// An absent tensor's map stays zero.
void encode_tensor_maps(const Variant& variant, Launch& launch) {
  for (const Field& field : variant.fields) {
    if (field.source != Source::TensorMap || launch.setup.tensor_maps[field.index].address == 0) continue;
    const TensorMap& map = variant.tensor_maps[field.index];
    const TensorMapLayout& layout = launch.setup.tensor_maps[field.index];
    TensorMapFields fields{.address = layout.address,
                           .origin = bounds::buffer_origin(map.parameter),
                           .sizes = layout.shape,
                           .steps = {1, 1, 1, 1, 1},
                           .last_axis = static_cast<uint8_t>(map.box.size() - 1),
                           .type = map_type(variant.arguments[map.parameter].dtype),
                           .swizzle = static_cast<uint8_t>(std::bit_width(map.swizzle / 32))};
    std::ranges::copy(std::span(layout.stride_bytes).subspan(1), fields.stride_bytes.begin());
    std::ranges::copy(layout.box, fields.box.begin());
    std::memcpy(&launch.buffer[field.offset], &fields, sizeof fields);
  }
}

// The loaded entry, shared by all calls. It cannot be launched without a call's Buffers.
class CpuFunction final : public Function {
 public:
  CpuFunction(const cw_llvm_cpu_function& loaded, int64_t max_threads, const Kernel& kernel, const Variant& variant)
      : loaded_(loaded),
        limits_{.max_threads = max_threads, .static_shared = loaded.code.static_shared},
        kernel_(kernel),
        variant_(variant) {
    for (const Global& global : variant.globals) {
      std::byte* address = nullptr;
      const size_t bytes = library().variable(&loaded, global.symbol.c_str(), &address);
      check_global(global, bytes);
      globals_.emplace_back(address, bytes);
    }
  }

  const FunctionLimits& limits() const override { return limits_; }

  Capacity capacity(const Geometry& geometry, void* /*stream*/) const override {
    return {.in_cluster = kMaxCluster,
            .resident = std::min(kMaxResidentBlocks, kMaxResidentThreads / volume(geometry.block))};
  }

  // Two blocks for each core keep it busy. They must all be resident if the launch is cooperative.
  int64_t occupancy(const Geometry& geometry, void* stream) const override {
    return std::clamp<int64_t>(capacity(geometry, stream).resident / device().limits().sms, 1, 2);
  }

  void launch(const Launch& /*launch*/, const Ordering& /*ordering*/) const override {
    fail(crosswarp::Code::kInternal, "a launch on the CPU device was not told its arguments' memory");
  }

  // A plain launch, with bounds checks only.
  void run(const Launch& launch, const Buffers& buffers, Interrupts interrupts) const {
    set_up(launch, [&](const Launch& ready) {
      const Buffers::List list(buffers, ready);
      const Grid grid = grid_of(ready, interrupts);
      if (auto failure = failure_of(library().launch, &loaded_, &grid, list.all.data(), list.count))
        throw Error(*failure);
    });
  }

  // A checked launch. The instrumented code is compiled the first time.
  void check(const Launch& launch, const Buffers& buffers, Interrupts interrupts) const {
    if (!launch.geometry.is_empty()) load_checked();
    set_up(launch, [&](const Launch& ready) {
      Launch tagged;
      tagged.copy_from(ready);
      const std::vector<check::Buffer> all = buffers.tag(tagged);
      const Grid grid = grid_of(tagged, interrupts);
      if (auto failure = failure_of(library().check, &loaded_, &grid, all.data(), all.size())) throw Error(*failure);
    });
  }

 private:
  void load_checked() const {
    const NoFork no_fork;
    if (auto failure = failure_of(library().load_checked, &loaded_)) throw Error(*failure);
  }

  // Carries out the launch's Setup, and then calls `run` with the completed launch, unless a set-up
  // launch has no blocks.
  template <class Run>
  void set_up(const Launch& launch, Run run) const {
    if (!needs_setup(variant_)) return run(launch);
    Launch completed;
    completed.copy_from(launch);
    std::array<OwnBytes, kMaxSetups> own_scratch;
    const bool runs = !launch.geometry.is_empty();
    for (size_t i = 0; runs && i < variant_.scratch.size(); ++i)
      own_scratch[i] = find_scratch(i, completed.setup.scratch[i]);
    std::ranges::for_each(std::span(launch.setup.cleared).first(variant_.arguments.size()), clear);
    if (!runs) return;
    completed.store_scratch(variant_);
    encode_tensor_maps(variant_, completed);
    const std::unique_lock lock = fill_globals(launch.setup);
    run(completed);
  }

  // Allocates the buffer unless the caller supplied it, and zeroes it if the contract asks. The result owns it.
  OwnBytes find_scratch(size_t index, Region& scratch) const {
    OwnBytes memory = allocate_scratch(scratch.address == 0 ? scratch.bytes : 0);
    if (memory != nullptr) scratch.address = reinterpret_cast<uint64_t>(memory.get());
    if (variant_.scratch[index].zeroed) clear(scratch);
    return memory;
  }

  // Copies the arguments into the module's variables, and returns the lock that keeps them until the kernel ends.
  std::unique_lock<std::mutex> fill_globals(const Setup& setup) const {
    if (globals_.empty()) return {};
    std::unique_lock lock(filling);
    for (size_t i = 0; i < globals_.size(); ++i) {
      const auto& [source, bytes] = setup.globals[i];
      const bool from_tensor = is_tensor(kernel_.parameters[variant_.globals[i].parameter]);
      if (bytes > 0)
        std::memcpy(globals_[i].data(), from_tensor ? reinterpret_cast<const void*>(source) : &source, bytes);
      std::ranges::fill(globals_[i].subspan(bytes), std::byte{0});
    }
    return lock;
  }

  Grid grid_of(const Launch& launch, Interrupts interrupts) const {
    const auto& [blocks, threads, cluster, shared] = launch.geometry;
    return {narrow(blocks),    narrow(threads),      narrow(cluster),      static_cast<uint32_t>(shared),
            loaded_.variables, launch.buffer.data(), variant_.cooperative, interrupts};
  }

  const cw_llvm_cpu_function& loaded_;
  FunctionLimits limits_;
  const Kernel& kernel_;
  const Variant& variant_;
  std::vector<std::span<std::byte>> globals_;
};

// A CpuFunction with the buffers of one call.
class BoundFunction final : public Function {
 public:
  BoundFunction(const CpuFunction* function, const Accepted& call) : function_(function), buffers_(call) {}

  const FunctionLimits& limits() const override { return function_->limits(); }
  Capacity capacity(const Geometry& geometry, void* stream) const override {
    return function_->capacity(geometry, stream);
  }
  int64_t occupancy(const Geometry& geometry, void* stream) const override {
    return function_->occupancy(geometry, stream);
  }

  std::unique_ptr<Function> relocated(const Relocation& relocation) const override {
    auto copy = std::make_unique<BoundFunction>(*this);
    copy->buffers_.relocate(relocation);
    return copy;
  }

  void launch(const Launch& launch, const Ordering& ordering) const override {
    const bool checked = ordering.checked || checks_every_launch();
    if (function_ == nullptr) return;
    const Interruptible interruptible;
    checked ? function_->check(launch, buffers_, interruptible.interrupts())
            : function_->run(launch, buffers_, interruptible.interrupts());
  }

 private:
  const CpuFunction* function_;
  Buffers buffers_;
};

}  // namespace

std::unique_ptr<Function> bind_memory(const Function* loaded, const Accepted& call) {
  return std::make_unique<BoundFunction>(static_cast<const CpuFunction*>(loaded), call);
}

void unlock_globals() { std::construct_at(&filling); }

std::unique_ptr<Function> make_function(const cw_llvm_cpu_function& loaded, int64_t max_threads, const Kernel& kernel,
                                        const Variant& variant) {
  return std::make_unique<CpuFunction>(loaded, max_threads, kernel, variant);
}

}  // namespace crosswarp::cpu
