// The CUDA driver, as a table of function pointers. libcuda is opened with dlopen on first use, so the library loads on
// machines without one. Every driver call goes through this table, which is immutable and may be used by any thread.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <string>
#include <string_view>

namespace crosswarp::cuda {

// Each function, with the CUDA version of the signature that we use. That names its typedef in cudaTypedefs.h, and is
// the version passed to cuGetProcAddress.
#define CROSSWARP_DRIVER_FUNCTIONS(X)                \
  X(CtxFromGreenCtx, 12040)                          \
  X(CtxGetCurrent, 4000)                             \
  X(CtxGetDevResource, 12040)                        \
  X(CtxGetDevice, 2000)                              \
  X(CtxGetId, 12000)                                 \
  X(CtxGetLimit, 3010)                               \
  X(CtxPopCurrent, 4000)                             \
  X(CtxPushCurrent, 4000)                            \
  X(CtxSetLimit, 3010)                               \
  X(CtxSynchronize, 2000)                            \
  X(DeviceGet, 2000)                                 \
  X(DeviceGetAttribute, 2000)                        \
  X(DeviceGetCount, 2000)                            \
  X(DeviceGetName, 2000)                             \
  X(DevicePrimaryCtxRetain, 7000)                    \
  X(DeviceTotalMem, 3020)                            \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventQuery, 2000)                                \
  X(EventRecord, 2000)                               \
  X(EventRecordWithFlags, 11010)                     \
  X(EventSynchronize, 2000)                          \
  X(FuncGetAttribute, 2020)                          \
  X(FuncGetParamInfo, 12040)                         \
  X(FuncSetAttribute, 9000)                          \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
  X(GraphAddKernelNode, 12000)                       \
  X(GraphAddMemsetNode, 10000)                       \
  X(GraphCreate, 10000)                              \
  X(GraphDestroy, 10000)                             \
  X(GraphExecDestroy, 10000)                         \
  X(GraphExecKernelNodeSetParams, 12000)             \
  X(GraphExecMemsetNodeSetParams, 10020)             \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphLaunch, 10000)                              \
  X(GraphNodeSetEnabled, 11060)                      \
  X(GraphRetainUserObject, 11030)                    \
  X(GreenCtxStreamCreate, 12050)                     \
  X(Init, 2000)                                      \
  X(LaunchKernelEx, 11060)                           \
  X(MemAlloc, 3020)                                  \
  X(MemAllocFromPoolAsync, 11020)                    \
  X(MemFree, 3020)                                   \
  X(MemFreeAsync, 11020)                             \
  X(MemFreeHost, 2000)                               \
  X(MemHostAlloc, 2020)                              \
  X(MemHostGetDevicePointer, 3020)                   \
  X(MemHostRegister, 6050)                           \
  X(MemPoolCreate, 11020)                            \
  X(MemPoolSetAttribute, 11020)                      \
  X(MemcpyAsync, 4000)                               \
  X(MemcpyDtoDAsync, 3020)                           \
  X(MemsetD32Async, 3020)                            \
  X(MemsetD8Async, 3020)                             \
  X(ModuleGetFunction, 2000)                         \
  X(ModuleGetGlobal, 3020)                           \
  X(ModuleLoadDataEx, 2010)                          \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(OccupancyMaxActiveClusters, 11070)               \
  X(OccupancyMaxPotentialClusterSize, 11070)         \
  X(StreamBeginCapture, 10010)                       \
  X(StreamCreate, 2000)                              \
  X(StreamDestroy, 4000)                             \
  X(StreamEndCapture, 10000)                         \
  X(StreamGetCaptureInfo, 11030)                     \
  X(StreamGetCtx, 9020)                              \
  X(StreamGetGreenCtx, 12040)                        \
  X(StreamGetId, 12000)                              \
  X(StreamIsCapturing, 10000)                        \
  X(StreamSynchronize, 2000)                         \
  X(StreamUpdateCaptureDependencies, 11030)          \
  X(StreamWaitEvent, 3020)                           \
  X(TensorMapEncodeTiled, 12000)                     \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(UserObjectCreate, 11030)                         \
  X(UserObjectRelease, 11030)

struct Driver {
  int version = 0;  // 130 is CUDA 13.0.
  int device_count = 0;

  // A function that is newer than the installed driver is null. Those up to CUDA 12.0 never are.
#define CROSSWARP_DECLARE(name, since) PFN_cu##name##_v##since name = nullptr;
  CROSSWARP_DRIVER_FUNCTIONS(CROSSWARP_DECLARE)
#undef CROSSWARP_DECLARE

  // Throws unless `result` is success: kKernel if a fault has lost the context, kMemory if memory ran out, and
  // otherwise kDevice. `doing` completes "the driver failed to ...".
  void check(CUresult result, std::string_view doing) const {
    if (result != CUDA_SUCCESS) [[unlikely]]
      fail(result, doing);
  }
  [[noreturn]] void fail(CUresult result, std::string_view doing) const;

  // "out of memory (CUDA_ERROR_OUT_OF_MEMORY)"
  std::string describe(CUresult result) const;

  // The calling thread's context, or null. Ask this first: the driver's other questions fail on a thread that has none,
  // and compute-sanitizer reports each failure.
  CUcontext current_context() const {
    CUcontext handle = nullptr;
    CtxGetCurrent(&handle);
    return handle;
  }

  int attribute(CUdevice device, CUdevice_attribute attribute) const;
  int capability(CUdevice device) const;
  std::string name(CUdevice device) const;
};

// Null until it has been opened, and in a forked child.
inline std::atomic<const Driver*> usable_driver = nullptr;
// The slow path of `driver`.
const Driver& find_driver();

// Throws a kDevice error, which says what to do, if there is no usable driver or this is a forked child.
inline const Driver& driver() {
  const Driver* usable = usable_driver.load(std::memory_order_acquire);
  return usable != nullptr ? *usable : find_driver();
}

}  // namespace crosswarp::cuda
