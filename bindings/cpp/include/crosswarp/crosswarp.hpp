// Crosswarp for C++17 and later: RAII and exceptions over crosswarp.h, which has the rules.
//
//   const cw::Package demo = cw::Package::open("demo.cwk");
//   demo["saxpy"](2.0f, cw::View(x, {n}, cw::cuda()), cw::View(y, {n}, cw::cuda()));
//
// Packages, kernels, tensors, streams, calls and graphs are shared handles: cheap to copy, and safe to use from any
// thread.
#ifndef CROSSWARP_CROSSWARP_HPP
#define CROSSWARP_CROSSWARP_HPP

#include <crosswarp/crosswarp.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cw {

class Error : public std::exception {
 public:
  // Takes ownership.
  explicit Error(cw_error* error) : error_(error, cw_error_free) {}

  const char* what() const noexcept override { return cw_error_message(error_.get()); }
  cw_code code() const noexcept { return cw_error_code(error_.get()); }
  const char* kernel() const noexcept { return cw_error_kernel(error_.get()); }
  const char* argument() const noexcept { return cw_error_argument(error_.get()); }

 private:
  std::shared_ptr<cw_error> error_;
};

// Throws what a C function returned, if that is an error.
inline void throw_if_error(cw_error* error) {
  if (error != nullptr) throw Error(error);
}

constexpr DLDevice cpu() { return {kDLCPU, 0}; }
constexpr DLDevice cuda(int ordinal = 0) { return {kDLCUDA, ordinal}; }

// The dtype of an element type. Specialise it for your own, such as __half: {kDLFloat, 16, 1}.
template <class T>
struct DType {
  static_assert(std::is_arithmetic_v<T>, "specialise cw::DType for this element type");
  static constexpr DLDataType value{std::is_same_v<T, bool>       ? kDLBool
                                    : std::is_floating_point_v<T> ? kDLFloat
                                    : std::is_signed_v<T>         ? kDLInt
                                                                  : kDLUInt,
                                    8 * sizeof(T), 1};
};

// A few sizes or strides, from a braced list or from any container of integers.
class Axes {
 public:
  static constexpr size_t kMaxRank = 16;

  template <class... Integers, std::enable_if_t<(std::is_integral_v<Integers> && ...), int> = 0>
  Axes(Integers... values) : values_{static_cast<int64_t>(values)...}, size_(sizeof...(values)) {}

  template <class Container, class = decltype(std::begin(std::declval<const Container&>()))>
  Axes(const Container& values) {
    for (const auto value : values) {
      if (size_ == kMaxRank) throw std::length_error("cw::Axes holds at most 16 values");
      values_[size_++] = static_cast<int64_t>(value);
    }
  }

  const int64_t* data() const { return values_.data(); }
  size_t size() const { return size_; }

 private:
  std::array<int64_t, kMaxRank> values_{};
  size_t size_ = 0;
};

// Describes memory that it does not own. A view of const elements is read-only.
class View {
 public:
  // Strides count elements; without them the view is row-major.
  template <class T>
  View(T* data, const Axes& shape, DLDevice device, const Axes& strides = {})
      : shape_(shape), strides_(strides), read_only_(std::is_const_v<T>) {
    if (strides.size() != 0 && strides.size() != shape.size()) {
      throw std::invalid_argument("cw::View needs as many strides as sizes");
    }
    tensor_.data = const_cast<std::remove_const_t<T>*>(data);
    tensor_.device = device;
    tensor_.ndim = static_cast<int32_t>(shape.size());
    tensor_.dtype = DType<std::remove_const_t<T>>::value;
    point_at_axes();
  }

  View(const View& other) { *this = other; }

  View& operator=(const View& other) {  // NOLINT(bugprone-unhandled-self-assignment): it owns nothing.
    tensor_ = other.tensor_;
    shape_ = other.shape_;
    strides_ = other.strides_;
    read_only_ = other.read_only_;
    point_at_axes();
    return *this;
  }

  const DLTensor& tensor() const { return tensor_; }
  bool read_only() const { return read_only_; }

 private:
  void point_at_axes() {
    tensor_.shape = const_cast<int64_t*>(shape_.data());
    tensor_.strides = strides_.size() == 0 ? nullptr : const_cast<int64_t*>(strides_.data());
  }

  DLTensor tensor_{};
  Axes shape_;
  Axes strides_;
  bool read_only_ = false;
};

inline size_t gpu_count() { return cw_gpu_count(); }

class Stream {
 public:
  explicit Stream(DLDevice device) : device_(device) {
    void* stream = nullptr;
    throw_if_error(cw_stream_create(device, &stream));
    stream_.reset(stream, [device](void* made) { cw_stream_release(device, made); });
  }

  void synchronize() const { throw_if_error(cw_stream_synchronize(device_, get())); }
  void* get() const { return stream_.get(); }

 private:
  DLDevice device_;
  std::shared_ptr<void> stream_;
};

// Owns its memory, and orders the work on it across streams.
class Tensor {
 public:
  // Takes ownership.
  explicit Tensor(cw_tensor* tensor) : tensor_(tensor, cw_tensor_release) {}

  static Tensor allocate(const Axes& shape, DLDataType dtype, DLDevice device) {
    cw_tensor* tensor = nullptr;
    throw_if_error(cw_tensor_allocate(shape.data(), static_cast<int32_t>(shape.size()), dtype, device, &tensor));
    return Tensor(tensor);
  }

  template <class T>
  static Tensor allocate(const Axes& shape, DLDevice device) {
    return allocate(shape, DType<T>::value, device);
  }

  // A copy of row-major elements.
  template <class T>
  static Tensor from_host(const T* host, const Axes& shape, DLDevice device) {
    Tensor tensor = allocate<T>(shape, device);
    size_t bytes = sizeof(T);
    for (size_t i = 0; i < shape.size(); ++i) bytes *= static_cast<size_t>(shape.data()[i]);
    tensor.copy_from_host(host, bytes);
    return tensor;
  }

  static Tensor from_dlpack(DLManagedTensorVersioned* managed, void* stream = nullptr) {
    cw_tensor* tensor = nullptr;
    throw_if_error(cw_tensor_from_dlpack(managed, stream, &tensor));
    return Tensor(tensor);
  }

  DLManagedTensorVersioned* to_dlpack(void* stream = nullptr) const {
    DLManagedTensorVersioned* managed = nullptr;
    throw_if_error(cw_tensor_to_dlpack(get(), stream, &managed));
    return managed;
  }

  void copy_from_host(const void* host, size_t bytes) const {
    throw_if_error(cw_tensor_copy_from_host(get(), host, bytes));
  }
  void copy_to_host(void* host, size_t bytes) const { throw_if_error(cw_tensor_copy_to_host(get(), host, bytes)); }
  void freeze() const { throw_if_error(cw_tensor_freeze(get())); }

  std::vector<Tensor> split(const std::vector<int64_t>& sizes, int32_t axis = 0) const {
    std::vector<cw_tensor*> pieces(sizes.size());
    throw_if_error(cw_tensor_split(get(), sizes.data(), sizes.size(), axis, pieces.data()));
    return {pieces.begin(), pieces.end()};
  }

  cw_ownership ownership() const {
    cw_ownership found{};
    found.struct_size = sizeof found;
    throw_if_error(cw_tensor_ownership(get(), &found));
    return found;
  }

  const DLTensor& view() const { return *cw_tensor_view(get()); }
  const cw_tensor* get() const { return tensor_.get(); }

 private:
  std::shared_ptr<cw_tensor> tensor_;
};

// For an optional tensor, and for a parameter that takes its default or is allocated.
inline constexpr cw_arg none{CW_ARG_NONE, 0, {0}};
inline constexpr cw_arg omitted{CW_ARG_OMITTED, 0, {0}};
inline constexpr cw_arg allocated{CW_ARG_OMITTED, CW_ARG_FLAG_ALLOCATE, {0}};

// What a kernel can be passed. The result refers to a view, which must outlive it.
inline cw_arg arg(cw_arg value) { return value; }
inline cw_arg arg(const Tensor& tensor) { return cw_arg_tensor(tensor.get()); }
inline cw_arg arg(const DLTensor& tensor) { return cw_arg_view(&tensor); }
inline cw_arg arg(const View& view) { return view.read_only() ? cw_arg_read_only(&view.tensor()) : arg(view.tensor()); }

template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
cw_arg arg(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return cw_arg_bool(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return cw_arg_float(static_cast<double>(value));
  } else if constexpr (std::is_signed_v<T>) {
    return cw_arg_int(value);
  } else {
    return cw_arg_uint(value);
  }
}

struct LaunchOptions : cw_launch_options {
  explicit LaunchOptions(void* on_stream = nullptr) : cw_launch_options{} {
    struct_size = sizeof(cw_launch_options);
    stream = on_stream;
  }

  explicit LaunchOptions(const Stream& on_stream) : LaunchOptions(on_stream.get()) {}
};

// A launch that has been checked once.
class Call {
 public:
  // Takes ownership.
  explicit Call(cw_call* call) : call_(call, cw_call_release) {}

  void operator()() const { throw_if_error(cw_call_launch(get())); }
  const cw_call* get() const { return call_.get(); }

 private:
  std::shared_ptr<cw_call> call_;
};

// Calls that give what they would in order, for the price of one launch.
class Graph {
 public:
  explicit Graph(const std::vector<Call>& calls) {
    std::vector<const cw_call*> handles(calls.size());
    for (size_t i = 0; i < calls.size(); ++i) handles[i] = calls[i].get();
    cw_graph* graph = nullptr;
    throw_if_error(cw_graph_create(handles.data(), handles.size(), &graph));
    graph_.reset(graph, cw_graph_release);
  }

  void operator()() const { launch(LaunchOptions()); }
  void launch(const cw_launch_options& options) const { throw_if_error(cw_graph_launch(get(), &options)); }
  const cw_graph* get() const { return graph_.get(); }

 private:
  std::shared_ptr<cw_graph> graph_;
};

class Kernel {
 public:
  // Takes ownership.
  explicit Kernel(cw_kernel* kernel) : kernel_(kernel, cw_kernel_release) {}

  std::string name() const { return cw_kernel_name(get()); }
  std::string signature() const { return cw_kernel_signature(get()); }
  std::string backward() const { return cw_kernel_backward(get()); }

  std::vector<cw_parameter> parameters() const {
    std::vector<cw_parameter> all(cw_kernel_parameter_count(get()));
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].struct_size = sizeof(cw_parameter);
      throw_if_error(cw_kernel_parameter(get(), i, &all[i]));
    }
    return all;
  }

  // Loads its code now, so that no launch has to.
  void preload(DLDevice device) const { throw_if_error(cw_kernel_preload(get(), device)); }

  // Launches on the legacy default stream.
  template <class... Args>
  void operator()(const Args&... args) const {
    launch(LaunchOptions(), args...);
  }

  template <class... Args>
  void launch(const cw_launch_options& options, const Args&... args) const {
    const std::array<cw_arg, sizeof...(Args)> values{arg(args)...};
    throw_if_error(cw_launch(get(), values.data(), values.size(), &options));
  }

  template <class... Args>
  Call prepare(const cw_launch_options& options, const Args&... args) const {
    const std::array<cw_arg, sizeof...(Args)> values{arg(args)...};
    cw_call* call = nullptr;
    throw_if_error(cw_call_prepare(get(), values.data(), values.size(), &options, &call));
    return Call(call);
  }

  const cw_kernel* get() const { return kernel_.get(); }

 private:
  std::shared_ptr<cw_kernel> kernel_;
};

class Package {
 public:
  // Takes ownership.
  explicit Package(cw_package* package) : package_(package, cw_package_release) {}

  static Package open(const std::filesystem::path& path) {
    cw_package* package = nullptr;
    throw_if_error(cw_package_open(path.c_str(), &package));
    return Package(package);
  }

  static Package open_memory(const void* data, size_t size) {
    cw_package* package = nullptr;
    throw_if_error(cw_package_open_memory(data, size, &package));
    return Package(package);
  }

  // "demo", "demo@^1.2", "demo@=1.2.3" or "demo@sha256:...", from the registered packages or a store.
  static Package resolve(const std::string& reference) { return resolved(reference, nullptr); }
  static Package resolve(const std::string& reference, const std::filesystem::path& lock_file) {
    return resolved(reference, lock_file.c_str());
  }

  void verify() const { throw_if_error(cw_package_verify(get())); }
  std::string name() const { return cw_package_name(get()); }
  std::string version() const { return cw_package_version(get()); }
  std::string digest() const { return cw_package_digest(get()); }

  // The file's bytes.
  std::string_view data() const {
    size_t size = 0;
    const void* bytes = cw_package_data(get(), &size);
    return {static_cast<const char*>(bytes), size};
  }

  std::vector<std::string> kernel_names() const {
    std::vector<std::string> names(cw_package_kernel_count(get()));
    for (size_t i = 0; i < names.size(); ++i) names[i] = cw_package_kernel_name(get(), i);
    return names;
  }

  // A look-up: keep the result, rather than repeat it for each launch.
  Kernel operator[](const std::string& name) const {
    cw_kernel* kernel = nullptr;
    throw_if_error(cw_package_kernel(get(), name.c_str(), &kernel));
    return Kernel(kernel);
  }

  const cw_package* get() const { return package_.get(); }

 private:
  static Package resolved(const std::string& reference, const char* lock_file) {
    cw_package* package = nullptr;
    throw_if_error(cw_package_resolve(reference.c_str(), lock_file, &package));
    return Package(package);
  }

  std::shared_ptr<cw_package> package_;
};

// Lets references find it, for as long as this process runs.
inline void register_package(const Package& package) { throw_if_error(cw_package_register(package.get())); }

}  // namespace cw

#endif  // CROSSWARP_CROSSWARP_HPP
