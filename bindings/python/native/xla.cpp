// A call has two attributes. `kernel` is a key that was registered. `layout` has two integers for each parameter: a
// CW_ARG_ kind and its value's bits, or one of the kinds below and a buffer's place.
#include "bindings/python/native/xla.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <span>

#include "bindings/python/native/kernel.h"
#include "bindings/python/native/xla_abi.h"

namespace crosswarp::python {
namespace {

constexpr int64_t kXlaArgument = -1;
constexpr int64_t kXlaResult = -2;
constexpr int64_t kXlaScalar = -3;    // An argument of one i32, u32, i64, u64, f32, f64 or bool.
constexpr size_t kXlaAlignment = 16;  // The most that its allocator grants.

// Compiled programs name these for as long as the process runs.
struct XlaKernels {
  static XlaKernels& all() {
    static auto* const kernels = new XlaKernels;
    return *kernels;
  }

  std::mutex mutex;
  std::map<std::string, cw::Kernel, std::less<>> by_key;
};

DLDataType dlpack_type(xla::DType dtype) {
  switch (dtype) {
    case xla::kPred: return {kDLBool, 8, 1};
    case xla::kS8:
    case xla::kS16:
    case xla::kS32:
    case xla::kS64: return {kDLInt, static_cast<uint8_t>(8 << (dtype - xla::kS8)), 1};
    case xla::kU8:
    case xla::kU16:
    case xla::kU32:
    case xla::kU64: return {kDLUInt, static_cast<uint8_t>(8 << (dtype - xla::kU8)), 1};
    case xla::kF16:
    case xla::kF32:
    case xla::kF64: return {kDLFloat, static_cast<uint8_t>(16 << (dtype - xla::kF16)), 1};
    case xla::kBf16: return {kDLBfloat, 16, 1};
    case xla::kC64: return {kDLComplex, 64, 1};
    case xla::kC128: return {kDLComplex, 128, 1};
    case xla::kF8E5M2: return {kDLFloat8_e5m2, 8, 1};
    case xla::kF8E4M3FN: return {kDLFloat8_e4m3fn, 8, 1};
    case xla::kF8E8M0FNU: return {kDLFloat8_e8m0fnu, 8, 1};
  }
  throw std::invalid_argument("a buffer has a dtype that no kernel takes");
}

class XlaCall {
 public:
  explicit XlaCall(const xla::Frame& frame) : frame_(frame), api_(*frame.api) {}
  XlaCall(const XlaCall&) = delete;
  XlaCall& operator=(const XlaCall&) = delete;
  // XLA's allocator reuses memory only in the order of its stream.
  ~XlaCall() {
    for (xla::Release& scratch : scratch_) succeeds(api_.release(&scratch));
  }

  void run(bool on_gpu) {
    if (on_gpu) find_place();
    const auto& key = attribute<xla::Text>(0, xla::kTextAttribute);
    const auto& layout = attribute<xla::Array>(1, xla::kArrayAttribute);
    const size_t count = layout.size / 2;
    if (layout.dtype != xla::kS64 || count > kMaxParameters) throw std::invalid_argument("its layout is malformed");
    const auto* words = static_cast<const int64_t*>(layout.data);
    std::array<cw_arg, kMaxParameters> args;
    for (size_t i = 0; i < count; ++i) args[i] = read(words[2 * i], words[(2 * i) + 1], tensors_[i]);
    options_.allocate = on_gpu ? allocate : nullptr;
    options_.allocate_context = this;
    cw::throw_if_error(cw_launch(find({key.data, key.size}), args.data(), count, &options_));
  }

 private:
  bool succeeds(xla::Error* error) const {
    xla::ErrorRelease release{{sizeof release}, error};
    if (error != nullptr) api_.release_error(&release);
    return error == nullptr;
  }

  void find_place() {
    xla::Question<void*> stream{{sizeof stream}, frame_.context, nullptr};
    xla::Question<int32_t> device{{sizeof device}, frame_.context, 0};
    if (!succeeds(api_.get_stream(&stream)) || !succeeds(api_.get_device(&device)))
      throw std::runtime_error("XLA does not tell its stream and its device");
    options_.stream = stream.answer;
    options_.device = device_ = {kDLCUDA, device.answer};
  }

  template <class Value>
  const Value& attribute(int64_t place, int32_t type) const {
    const xla::Attributes& all = frame_.attributes;
    if (all.count != 2 || all.types[place] != type) throw std::invalid_argument("its attributes are malformed");
    return *static_cast<const Value*>(all.items[place]);
  }

  static const cw_kernel* find(std::string_view key) {
    XlaKernels& kernels = XlaKernels::all();
    const std::scoped_lock lock(kernels.mutex);
    const auto found = kernels.by_key.find(key);
    if (found == kernels.by_key.end())
      throw std::invalid_argument(std::string(key) +
                                  " is not registered here; pass its package to crosswarp.jax.register");
    return found->second.get();
  }

  cw_arg read(int64_t kind, int64_t value, DLTensor& tensor) const {
    if (kind >= CW_ARG_OMITTED && kind <= CW_ARG_FLOAT) return {static_cast<uint32_t>(kind), 0, {value}};
    const xla::Buffers& buffers = kind == kXlaResult ? frame_.results : frame_.arguments;
    if (kind < kXlaScalar || kind > kXlaArgument || value < 0 || value >= buffers.count)
      throw std::invalid_argument("its layout is malformed");
    const xla::Buffer& buffer = *buffers.items[value];
    tensor = {buffer.data, device_, static_cast<int32_t>(buffer.rank), dlpack_type(buffer.dtype), buffer.dims};
    if (kind == kXlaScalar) return fetch(tensor);
    return kind == kXlaResult ? cw_arg_view(&tensor) : cw_arg_read_only(&tensor);
  }

  // A launch needs its scalars on the host, so on a GPU this waits for the stream.
  cw_arg fetch(const DLTensor& tensor) const {
    const int bits = tensor.dtype.bits;
    if (tensor.ndim != 0 || bits > 64) throw std::invalid_argument("a scalar is malformed");
    DLManagedTensorVersioned managed{.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, .dl_tensor = tensor};
    uint64_t word = 0;
    cw::Tensor::from_dlpack(&managed, options_.stream).copy_to_host(&word, bits / 8);
    const auto low = static_cast<uint32_t>(word);
    switch (tensor.dtype.code) {
      case kDLFloat: return cw_arg_float(bits == 32 ? std::bit_cast<float>(low) : std::bit_cast<double>(word));
      case kDLInt: return cw_arg_int(bits == 32 ? static_cast<int32_t>(low) : static_cast<int64_t>(word));
      case kDLUInt: return cw_arg_uint(word);
      default: return cw_arg_bool(word != 0 ? 1 : 0);
    }
  }

  static int allocate(void* context, const cw_allocation* request, void** data) try {
    XlaCall& self = *static_cast<XlaCall*>(context);
    xla::Allocation made{
        {sizeof made}, self.frame_.context, request->bytes + request->alignment, kXlaAlignment, nullptr};
    self.scratch_.reserve(self.scratch_.size() + 1);
    if (request->parameter != CW_SCRATCH || !self.succeeds(self.api_.allocate(&made))) return 1;
    self.scratch_.push_back({{sizeof(xla::Release)}, made.context, made.bytes, made.data});
    *data = std::align(request->alignment, request->bytes, made.data, made.bytes);
    return 0;
  } catch (const std::bad_alloc&) {
    return 1;
  }

  const xla::Frame& frame_;
  const xla::Api& api_;
  DLDevice device_{kDLCPU, 0};
  cw::LaunchOptions options_;
  std::array<DLTensor, kMaxParameters> tensors_;
  std::vector<xla::Release> scratch_;
};

template <bool kOnGpu>
xla::Error* handle_xla(xla::Frame* frame) {
  const auto failure = [&](int32_t code, const char* message) {
    xla::ErrorRequest request{{sizeof request}, message, code};
    return frame->api->make_error(&request);
  };
  if (frame->api->version.major != xla::kMajor) return failure(xla::kInternal, "this JAX needs a newer Crosswarp");
  if (xla::Extension* asked = frame->head.extension; asked != nullptr && asked->type == xla::kMetadataExtension) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(asked)->metadata;
    metadata.version = {{sizeof metadata.version}, xla::kMajor, frame->api->version.minor};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    if (frame->stage == xla::kExecuteStage) XlaCall(*frame).run(kOnGpu);
    return nullptr;
  } catch (const cw::Error& error) {
    return failure(error.code() <= CW_ERROR_LIMIT ? xla::kInvalidArgument : xla::kInternal, error.what());
  } catch (const std::exception& error) {
    return failure(xla::kInternal, error.what());
  }
}

}  // namespace

void bind_xla(py::module_& module, py::handle kernel_type) {
  module.def("xla_handler", [](bool on_gpu) {
    return py::capsule(reinterpret_cast<void*>(on_gpu ? handle_xla<true> : handle_xla<false>));
  });
  module.def("xla_register", [kernel_type](const std::string& key, py::handle kernel) {
    if (!py::isinstance(kernel, kernel_type)) throw py::type_error("a crosswarp.Kernel is wanted");
    XlaKernels& kernels = XlaKernels::all();
    const std::scoped_lock lock(kernels.mutex);
    kernels.by_key.try_emplace(key, kernel_of(kernel.ptr()).handle);
  });
}

}  // namespace crosswarp::python
