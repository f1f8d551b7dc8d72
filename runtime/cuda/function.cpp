#include "runtime/cuda/function.h"

#include <array>
#include <map>
#include <tuple>

#include "abi/base/target.h"
#include "abi/contract/hints.h"
#include "runtime/cuda/enqueue.h"
#include "runtime/cuda/staging.h"

namespace crosswarp::cuda {
namespace {

constexpr int kPortableCluster = 8;

// A launch of more threads keeps the GPU busy for longer than the host takes to make it, so a graph would gain nothing.
constexpr int64_t kMaxThreadsInGraph = 1 << 18;

// Throws if the entry's parameter sizes differ from the manifest's. PTX was checked when it was read, but a cubin's
// are asked of the driver, from CUDA 12.4. Returns true if the offsets are known to match too, so that the parameters
// can be passed as one buffer. They may differ for over-aligned parameters.
bool check_parameters(const Driver& cu, const Module& module, CUfunction function, const Variant& variant) {
  const std::vector<Span>& wanted = variant.entry_parameters;
  const auto counted = module.parameter_counts.find(variant.entry);
  const size_t count = counted == module.parameter_counts.end() ? wanted.size() : counted->second;
  bool same_layout = cu.FuncGetParamInfo != nullptr && !wanted.empty();
  for (size_t i = 0; cu.FuncGetParamInfo != nullptr && i < std::max(count, wanted.size()); ++i) {
    size_t offset = 0;
    size_t size = 0;
    const CUresult result = cu.FuncGetParamInfo(function, i, &offset, &size);
    if (result != CUDA_ERROR_INVALID_VALUE) cu.check(result, "describe the entry's parameters");
    const size_t found = result == CUDA_SUCCESS ? size : 0;
    const size_t passed = i < wanted.size() ? wanted[i].size() : 0;
    if (found != passed) {
      fail(Code::kPackage, "parameter {} of {} is {} bytes, but the manifest passes {}", i, variant.entry, found,
           passed);
    }
    if (i < wanted.size() && offset != wanted[i].offset()) same_layout = false;
  }
  return same_layout;
}

// A CUlaunchConfig with room for its attributes. It points into itself, so it cannot be copied.
struct Config : CUlaunchConfig {
  Config(const Geometry& geometry, CUstream stream) : CUlaunchConfig{} {
    std::tie(gridDimX, gridDimY, gridDimZ) = std::tuple_cat(geometry.grid);
    std::tie(blockDimX, blockDimY, blockDimZ) = std::tuple_cat(geometry.block);
    sharedMemBytes = geometry.shared;
    hStream = stream;
    attrs = attributes.data();
  }
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;

  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    attributes[numAttrs] = {id};
    return attributes[numAttrs++].value;
  }

  void add_cluster(const Dim3& cluster) {
    auto& [x, y, z] = add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
    std::tie(x, y, z) = std::tuple_cat(cluster);
  }

  std::array<CUlaunchAttribute, 3> attributes;  // The first `numAttrs` are initialised.
};

bool has_clusters(const Gpu& gpu, const Variant& variant) {
  return !variant.cluster.empty() && gpu.capability() >= kFirstWithClusters;
}

// A variant's entry in one module: the primary context's, or a separate context's.
struct Entry {
  CUfunction handle = nullptr;
  bool same_layout = false;  // See check_parameters.
  Module* module = nullptr;
  FunctionLimits limits{};
  std::vector<GlobalPlace> globals;
};

// The module's context is current.
Entry find_entry(const Gpu& gpu, Module& module, const Kernel& kernel, const Variant& variant) {
  const Driver& cu = driver();
  CUfunction handle = nullptr;
  const CUresult found = cu.ModuleGetFunction(&handle, module.handle, variant.entry.c_str());
  if (found == CUDA_ERROR_NOT_FOUND) fail(Code::kPackage, "its image has no entry {}", variant.entry);
  cu.check(found, "load the entry");
  const bool same_layout = check_parameters(cu, module, handle, variant);

  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    cu.check(cu.FuncGetAttribute(&value, attribute, handle), "describe the entry");
    return value;
  };
  const FunctionLimits limits{get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), get(CU_FUNC_ATTRIBUTE_NUM_REGS),
                              get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
  // More than 48 KiB of shared memory needs an opt-in. Variants may share a CUfunction, so ask
  // for the device's maximum.
  const Node& shared = variant.program[variant.shared];
  if (shared.op() != Op::Constant || shared.value() > get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    const auto most = static_cast<int>(gpu.limits().max_shared - limits.static_shared);
    cu.check(cu.FuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most), "allow shared memory");
  }
  if (has_clusters(gpu, variant)) {
    cu.check(cu.FuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
             "allow large clusters");
  }
  return {handle, same_layout, &module, limits, find_globals(cu, module, kernel, variant)};
}

CUDA_KERNEL_NODE_PARAMS node_of(CUfunction handle, const Geometry& geometry, void** pointers, void** buffer) {
  const auto& [grid, block, cluster, shared] = geometry;
  const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
  return {handle,           narrow(grid[0]),  narrow(grid[1]), narrow(grid[2]), narrow(block[0]),
          narrow(block[1]), narrow(block[2]), narrow(shared),  pointers,        buffer};
}

[[noreturn, gnu::cold]] void fail_to_launch(const StreamScope& scope, CUresult result) {
  scope.cu.fail(result, "launch on " + scope.context().limits.name);
}

class GpuFunction final : public Function {
 public:
  GpuFunction(Gpu& gpu, const Kernel& kernel, const ImageSource& source, Module& module)
      : gpu_(gpu),
        needs_setup_(needs_setup(source.variant)),
        has_clusters_(has_clusters(gpu, source.variant)),
        cooperative_(source.variant.cooperative),
        primary_(find_entry(gpu, module, kernel, source.variant)),
        is_early_(!cooperative_ && has_hint(source.variant, early_hint(source.image())) && !wants_plain_launches()),
        kernel_(kernel),
        source_(source) {
    if (!has_clusters_ && !cooperative_ && module.is_fresh.exchange(false)) reserve_graphs();
  }

  const FunctionLimits& limits() const override { return primary_.limits; }

  // Asks the driver how large a cluster may be and, for a cooperative launch, how many blocks can be resident at once.
  Capacity capacity(const Geometry& geometry, void* stream) const override {
    const StreamScope scope(gpu_.contexts(), stream);
    CUfunction handle = entry_for(scope).handle;
    const Driver& cu = scope.cu;
    int in_cluster = 1;
    int count = 0;
    Config config(geometry, scope.stream);
    if (has_clusters_) {
      // The driver wants a grid that is a multiple of any size that was compiled in.
      std::tie(config.gridDimX, config.gridDimY, config.gridDimZ) = std::tuple_cat(geometry.cluster);
      if (cu.OccupancyMaxPotentialClusterSize(&in_cluster, handle, &config) != CUDA_SUCCESS)
        in_cluster = kPortableCluster;
    }
    if (!cooperative_ || volume(geometry.cluster) == 0 || volume(geometry.cluster) > in_cluster) return {in_cluster, 0};
    if (has_clusters_) {
      config.add_cluster(geometry.cluster);
      cu.check(cu.OccupancyMaxActiveClusters(&count, handle, &config), "count resident clusters");
      return {in_cluster, count * volume(geometry.cluster)};
    }
    return {in_cluster, occupancy(geometry, stream) * scope.context().limits.sms};
  }

  int64_t occupancy(const Geometry& geometry, void* stream) const override {
    const StreamScope scope(gpu_.contexts(), stream);
    int count = 0;
    scope.cu.check(scope.cu.OccupancyMaxActiveBlocksPerMultiprocessor(
                       &count, entry_for(scope).handle, static_cast<int>(volume(geometry.block)), geometry.shared),
                   "count resident blocks");
    return count;
  }

  // The driver's code evicts ours from the instruction cache on every call, so the usual launch is kept short and
  // straight, and everything else is out of line.
  [[gnu::hot]] void launch(const Launch& launch, const Ordering& ordering) const override {
    const StreamScope scope(gpu_.contexts(), ordering.stream);
    if (needs_setup_ || !ordering.is_plain() || scope.is_separate()) [[unlikely]]
      return launch_in_order(scope, launch, ordering);
    enqueue(scope, primary_, launch);
  }

  Module* filled_module() const { return primary_.globals.empty() ? nullptr : primary_.module; }

  void enqueue_unlocked(const StreamScope& scope, const Launch& launch) const {
    if (needs_setup_) return stage_and_enqueue(scope, primary_, launch, false);
    enqueue(scope, primary_, launch);
  }

  CUDA_KERNEL_NODE_PARAMS node(const StreamScope& scope, Launch& launch, ParameterPointers& pointers) const {
    if (!source_.variant.tensor_maps.empty()) Staging(gpu_, scope, source_.variant).encode_tensor_maps(launch);
    if (primary_.same_layout) {
      std::ranges::copy(as_one_buffer(launch), pointers.begin());
      return node_of(primary_.handle, launch.geometry, nullptr, pointers.data());
    }
    point_to_each(launch, pointers);
    return node_of(primary_.handle, launch.geometry, pointers.data(), nullptr);
  }

 private:
  static std::array<void*, 5> as_one_buffer(const Launch& launch) {
    return {CU_LAUNCH_PARAM_BUFFER_POINTER, const_cast<std::byte*>(launch.buffer.data()), CU_LAUNCH_PARAM_BUFFER_SIZE,
            const_cast<size_t*>(&launch.size), CU_LAUNCH_PARAM_END};
  }

  void point_to_each(const Launch& launch, ParameterPointers& pointers) const {
    const std::vector<Span>& spans = source_.variant.entry_parameters;
    for (size_t i = 0; i < spans.size(); ++i)
      pointers[i] = const_cast<std::byte*>(launch.buffer.data()) + spans[i].offset();
  }

  const Entry& entry_for(const StreamScope& scope) const {
    return scope.is_separate() ? separate_entry(scope.context()) : primary_;
  }

  // A separate context shares no modules, so the image is loaded into it on its first launch.
  [[gnu::noinline]] const Entry& separate_entry(const Context& context) const {
    const std::scoped_lock lock(separate_mutex_);
    if (const auto known = separate_.find(&context); known != separate_.end()) return known->second;
    std::string rejection;
    Module* module = gpu_.modules().load(context, source_, rejection);
    if (module == nullptr) fail(Code::kDevice, "on {}, its image {}", context.limits.name, rejection);
    return separate_[&context] = find_entry(gpu_, *module, kernel_, source_.variant);
  }

  // The general launch: with owned tensors, joined streams, blocking, set-up work, or a separate context.
  [[gnu::noinline, gnu::hot]] void launch_in_order(const StreamScope& scope, const Launch& launch,
                                                   const Ordering& ordering) const {
    const Entry& entry = entry_for(scope);
    enqueue_in_order(scope, gpu_.tracker(), ordering, [&] {
      if (needs_setup_) return stage_and_enqueue(scope, entry, launch, true);
      enqueue(scope, entry, launch);
    });
  }

  [[gnu::noinline]] void stage_and_enqueue(const StreamScope& scope, const Entry& entry, const Launch& planned,
                                           bool locks_globals) const {
    Staging staging(gpu_, scope, source_.variant);
    if (planned.geometry.is_empty()) return staging.clear_outputs(planned.setup);
    // Scratch addresses and tensor maps go into a copy, since other threads may be launching the same prepared call.
    Launch launch;
    launch.copy_from(planned);
    staging.complete(launch);
    staging.clear_outputs(launch.setup);
    std::optional<GlobalsLock> globals_lock;
    if (locks_globals && !entry.globals.empty()) globals_lock.emplace(scope, *entry.module);
    staging.fill_globals(launch.setup, entry.globals);
    enqueue(scope, entry, launch);
  }

  // Passing the parameters as one buffer is about 2% quicker than the driver's other ways to launch.
  [[gnu::always_inline]] void enqueue(const StreamScope& scope, const Entry& entry, const Launch& launch) const {
    if (!entry.same_layout) [[unlikely]]
      return enqueue_by_pointers(scope, entry.handle, launch);
    std::array<void*, 5> buffer = as_one_buffer(launch);
    submit(scope, entry.handle, launch.geometry, nullptr, buffer.data());
  }

  // For an entry whose parameters the driver may lay out differently.
  [[gnu::noinline]] void enqueue_by_pointers(const StreamScope& scope, CUfunction handle, const Launch& launch) const {
    ParameterPointers pointers;
    point_to_each(launch, pointers);
    submit(scope, handle, launch.geometry, pointers.data(), nullptr);
  }

  // The cheapest way that gives a plain launch's order: a kept graph, or else an early launch. A capture gets neither.
  [[gnu::hot]] void submit(const StreamScope& scope, CUfunction handle, const Geometry& geometry, void** pointers,
                           void** buffer) const {
    const int64_t threads = std::min(volume(geometry.grid), kMaxThreadsInGraph + 1) * volume(geometry.block);
    const bool may_keep = !has_clusters_ && !cooperative_ && threads <= kMaxThreadsInGraph;
    const bool is_free = (may_keep || is_early_) && scope.is_primary() && !is_capturing(scope.cu, scope.stream);
    if (is_free && may_keep &&
        gpu_.kept_graphs().launch(scope.cu, scope.stream, node_of(handle, geometry, pointers, buffer)))
      return;
    Config config(geometry, scope.stream);
    if (is_free && is_early_)
      config.add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    if (has_clusters_) config.add_cluster(geometry.cluster);
    if (cooperative_) config.add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (const CUresult result = scope.cu.LaunchKernelEx(&config, handle, pointers, buffer))
      fail_to_launch(scope, result);
  }

  // A graph must be made with some launch that the driver takes. An entry that requires a block has it as constants.
  void reserve_graphs() const {
    const Variant& variant = source_.variant;
    const auto extent = [&](NodeId id) {
      return variant.program[id].op() == Op::Constant ? variant.program[id].value() : 1;
    };
    const Geometry one_block{{1, 1, 1},
                             {extent(variant.block.x()), extent(variant.block.y()), extent(variant.block.z())}};
    if (!fits(one_block, gpu_.limits(), limits(), Verdict())) return;
    std::vector<std::byte> zeros(entry_bytes(variant));
    std::vector<void*> pointers(variant.entry_parameters.size(), zeros.data());
    gpu_.kept_graphs().reserve(driver(), node_of(primary_.handle, one_block, pointers.data(), nullptr));
  }

  Gpu& gpu_;
  bool needs_setup_;
  bool has_clusters_;
  bool cooperative_;
  Entry primary_;  // Green contexts run this one too, and so share its variables.
  bool is_early_;  // It waits for the work before it by itself, so it may be started while that ends.
  const Kernel& kernel_;
  ImageSource source_;
  mutable std::mutex separate_mutex_;
  mutable std::map<const Context*, Entry> separate_;
};

}  // namespace

std::unique_ptr<Function> load_function(Gpu& gpu, const Kernel& kernel, const ImageSource& source, Module& module) {
  return std::make_unique<GpuFunction>(gpu, kernel, source, module);
}

Module* module_filled_by(const Function& function) { return static_cast<const GpuFunction&>(function).filled_module(); }

void enqueue_unlocked(const StreamScope& scope, const Step& step) {
  if (step.function == nullptr) return clear(scope, step.cleared);
  static_cast<const GpuFunction*>(step.function)->enqueue_unlocked(scope, *step.launch);
}

[[gnu::hot]] CUDA_KERNEL_NODE_PARAMS node_of(const Function& function, const StreamScope& scope, Launch& launch,
                                             ParameterPointers& pointers) {
  return static_cast<const GpuFunction&>(function).node(scope, launch, pointers);
}

}  // namespace crosswarp::cuda
