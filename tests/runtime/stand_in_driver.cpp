#include "tests/runtime/stand_in_driver.h"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <mutex>
#include <numeric>
#include <set>
#include <span>
#include <utility>

namespace stand_in {
namespace {

struct Module {
  std::string image;
  Maker maker;
};

struct Function {
  std::string entry;
  const Module* module;
};

std::mutex mutex;
std::deque<Module> modules;
std::deque<Function> functions;
std::deque<Maker> events;
std::set<CUstream> own_streams;        // Those that the library made.
std::set<CUstream> recording_streams;  // Those of them that it is capturing.

CUresult injected(const std::string& function) {
  const auto failure = state().failures.extract(function);
  return failure ? failure.mapped() : CUDA_SUCCESS;
}

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUresult note(const std::string& call, CUstream stream) {
  if (!state().recording) return CUDA_SUCCESS;
  state().stream_calls.push_back(call + " " + std::to_string(reinterpret_cast<uintptr_t>(stream)));
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

CUresult context_id(CUcontext context, unsigned long long* id) {
  if (context == nullptr) context = current_context();
  if (context == nullptr) return ++state().refusals, CUDA_ERROR_INVALID_CONTEXT;
  if (described(context).destroyed) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return give(id, (100 * state().resets) + described(context).id);
}

CUresult stream_context(CUstream stream, CUcontext* context) {
  *context = context_of(stream);
  return *context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

// A green context's two handles are one here.
CUresult stream_green_context(CUstream stream, CUgreenCtx* green) {
  CUcontext context = context_of(stream);
  return give(green, described(context).kind == Kind::kGreen ? reinterpret_cast<CUgreenCtx>(context) : nullptr);
}

CUresult create_stream(CUstream* stream, CUcontext context) {
  const std::scoped_lock lock(mutex);
  return give(stream, *own_streams.insert(make_stream(context)).first);
}

CUresult capture_status(CUstream stream, CUstreamCaptureStatus* status) {
  const std::scoped_lock lock(mutex);
  const bool active = own_streams.contains(stream) ? recording_streams.contains(stream) : state().capturing;
  return give(status, active ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

cuuint64_t capture_id = 1;

CUresult create_event(CUevent* event) {
  const std::scoped_lock lock(mutex);
  ++state().events_made;
  return give(event, reinterpret_cast<CUevent>(&events.emplace_back()));
}

CUresult record_event(CUevent event, CUstream stream, unsigned flags) {
  if (!reinterpret_cast<Maker*>(event)->serves(stream)) return CUDA_ERROR_INVALID_HANDLE;
  if (state().cannot_record) return CUDA_ERROR_OUT_OF_MEMORY;
  if (!state().recording) return CUDA_SUCCESS;
  const std::scoped_lock lock(mutex);
  state().recorded_in.push_back(context_of(stream));
  return note(flags == CU_EVENT_RECORD_EXTERNAL ? "record node" : "record", stream);
}

CUresult wait_for_event(CUstream stream, CUevent event, unsigned flags) {
  if (!reinterpret_cast<Maker*>(event)->is_alive()) return CUDA_ERROR_INVALID_HANDLE;
  return note(flags == CU_EVENT_WAIT_EXTERNAL ? "wait node" : "wait", stream);
}

const std::vector<size_t>& sizes_of(CUfunction function) {
  return state().parameter_sizes.at(reinterpret_cast<Function*>(function)->entry);
}

CUresult device_attribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, kCapabilities.at(device) / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, kCapabilities.at(device) % 10);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return give(value, INT32_MAX);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return give(value, 65535);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return give(value, 64);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, 100 * 1024);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 10);
    default: return give(value, 1024);
  }
}

CUresult function_attribute(int* value, CUfunction_attribute attribute, CUfunction /*function*/) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(value, state().max_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return give(value, state().static_shared);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return give(value, 80);
    default: return give(value, (48 * 1024) - state().static_shared);
  }
}

std::string copy_image(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) return bytes;
  const auto& elf = *static_cast<const Elf64_Ehdr*>(image);
  return {bytes,
          std::max(elf.e_shoff + (elf.e_shnum * elf.e_shentsize), elf.e_phoff + (elf.e_phnum * elf.e_phentsize))};
}

CUresult load_module(CUmodule* module, const void* image, unsigned /*count*/, CUjit_option* /*options*/,
                     void** /*values*/) {
  const std::scoped_lock lock(mutex);
  state().images.push_back(modules.emplace_back(copy_image(image)).image);
  *module = reinterpret_cast<CUmodule>(&modules.back());
  return injected("cuModuleLoadDataEx");
}

CUresult get_function(CUfunction* function, CUmodule module, const char* name) {
  const std::scoped_lock lock(mutex);
  return give(function, reinterpret_cast<CUfunction>(&functions.emplace_back(name, reinterpret_cast<Module*>(module))));
}

// It aligns nothing, so some entries have the manifest's layout and some do not.
CUresult parameter_info(CUfunction function, size_t index, size_t* offset, size_t* size) {
  const std::span<const size_t> sizes = sizes_of(function);
  if (index >= sizes.size()) return ++state().refusals, CUDA_ERROR_INVALID_VALUE;
  *offset = std::reduce(sizes.begin(), sizes.begin() + static_cast<ptrdiff_t>(index));
  return give(size, sizes[index]);
}

Launch describe_launch(const CUlaunchConfig* config, CUfunction handle, void** parameters, void** extra) {
  const auto& function = *reinterpret_cast<Function*>(handle);
  Launch record{function.entry,
                function.module->image,
                {config->gridDimX, config->gridDimY, config->gridDimZ},
                {config->blockDimX, config->blockDimY, config->blockDimZ},
                config->sharedMemBytes,
                config->hStream,
                context_of(config->hStream),
                described(current_context()).device};
  size_t offset = 0;
  for (const size_t size : sizes_of(handle)) {
    const void* value = extra != nullptr ? static_cast<char*>(extra[1]) + offset : *parameters++;
    std::memcpy(&record.parameters.emplace_back(), value, std::min<size_t>(size, 8));
    if (size == sizeof(CUtensorMap)) std::memcpy(state().last_map.data(), value, size);
    offset += size;
  }
  record.is_early =
      config->numAttrs > 0 && config->attrs[0].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  return record;
}

CUresult launch(const CUlaunchConfig* config, CUfunction handle, void** parameters, void** extra) {
  if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (!state().recording) return CUDA_SUCCESS;
  const std::scoped_lock lock(mutex);
  if (const CUresult failure = injected("cuLaunchKernelEx")) return failure;
  if (!reinterpret_cast<Function*>(handle)->module->maker.serves(config->hStream)) return CUDA_ERROR_INVALID_HANDLE;
  state().launches.push_back(describe_launch(config, handle, parameters, extra));
  return note("launch", config->hStream);
}

// A graph, or an executable of one.
struct Graph {
  CUcontext captured_in = nullptr;  // Null if it was made node by node.
  uint64_t number = 0;
  Launch node;
  bool is_enabled = true;
};

Graph made_by_node;  // It stands for every such graph, since only an executable's node is ever run.
int kept_graphs = 0;
CUgraphNode last_captured = nullptr;  // A captured launch's node is its place among the launches, from 1.

CUresult instantiate(Graph** executable, const Graph* graph) {
  static uint64_t made = 0;
  const std::scoped_lock lock(mutex);
  if (const CUresult failure = injected("cuGraphInstantiateWithFlags")) return failure;
  ++(graph->captured_in != nullptr ? state().executables : kept_graphs);
  return give(executable, new Graph{graph->captured_in, ++made});
}

CUresult destroy_executable(Graph* executable) {
  const std::scoped_lock lock(mutex);
  --state().executables;
  delete executable;
  return CUDA_SUCCESS;
}

CUresult set_node(Graph* executable, CUgraphNode /*node*/, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  if (!state().recording) return CUDA_SUCCESS;
  const std::scoped_lock lock(mutex);
  const CUlaunchConfig config{kernel->gridDimX,  kernel->gridDimY,  kernel->gridDimZ,      kernel->blockDimX,
                              kernel->blockDimY, kernel->blockDimZ, kernel->sharedMemBytes};
  executable->node = describe_launch(&config, kernel->func, kernel->kernelParams, kernel->extra);
  return injected("cuGraphExecKernelNodeSetParams");
}

CUresult launch_graph(const Graph* executable, CUstream stream) {
  if (!state().recording) return CUDA_SUCCESS;
  const std::scoped_lock lock(mutex);
  if (executable->captured_in != nullptr)
    return state().replays.push_back(executable->captured_in), note("replay", stream);
  if (!executable->is_enabled) return note("drain", stream);
  Launch& record = state().launches.emplace_back(executable->node);
  record.stream = stream;
  record.graph = executable->number;
  return note("launch", stream);
}

CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* /*graph*/,
                      const CUgraphNode** ends, size_t* count) {
  if (ends == nullptr) return give(id, capture_id), capture_status(stream, status);
  last_captured = reinterpret_cast<CUgraphNode>(state().launches.size());
  return give(ends, &last_captured), give(count, 1);
}

CUresult set_capture_dependencies(CUstream /*stream*/, CUgraphNode* nodes, size_t count) {
  std::vector<size_t>& after = state().captured_after.emplace_back();
  for (CUgraphNode node : std::span(nodes, count)) after.push_back(reinterpret_cast<size_t>(node) - 1);
  return CUDA_SUCCESS;
}

CUresult allocate(CUdeviceptr* pointer, size_t size) {
  if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (const CUresult failure = injected("cuMemAlloc")) return failure;
  std::vector<char> bytes(size);
  *pointer = reinterpret_cast<CUdeviceptr>(bytes.data());
  state().allocations[*pointer] = std::move(bytes);
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr pointer) {
  return state().allocations.erase(pointer) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

template <class Callable>
void* address(Callable callable) {
  return reinterpret_cast<void*>(+callable);
}

const std::map<std::string, void*>& symbols() {
  static const std::map<std::string, void*> table{
      {"cuInit", address([](unsigned) { return injected("cuInit"); })},
      {"cuGetErrorName", address([](CUresult, const char** name) { return give(name, "CUDA_ERROR_INJECTED"); })},
      {"cuGetErrorString", address([](CUresult, const char** text) { return give(text, "as the test asked"); })},
      {"cuDeviceGetCount", address([](int* count) { return give(count, static_cast<int>(kCapabilities.size())); })},
      {"cuDeviceGet", address([](CUdevice* device, int ordinal) { return give(device, ordinal); })},
      {"cuDeviceGetName",
       address([](char* name, int size, CUdevice) { return std::snprintf(name, size, "stand-in"), CUDA_SUCCESS; })},
      {"cuDeviceTotalMem", address([](size_t* bytes, CUdevice) { return give(bytes, size_t{1} << 30); })},
      {"cuDeviceGetAttribute", address(device_attribute)},
      {"cuDevicePrimaryCtxRetain",
       address([](CUcontext* context, CUdevice device) { return give(context, primary_context(device)); })},
      {"cuCtxGetId", address(context_id)},
      {"cuCtxGetDevice", address([](CUdevice* device) {
         return current_context() == nullptr ? (++state().refusals, CUDA_ERROR_INVALID_CONTEXT)
                                             : give(device, described(current_context()).device);
       })},
      {"cuCtxGetCurrent", address([](CUcontext* context) { return give(context, current_context()); })},
      {"cuCtxGetDevResource", address([](CUcontext context, CUdevResource* resource) {
         return give(&resource->sm.smCount, described(context).sms);
       })},
      {"cuCtxPushCurrent", address([](CUcontext context) { return push(context), CUDA_SUCCESS; })},
      {"cuCtxPopCurrent", address([](CUcontext* context) { return give(context, pop()); })},
      {"cuModuleLoadDataEx", address(load_module)},
      {"cuModuleGetFunction", address(get_function)},
      {"cuFuncGetAttribute", address(function_attribute)},
      {"cuFuncGetParamInfo", address(parameter_info)},
      {"cuFuncSetAttribute",
       address([](CUfunction, CUfunction_attribute, int value) { return give(&state().shared_opt_in, value); })},
      {"cuLaunchKernelEx", address(launch)},
      {"cuOccupancyMaxActiveBlocksPerMultiprocessor",
       address([](int* blocks, CUfunction, int, size_t) { return give(blocks, 2); })},
      {"cuOccupancyMaxActiveClusters",
       address([](int* clusters, CUfunction, const CUlaunchConfig*) { return give(clusters, 3); })},
      {"cuOccupancyMaxPotentialClusterSize", address([](int* size, CUfunction, const CUlaunchConfig* config) {
         return give(size, std::min(8, described(context_of(config->hStream)).sms));
       })},
      {"cuModuleGetGlobal", address([](CUdeviceptr* place, size_t* bytes, CUmodule, const char*) {
         return give(place, kVariable), give(bytes, 64);
       })},
      {"cuMemPoolCreate", address(succeed)},
      {"cuMemPoolSetAttribute", address(succeed)},
      {"cuMemAllocFromPoolAsync", address([](CUdeviceptr* memory, size_t, CUmemoryPool, CUstream stream) {
         *memory = 0x300'0000'0000;
         const CUresult failure = injected("cuMemAllocFromPoolAsync");
         return failure != CUDA_SUCCESS ? give(memory, 0), failure : note("allocate", stream);
       })},
      {"cuMemFreeAsync", address([](CUdeviceptr, CUstream stream) { return note("free", stream); })},
      {"cuMemcpyDtoDAsync",
       address([](CUdeviceptr, CUdeviceptr, size_t, CUstream stream) { return note("copy", stream); })},
      {"cuMemsetD8Async", address([](CUdeviceptr place, unsigned char byte, size_t count, CUstream stream) {
         if (byte == 0) state().cleared.emplace_back(place, count);
         return note("set", stream);
       })},
      {"cuMemsetD32Async", address([](CUdeviceptr, unsigned, size_t, CUstream stream) { return note("set", stream); })},
      {"cuTensorMapEncodeTiled", address([](CUtensorMap* map) {
         std::memset(map, 0xFF, sizeof *map);
         return injected("cuTensorMapEncodeTiled");
       })},
      {"cuMemAlloc", address(allocate)},
      {"cuMemFree", address(release)},
      {"cuMemHostAlloc", address([](void** host, size_t bytes, unsigned) { return give(host, std::malloc(bytes)); })},
      {"cuMemFreeHost", address([](void* host) { return std::free(host), CUDA_SUCCESS; })},
      {"cuMemHostRegister", address(succeed)},
      {"cuMemHostGetDevicePointer", address(succeed)},
      {"cuEventCreate", address(create_event)},
      {"cuEventQuery", address([](CUevent) { return state().busy ? CUDA_ERROR_NOT_READY : injected("cuEventQuery"); })},
      {"cuEventSynchronize", address([](CUevent) { return note("await", nullptr); })},
      {"cuCtxSynchronize", address([] { return note("await all", nullptr); })},
      {"cuCtxGetLimit", address(succeed)},
      {"cuCtxSetLimit", address(succeed)},
      {"cuThreadExchangeStreamCaptureMode", address(succeed)},
      {"cuStreamCreate", address([](CUstream* stream) { return create_stream(stream, current_context()); })},
      {"cuGreenCtxStreamCreate", address(create_stream)},
      {"cuStreamGetCtx", address(stream_context)},
      {"cuStreamGetGreenCtx", address(stream_green_context)},
      {"cuStreamDestroy", address(succeed)},
      {"cuStreamGetId", address([](CUstream stream, unsigned long long* id) {
         return give(id, (described(context_of(stream)).id << 32) + reinterpret_cast<uintptr_t>(stream));
       })},
      {"cuStreamBeginCapture", address([](CUstream stream) { return recording_streams.insert(stream), CUDA_SUCCESS; })},
      {"cuStreamEndCapture", address([](CUstream stream, Graph** graph) {
         return recording_streams.erase(stream), give(graph, new Graph{context_of(stream)});
       })},
      {"cuStreamUpdateCaptureDependencies", address(set_capture_dependencies)},
      {"cuGraphCreate", address([](Graph** graph) { return give(graph, &made_by_node); })},
      {"cuGraphAddKernelNode", address(succeed)},
      {"cuGraphAddMemsetNode", address(succeed)},
      {"cuGraphExecMemsetNodeSetParams", address(succeed)},
      {"cuGraphInstantiateWithFlags", address(instantiate)},
      {"cuGraphDestroy",
       address([](Graph* graph) { return delete (graph != &made_by_node ? graph : nullptr), CUDA_SUCCESS; })},
      {"cuGraphExecDestroy", address(destroy_executable)},
      {"cuGraphExecKernelNodeSetParams", address(set_node)},
      {"cuGraphNodeSetEnabled",
       address([](Graph* executable, CUgraphNode, unsigned on) { return give(&executable->is_enabled, on != 0); })},
      {"cuGraphLaunch", address(launch_graph)},
      {"cuUserObjectCreate", address([](CUuserObject*, void* object, CUhostFn destroy) {
         return state().user_objects.emplace_back(destroy, object), CUDA_SUCCESS;
       })},
      {"cuUserObjectRelease", address(succeed)},
      {"cuGraphRetainUserObject", address(succeed)},
      {"cuMemcpyAsync",
       address([](CUdeviceptr, CUdeviceptr, size_t, CUstream stream) { return note("copy", stream); })},
      {"cuEventDestroy", address([](CUevent) { return CUDA_SUCCESS; })},
      {"cuEventRecord", address([](CUevent event, CUstream stream) { return record_event(event, stream, 0); })},
      {"cuEventRecordWithFlags", address(record_event)},
      {"cuStreamWaitEvent", address(wait_for_event)},
      {"cuStreamSynchronize", address([](CUstream stream) { return note("synchronize", stream); })},
      {"cuStreamIsCapturing", address(capture_status)},
      {"cuStreamGetCaptureInfo", address(capture_info)},
  };
  return table;
}

}  // namespace

State& state() {
  static State instance;
  return instance;
}

int count_kept_graphs() { return kept_graphs; }

void destroy_captured_graph() {
  state().capturing = false;
  ++capture_id;
  for (const auto& [destroy, object] : std::exchange(state().user_objects, {})) destroy(object);
}

}  // namespace stand_in

CUresult cuDriverGetVersion(int* driverVersion) { return stand_in::give(driverVersion, stand_in::state().version); }

CUresult cuGetProcAddress(const char* symbol, void** pfn, int /*cudaVersion*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*symbolStatus*/) {
  const auto found = stand_in::symbols().find(symbol);
  return stand_in::give(pfn, found == stand_in::symbols().end() ? nullptr : found->second);
}
