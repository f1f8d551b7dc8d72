/* Crosswarp's C ABI: open a package of GPU kernels, and launch them checked against their contracts.
 *
 * Errors.   A call that can fail returns a cw_error*: null on success, else the caller's to free.
 *           A refused launch has enqueued nothing and changed nothing.
 * Threads.  Every function may be called from any thread, on shared handles too.
 * Strings.  UTF-8. One that is returned lives as long as the handle that it came from.
 * Growth.   A struct that begins with struct_size may gain fields. Set struct_size to its sizeof
 *           and zero the rest. Unknown flags, and non-zero bytes in unknown fields, are refused.
 */
#ifndef CROSSWARP_CROSSWARP_H
#define CROSSWARP_CROSSWARP_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Versions ---- */

/* Rises by one in each release that adds to this header. Nothing is ever removed or changed. */
#define CW_ABI_VERSION 2

/* The loaded library's CW_ABI_VERSION. It serves every program built with that one or a lower. */
uint32_t cw_abi_version(void);

/* The release, such as "1.2.0". */
const char* cw_version(void);

/* ---- Errors ---- */

typedef struct cw_error cw_error;

typedef int32_t cw_code;
enum {
  CW_OK = 0,
  CW_ERROR_USAGE = 1,     /* A null handle, an unknown flag, a bad struct_size. */
  CW_ERROR_CONTRACT = 2,  /* The arguments break the kernel's contract. */
  CW_ERROR_LIMIT = 3,     /* The launch exceeds a limit of the device or of the compiled code. */
  CW_ERROR_PACKAGE = 4,   /* The package is unreadable, damaged, or needs a newer library. */
  CW_ERROR_NOT_FOUND = 5, /* No such file or kernel. */
  CW_ERROR_DEVICE = 6,    /* No driver, no such device, no code for it, or the driver failed. */
  CW_ERROR_KERNEL = 7,    /* A kernel faulted as it ran. */
  CW_ERROR_MEMORY = 8,    /* An allocation failed. */
  CW_ERROR_INTERNAL = 9   /* A fault in Crosswarp itself. */
};

/* These accept null, for which they give CW_OK and "". */
cw_code cw_error_code(const cw_error* error);
const char* cw_error_message(const cw_error* error);
const char* cw_error_kernel(const cw_error* error);   /* "package.kernel", or "". */
const char* cw_error_argument(const cw_error* error); /* The parameter's name, or "". */
void cw_error_free(cw_error* error);

/* ---- Packages ---- */

typedef struct cw_package cw_package;

/* Both copy the package and verify its manifest. Neither runs any of it, nor starts CUDA.
 * Each image is verified when a launch first needs it. */
cw_error* cw_package_open(const char* path, cw_package** package);
cw_error* cw_package_open_memory(const void* data, size_t size, cw_package** package);

/* Opens "name", "name@^1.2", "name@=1.2.3" or "name@sha256:...", from the registered packages or the stores, and never
 * the network. A lock file must pin it. With null, the working folder's crosswarp.lock pins those that it lists. */
cw_error* cw_package_resolve(const char* reference, const char* lock_file, cw_package** package);

/* Lets references find it, for as long as this process runs. */
cw_error* cw_package_register(const cw_package* package);

/* Verifies every image now. */
cw_error* cw_package_verify(const cw_package* package);

const char* cw_package_name(const cw_package* package);
const char* cw_package_version(const cw_package* package);
const char* cw_package_digest(const cw_package* package);             /* "sha256:...", of the whole file. */
const void* cw_package_data(const cw_package* package, size_t* size); /* The file's bytes. */
size_t cw_package_kernel_count(const cw_package* package);            /* Operators count, and private kernels do not. */
const char* cw_package_kernel_name(const cw_package* package, size_t index); /* Null past the end. */

/* Kernels and calls that came from the package stay valid. Like every release, it accepts null. */
void cw_package_release(cw_package* package);

/* ---- Kernels ---- */

typedef struct cw_kernel cw_kernel;

cw_error* cw_package_kernel(const cw_package* package, const char* name, cw_kernel** kernel);
void cw_kernel_release(cw_kernel* kernel);

const char* cw_kernel_name(const cw_kernel* kernel);
const char* cw_kernel_signature(const cw_kernel* kernel); /* A line for each overload. */
const char* cw_kernel_backward(const cw_kernel* kernel);  /* The name of the kernel that gives its gradients, or "". */

/* Loads the code of every variant that can run on `device`, and fails if none can. Otherwise a variant's first launch
 * does that, which on a GPU waits for all the kernels that are running there. A zero device is a launch's default. */
cw_error* cw_kernel_preload(const cw_kernel* kernel, DLDevice device);

/* The same kernel, but it launches only the variants whose `partition` gives its first such tensor this tile. */
cw_error* cw_kernel_partitioned(const cw_kernel* kernel, const int64_t* tile, size_t ndim, cw_kernel** partitioned);

/* ---- Devices and streams ---- */

/* A device is a DLDevice: {kDLCPU, 0}, or {kDLCUDA, n} for n below this count. 0 without a driver. */
size_t cw_gpu_count(void);

/* A stream is any library's CUstream of the device, and work runs in its context. Null is the legacy default stream of
 * the thread's context, or else of the primary one, and the CPU's only one. Those made here do not wait for it. */
cw_error* cw_stream_create(DLDevice device, void** stream);
cw_error* cw_stream_synchronize(DLDevice device, void* stream);
void cw_stream_release(DLDevice device, void* stream); /* Its pending work still runs. */

/* Marks the work that a stream holds now. A query never blocks: *done is 1 once that work has finished, and the error
 * is a kernel's fault. On the CPU it is done at once. */
typedef struct cw_event cw_event;

cw_error* cw_event_record(DLDevice device, void* stream, cw_event** event);
cw_error* cw_event_query(const cw_event* event, int* done);
cw_error* cw_event_synchronize(const cw_event* event);
void cw_event_release(cw_event* event);

/* Uninitialised host memory, aligned to 64 bytes, which `device` copies from and to while the host goes on. */
cw_error* cw_host_allocate(DLDevice device, size_t bytes, void** host);
void cw_host_release(DLDevice device, void* host);

/* ---- Owned tensors ---- */

/* It keeps its memory alive, and knows what is pending on it. Launches, copies and exports that
 * conflict are ordered on the device, whatever their streams; reads do not wait for reads. */
typedef struct cw_tensor cw_tensor;

/* Row-major and uninitialised. */
cw_error* cw_tensor_allocate(const int64_t* shape, int32_t ndim, DLDataType dtype, DLDevice device, cw_tensor** tensor);

/* Takes `managed`, even if it fails. Its values are those left by the work now on `stream`. */
cw_error* cw_tensor_from_dlpack(DLManagedTensorVersioned* managed, void* stream, cw_tensor** tensor);

/* The result shares the memory, and is ready for work on `stream`. That work is not tracked. */
cw_error* cw_tensor_to_dlpack(const cw_tensor* tensor, void* stream, DLManagedTensorVersioned** managed);

/* All of it, row-major on the host. Both block until they are done. */
cw_error* cw_tensor_copy_from_host(const cw_tensor* tensor, const void* host, size_t bytes);
cw_error* cw_tensor_copy_to_host(const cw_tensor* tensor, void* host, size_t bytes);

/* The same, queued on `stream`. Keep `host` alive and untouched until they have run. Unless it is from
 * cw_host_allocate, they may block. */
cw_error* cw_tensor_upload(const cw_tensor* tensor, const void* host, size_t bytes, void* stream);
cw_error* cw_tensor_download(const cw_tensor* tensor, void* host, size_t bytes, void* stream);

/* Sets all its bytes to zero, and blocks until that is done. */
cw_error* cw_tensor_clear(const cw_tensor* tensor);

/* `stream` waits for its pending work, and all that `stream` holds now counts as a write of it. Call this before and
 * after work that goes through cw_tensor_view. */
cw_error* cw_tensor_order(const cw_tensor* tensor, void* stream);

/* Makes it read-only for good, and with it every piece or whole that shares an element. */
cw_error* cw_tensor_freeze(const cw_tensor* tensor);

/* Cuts an axis into `count` pieces, which share its memory and can be written side by side. */
cw_error* cw_tensor_split(const cw_tensor* tensor, const int64_t* sizes, size_t count, int32_t axis,
                          cw_tensor** pieces);

/* The same elements with another shape, if they are row-major, or with two axes swapped. Nothing is copied. The pieces
 * of such a tensor wait for each other, and are frozen together. */
cw_error* cw_tensor_reshape(const cw_tensor* tensor, const int64_t* shape, int32_t ndim, cw_tensor** reshaped);
cw_error* cw_tensor_transpose(const cw_tensor* tensor, int32_t first, int32_t second, cw_tensor** transposed);

/* 1 if another tensor, a prepared call or an export holds its memory too. */
int cw_tensor_is_shared(const cw_tensor* tensor);

/* Its shape, strides, dtype and device. Work through this view is not tracked. */
const DLTensor* cw_tensor_view(const cw_tensor* tensor);

enum { CW_ORIGIN_ALLOCATED = 0, CW_ORIGIN_IMPORTED = 1 };

typedef struct cw_ownership {
  size_t struct_size; /* Set by the caller. */
  uint32_t origin;
  uint32_t writable;
  size_t pending_reads;  /* Unfinished: at most one for each stream, for each piece. */
  size_t pending_writes; /* Unfinished: at most one for each piece. */
} cw_ownership;

cw_error* cw_tensor_ownership(const cw_tensor* tensor, cw_ownership* ownership);

/* The last release of the memory, by a tensor, piece, call or export, waits for its pending work (for the
 * whole device, if it was exported), and then runs its deleter on this thread. */
void cw_tensor_release(cw_tensor* tensor);

/* ---- Arguments ---- */

enum {
  CW_ARG_OMITTED = 0, /* The parameter's default. For an `out` without one: allocate it. */
  CW_ARG_NONE = 1,    /* No tensor, where the contract allows that. */
  CW_ARG_BOOL = 2,    /* value.i, 0 or 1. */
  CW_ARG_INT = 3,     /* value.i */
  CW_ARG_UINT = 4,    /* value.u */
  CW_ARG_FLOAT = 5,   /* value.f, rounded to the parameter's dtype. */
  CW_ARG_VIEW = 6,    /* value.view. The caller orders its memory, and keeps it alive while in use. */
  CW_ARG_TENSOR = 7,  /* value.tensor */
  CW_ARG_TYPE = 8,    /* value.type: a tensor that has no memory. For cw_infer alone. */
  CW_ARG_SYMBOL = 9   /* value.symbol: an integer whose value is not known. For cw_infer alone. */
};

/* A size or a stride: `value` if `symbol` is null. A symbol is any pointer of the caller's, and is never read. */
typedef struct cw_dim {
  int64_t value;
  void* symbol;
} cw_dim;

typedef struct cw_tensor_type {
  DLDataType dtype;
  int32_t ndim;
  const cw_dim* shape;
  const cw_dim* strides; /* In elements. Null is row-major. */
} cw_tensor_type;

enum {
  CW_ARG_FLAG_READ_ONLY = 1, /* The tensor binds only to an `in` parameter. */
  CW_ARG_FLAG_ALLOCATE = 2   /* With CW_ARG_OMITTED: allocate this `out`, even if it defaults to None. */
};

typedef struct cw_arg {
  uint32_t kind;
  uint32_t flags;
  union {
    int64_t i;
    uint64_t u;
    double f;
    const DLTensor* view;
    const cw_tensor* tensor;
    const cw_tensor_type* type;
    void* symbol;
  } value;
} cw_arg;

static inline cw_arg cw_arg_omitted(void) {
  cw_arg arg = {CW_ARG_OMITTED, 0, {0}};
  return arg;
}

static inline cw_arg cw_arg_allocated(void) {
  cw_arg arg = {CW_ARG_OMITTED, CW_ARG_FLAG_ALLOCATE, {0}};
  return arg;
}

static inline cw_arg cw_arg_none(void) {
  cw_arg arg = {CW_ARG_NONE, 0, {0}};
  return arg;
}

static inline cw_arg cw_arg_bool(int value) {
  cw_arg arg = {CW_ARG_BOOL, 0, {value != 0}};
  return arg;
}

static inline cw_arg cw_arg_int(int64_t value) {
  cw_arg arg = {CW_ARG_INT, 0, {value}};
  return arg;
}

static inline cw_arg cw_arg_uint(uint64_t value) {
  cw_arg arg = {CW_ARG_UINT, 0, {0}};
  arg.value.u = value;
  return arg;
}

static inline cw_arg cw_arg_float(double value) {
  cw_arg arg = {CW_ARG_FLOAT, 0, {0}};
  arg.value.f = value;
  return arg;
}

static inline cw_arg cw_arg_view(const DLTensor* view) {
  cw_arg arg = {CW_ARG_VIEW, 0, {0}};
  arg.value.view = view;
  return arg;
}

static inline cw_arg cw_arg_read_only(const DLTensor* view) {
  cw_arg arg = cw_arg_view(view);
  arg.flags = CW_ARG_FLAG_READ_ONLY;
  return arg;
}

static inline cw_arg cw_arg_tensor(const cw_tensor* tensor) {
  cw_arg arg = {CW_ARG_TENSOR, 0, {0}};
  arg.value.tensor = tensor;
  return arg;
}

static inline cw_arg cw_arg_type(const cw_tensor_type* type) {
  cw_arg arg = {CW_ARG_TYPE, 0, {0}};
  arg.value.type = type;
  return arg;
}

static inline cw_arg cw_arg_symbol(void* symbol) {
  cw_arg arg = {CW_ARG_SYMBOL, 0, {0}};
  arg.value.symbol = symbol;
  return arg;
}

/* ---- Reflection ---- */

enum {
  CW_MODE_SCALAR = 0,
  CW_MODE_IN = 1,    /* Shared, never written. */
  CW_MODE_OUT = 2,   /* Exclusive, fully written. */
  CW_MODE_INOUT = 3, /* Exclusive. */
  CW_MODE_ATOMIC = 4 /* Shared writes. */
};

enum { CW_PARAMETER_OPTIONAL = 1 }; /* A flag: CW_ARG_NONE is accepted. */

/* What every overload of a kernel agrees on. */
typedef struct cw_parameter {
  size_t struct_size; /* Set by the caller. */
  const char* name;
  uint32_t mode;
  uint32_t flags;
  cw_arg default_value; /* CW_ARG_OMITTED where there is none. */
} cw_parameter;

size_t cw_kernel_parameter_count(const cw_kernel* kernel);
cw_error* cw_kernel_parameter(const cw_kernel* kernel, size_t index, cw_parameter* parameter);

enum { CW_LAYOUT_CONTIGUOUS = 0, CW_LAYOUT_ROWS = 1, CW_LAYOUT_STRIDED = 2 };

enum {
  CW_WANTED_BATCH = 1,    /* A flag: `...` comes before its `ndim` axes. */
  CW_WANTED_ZEROED = 2,   /* A flag: the launch clears this output first. */
  CW_WANTED_INFERABLE = 4 /* A flag: an output whose shape always follows from the inputs and earlier outputs. */
};

/* What one variant wants of one parameter. Of a scalar it wants only a dtype. */
typedef struct cw_wanted {
  size_t struct_size; /* Set by the caller. */
  DLDataType dtype;
  int32_t ndim;
  uint32_t layout;
  uint32_t flags;
  size_t alignment; /* In bytes: of its address, and with CW_LAYOUT_ROWS of each row. */
  uint64_t inplace; /* Bit i says that it may be the very same view as parameter i. */
} cw_wanted;

size_t cw_kernel_variant_count(const cw_kernel* kernel);
/* 0 if a call's outputs are the same whichever variant takes it, so that every inference is final. */
int cw_kernel_outputs_may_vary(const cw_kernel* kernel);
cw_error* cw_kernel_wanted(const cw_kernel* kernel, size_t variant, size_t parameter, cw_wanted* wanted);

/* ---- Inference ---- */

/* What cw_infer asks about symbols. At least one of `a` and `b` is a symbol. The list will not grow. */
enum {
  /* The answer is a number or a symbol. Division rounds down, and `b` is not 0. */
  CW_SYMBOL_ADD = 0,
  CW_SYMBOL_SUBTRACT = 1,
  CW_SYMBOL_MULTIPLY = 2,
  CW_SYMBOL_DIVIDE = 3,
  CW_SYMBOL_MODULO = 4,
  CW_SYMBOL_MIN = 5,
  CW_SYMBOL_MAX = 6,
  /* The answer is a number, and the inference holds only for calls in which it is true: a tracer guards on it. */
  CW_SYMBOL_LESS = 7,  /* 1 if a < b, else 0. */
  CW_SYMBOL_EQUAL = 8, /* 1 if a == b, else 0. */
  CW_SYMBOL_VALUE = 9, /* The value of `a`. */
  /* 1 if a == b whatever the symbols stand for, and 0 if that is false or unknown. It needs no guard. */
  CW_SYMBOL_SAME = 10
};

/* Sets *answer and returns 0, or returns anything else to fail the inference. It runs on cw_infer's thread. */
typedef int (*cw_symbols)(void* context, uint32_t question, cw_dim a, cw_dim b, cw_dim* answer);

/* A flag: check sizes, ranges and `requires` only where they decide the outputs, so that fewer symbols are guarded. */
enum { CW_INFER_DEFER_CHECKS = 1 };

typedef struct cw_infer_options {
  size_t struct_size;
  uint64_t flags;
  DLDevice device; /* These two are needed only by a contract that reads the device. */
  void* stream;
  cw_symbols symbols; /* Needed only if there are any. */
  void* symbols_context;
} cw_infer_options;

typedef struct cw_inference cw_inference;

/* Finds the dtype and shape of each omitted output, as cw_launch would, and launches nothing. Of a tensor it reads only
 * the dtype, shape and strides. Layouts, overlap and limits are left to the launch. `options` may be null. */
cw_error* cw_infer(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_infer_options* options,
                   cw_inference** inference);

/* Null unless the parameter is an omitted output. Its symbols are the caller's, and the rest is the inference's. */
const cw_tensor_type* cw_inference_output(const cw_inference* inference, size_t parameter);

/* 0 if a later variant takes the call too, with other outputs, and so would run if the first exceeded a limit. */
int cw_inference_is_final(const cw_inference* inference);
void cw_inference_release(cw_inference* inference);

/* ---- Launching ---- */

#define CW_SCRATCH SIZE_MAX

/* Row-major memory that a launch needs. The request is valid during the callback alone. */
typedef struct cw_allocation {
  size_t struct_size;
  size_t parameter; /* The omitted output's index, or CW_SCRATCH for scratch and temporaries. */
  DLDevice device;
  DLDataType dtype;
  int32_t ndim;
  const int64_t* shape;
  size_t bytes;
  size_t alignment;
  /* If an output's memory is a new cw_tensor's, store that here too, and the write is tracked. */
  const cw_tensor** owner;
} cw_allocation;

/* Sets *data and returns 0, or returns anything else to fail the launch. The memory stays the
 * caller's. It is asked for only after the call has passed its checks. Where there is no allocator,
 * or it leaves *data null, scratch comes from the device's own stream-ordered pool. */
typedef int (*cw_allocator)(void* context, const cw_allocation* request, void** data);

enum {
  CW_LAUNCH_BLOCKING = 1, /* A flag: return only when the kernel has finished. */
  CW_LAUNCH_CHECK = 2     /* A flag, for the CPU device: a memory bug or a race is a CW_ERROR_KERNEL. */
};

typedef struct cw_launch_options {
  size_t struct_size;
  uint64_t flags;
  void* stream;
  DLDevice device; /* Zero: the tensors' device. Needed only by a call that is given no tensor. */
  cw_allocator allocate;
  void* allocate_context;
  void* const* join; /* Other streams: the launch waits for their work, and they wait for it. */
  size_t join_count;
} cw_launch_options;

/* Checks the arguments and launches the first variant that accepts them, on the tensors' device.
 * Arguments go in the signature's order; those past `count` are omitted. `options` may be null.
 * Once a variant's code is loaded, a launch that succeeds on a GPU allocates no host memory, though the driver may.
 * An operator does so when it plans a call whose shapes or scalars it has not seen lately. */
cw_error* cw_launch(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options);

/* A launch that is checked and loaded once, and run many times. It keeps its owned tensors alive, its views'
 * addresses, and the streams and flags of its options, but no pointer to `args` or to `options`. */
typedef struct cw_call cw_call;

cw_error* cw_call_prepare(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options,
                          cw_call** call);
cw_error* cw_call_launch(const cw_call* call);
void cw_call_release(cw_call* call);

/* Prepared calls on one device, for the price of one launch. They give what they would in order, though on a GPU those
 * that are independent run side by side. It keeps them alive.
 * Their own streams and flags play no part: a replay goes by those of its `options`, which may be null. */
typedef struct cw_graph cw_graph;

cw_error* cw_graph_create(const cw_call* const* calls, size_t count, cw_graph** graph);
cw_error* cw_graph_launch(const cw_graph* graph, const cw_launch_options* options);
void cw_graph_release(cw_graph* graph);

#ifdef __cplusplus
}
#endif

#endif /* CROSSWARP_CROSSWARP_H */
