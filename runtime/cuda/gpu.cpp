#include "runtime/cuda/gpu.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "abi/base/environment.h"
#include "runtime/cuda/function.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/plans.h"

namespace crosswarp::cuda {
namespace {

constexpr cuuint64_t kKeptScratchBytes = 256 << 20;

DeviceLimits query_limits(const Driver& cu, int ordinal, CUdevice device) {
  const auto get = [&](CUdevice_attribute attribute) { return cu.attribute(device, attribute); };
  return {
      .name = formatted("cuda:{} ({})", ordinal, cu.name(device)),
      .max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_shared = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .sms = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .capability = cu.capability(device),
      .model = cu.name(device),
  };
}

constexpr const char* kForcePtx = "CROSSWARP_FORCE_PTX";

// The newest target whose PTX may be loaded, if cubins may not be.
std::optional<Target> forced_ptx() {
  const std::string text = environment_variable(kForcePtx);
  const std::optional<Target> target = parse_target(text);
  if (!target && !text.empty())
    fail(Code::kUsage, "{} is '{}', but it must be a target, such as sm_75", kForcePtx, text);
  return target;
}

}  // namespace

Gpu::Gpu(const Driver& cu, int ordinal, CUdevice device)
    : Device({kDLCUDA, ordinal}, query_limits(cu, ordinal, device)),
      contexts_(cu, device, limits()),
      platform_{cu.capability(device), cu.version},
      tracker_(context()) {}

Gpu& Gpu::at(int ordinal) {
  // Never destroyed: at exit, the driver may be gone before us.
  static std::array<std::atomic<Gpu*>, kMaxDevices - 1> gpus;
  static std::mutex opening;

  const Driver& cu = driver();
  const int count = std::min<int>(cu.device_count, gpus.size());
  if (ordinal >= count) fail(Code::kDevice, "there is no cuda:{}; the number of GPUs is {}", ordinal, count);
  if (Gpu* gpu = gpus[ordinal].load(std::memory_order_acquire)) return *gpu;
  const std::scoped_lock lock(opening);
  if (gpus[ordinal] == nullptr) {
    CUdevice device = 0;
    cu.check(cu.DeviceGet(&device, ordinal), "find a device");
    gpus[ordinal] = new Gpu(cu, ordinal, device);
  }
  return *gpus[ordinal];
}

Gpu& Gpu::current() {
  CUdevice device = 0;  // A CUdevice is its ordinal.
  const Driver& cu = driver();
  return at(cu.current_context() != nullptr && cu.CtxGetDevice(&device) == CUDA_SUCCESS ? device : 0);
}

std::unique_ptr<Sequence> Gpu::record(std::vector<Step> steps) { return record_graph(*this, std::move(steps)); }

void Gpu::run(const Plan& plan, Relocation& relocation, bool lacks_arena, const Ordering& ordering) {
  run_plan(*this, plan, relocation, lacks_arena, ordering);
}

CUstream Gpu::copy_stream() {
  std::call_once(copy_stream_made_, [&] { copy_stream_ = make_stream(driver()).release(); });
  return copy_stream_;
}

CUmemoryPool Gpu::scratch_pool() {
  std::call_once(scratch_pool_made_, [&] {
    const Driver& cu = driver();
    const RelaxedCapture relaxed(cu);
    const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = place().device_id}};
    cu.check(cu.MemPoolCreate(&scratch_pool_, &properties), "make a pool for scratch");
    cuuint64_t kept = kKeptScratchBytes;
    cu.check(cu.MemPoolSetAttribute(scratch_pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept), "keep scratch");
  });
  return scratch_pool_;
}

// Tries the variant's images from best to worst, and if none loads, gives the reason for each.
Loaded Gpu::load(const Package& package, const Kernel& kernel, const Variant& variant) {
  const std::vector<Image>& images = package.manifest().images;
  std::vector<uint32_t> order = variant.images;
  std::ranges::stable_sort(order, [&](uint32_t a, uint32_t b) { return is_preferred(images[a], images[b]); });

  const std::optional<Target> forced = forced_ptx();
  const ContextScope scope(context());
  std::vector<std::string> reasons;
  for (const uint32_t index : order) {
    std::string reason = obstacle(images[index], platform_).value_or("");
    if (forced && (images[index].kind != ImageKind::Ptx || target_of(images[index]).capability > forced->capability))
      reason = formatted("is ruled out by {}={}", kForcePtx, name_of(*forced));
    if (reason.empty()) {
      const ImageSource source{package, variant, index};
      if (Module* module = modules_.load(context(), source, reason))
        return {load_function(*this, kernel, source, *module), {}};
    }
    reasons.push_back(describe(images[index]) + " " + reason);
  }
  return {nullptr, formatted("no image runs on {}: {}", limits().name, joined(reasons, "; "))};
}

}  // namespace crosswarp::cuda
