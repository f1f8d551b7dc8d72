// Launches through the public API, as any other program would.
#include <unistd.h>

#include <charconv>
#include <crosswarp/crosswarp.hpp>
#include <iostream>
#include <memory>

#include "abi/base/error.h"
#include "cli/commands.h"
#include "cli/npy.h"
#include "registry/files.h"
#include "runtime/cuda/driver.h"

namespace crosswarp::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// The launch converts it to the parameter's dtype.
cw_arg parse_scalar(std::string_view text) {
  if (text == "true" || text == "True") return cw::arg(true);
  if (text == "false" || text == "False") return cw::arg(false);
  if (const auto number = parse_number<int64_t>(text)) return cw::arg(*number);
  if (const auto number = parse_number<uint64_t>(text)) return cw::arg(*number);
  if (const auto number = parse_number<double>(text)) return cw::arg(*number);
  fail(Code::kUsage, "'{}' was given, but it must be true, false, or a decimal number that fits 64 bits", text);
}

DLDevice default_device() {
  std::string reason = "the CUDA driver sees no GPU.";
  try {
    if (cuda::driver().device_count > 0) return cw::cuda();
  } catch (const Error& error) {
    reason = error.message;
  }
  std::cerr << "note: running on the CPU, since " << reason << '\n';
  return cw::cpu();
}

// An array's copy on a device, in its own order. Launches on the view must block.
class DeviceArray {
 public:
  DeviceArray(const Array& array, DLDevice device)
      : layout_{array.dtype, array.shape, array.fortran_order},
        strides_(strides_of(array)),
        memory_(cw::Tensor::allocate<uint8_t>({std::ssize(array.bytes)}, device)),
        view_(memory_.view()) {
    memory_.copy_from_host(array.bytes.data(), array.bytes.size());
    view_.ndim = static_cast<int32_t>(strides_.size());
    view_.dtype = info(layout_.dtype).dlpack;
    view_.shape = layout_.shape.data();
    view_.strides = strides_.data();
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  const DLTensor& view() const { return view_; }
  bool is_fortran_order() const { return layout_.fortran_order; }

  // As it is now.
  Array read() const {
    Array array = layout_;
    array.bytes.resize(memory_.view().shape[0]);
    memory_.copy_to_host(array.bytes.data(), array.bytes.size());
    return array;
  }

 private:
  Array layout_;  // Without its bytes.
  std::vector<int64_t> strides_;
  cw::Tensor memory_;
  DLTensor view_;
};

// One parameter, and what it is given.
struct Slot {
  bool is_written() const { return parameter.mode != CW_MODE_SCALAR && parameter.mode != CW_MODE_IN; }

  cw_parameter parameter;
  std::optional<std::string> text;
  cw_arg value = cw::omitted;
  fs::path source;
  fs::path destination;
  std::unique_ptr<DeviceArray> tensor;
};

class Run {
 public:
  Run(const cw::Package& package, const RunRequest& request)
      : request_(request), name_(package.name() + "." + request.kernel), kernel_(package[request.kernel]) {
    for (const cw_parameter& parameter : kernel_.parameters()) slots_.push_back({parameter});
    for (const auto& [name, text] : request.arguments) assign(name, text);
    device_ = request.device ? *request.device : default_device();
    for (Slot& slot : slots_) about(slot, [&] { read_argument(slot); });
    for (const Slot& slot : slots_) about(slot, [&] { check_destination(slot); });
  }

  void launch() {
    while (true) {
      try {
        return try_launch();
      } catch (const cw::Error& error) {
        if (allocation_failure_) std::rethrow_exception(allocation_failure_);
        // Nothing else gives this output's shape, so its file may.
        Slot* slot = find(error.argument());
        if (slot == nullptr || !may_take_shape_from_file(*slot)) {
          if (error.code() == CW_ERROR_CONTRACT && reorder_files()) continue;
          throw;
        }
        about(*slot, [&] { take_shape_from_file(*slot); });
      }
    }
  }

  void report() const {
    if (!request_.folder.empty()) fs::create_directories(request_.folder);
    for (const Slot& slot : slots_) {
      if (!slot.is_written() || !slot.tensor) continue;
      const Array result = slot.tensor->read();
      if (!slot.destination.empty()) write_npy(slot.destination, result);
      std::cout << formatted("{}: {}{}{}\n", slot.parameter.name, summary_of(result),
                             slot.destination.empty() ? "" : " -> ", slot.destination.native());
      if (slot.destination.empty() && !slot.source.empty()) {
        std::cerr << formatted("note: {} was not saved, and {} is unchanged; pass -o DIR to save it\n",
                               slot.parameter.name, slot.source.native());
      }
    }
  }

 private:
  template <class Action>
  void about(const Slot& slot, Action action) const {
    within([&] { return formatted("{}: {}", name_, slot.parameter.name); }, action);
  }

  Slot* find(std::string_view name) {
    const auto found = std::ranges::find_if(slots_, [&](const Slot& slot) { return slot.parameter.name == name; });
    return found == slots_.end() ? nullptr : &*found;
  }

  void assign(const std::string& name, const std::string& text) {
    Slot* slot = find(name);
    if (slot == nullptr) fail(Code::kUsage, "{} has no parameter '{}'\n  {}", name_, name, kernel_.signature());
    if (slot->text) fail(Code::kUsage, "{}: {} is given twice", name_, name);
    slot->text = text;
  }

  void read_argument(Slot& slot) {
    const bool has_default = slot.parameter.default_value.kind != CW_ARG_OMITTED;
    if (slot.is_written() && !request_.folder.empty() && (slot.text ? *slot.text != "None" : !has_default)) {
      slot.destination = request_.folder / (std::string(slot.parameter.name) + ".npy");
    }
    if (!slot.text) return;
    if (*slot.text == "None") {
      slot.value = cw::none;
    } else if (slot.parameter.mode == CW_MODE_SCALAR) {
      slot.value = parse_scalar(*slot.text);
    } else if (!slot.text->ends_with(".npy")) {
      fail(Code::kUsage, "'{}' was given, but a tensor must be a file whose name ends in .npy", *slot.text);
    } else if (slot.parameter.mode != CW_MODE_OUT) {
      slot.source = *slot.text;
      pass(slot, read_npy(slot.source));
    } else {
      slot.destination = *slot.text;
      // Left out, it would be None.
      if (has_default) take_shape_from_file(slot);
    }
  }

  void check_destination(const Slot& slot) const {
    const fs::path& file = slot.destination;
    if (file.empty()) return;
    for (const Slot& other : slots_) {
      if (!other.source.empty() && is_same_file(file, other.source)) {
        fail(Code::kUsage, "cannot write {}: {} is read from it", file.native(), other.parameter.name);
      }
      if (&other != &slot && !other.destination.empty() && is_same_file(file, other.destination)) {
        fail(Code::kUsage, "cannot write {}: {} is written to it too", file.native(), other.parameter.name);
      }
    }
    const bool in_new_folder = !request_.folder.empty() && !fs::exists(request_.folder) &&
                               is_same_file(file, request_.folder / file.filename());
    if (!in_new_folder) check_writable(file);
  }

  void pass(Slot& slot, const Array& array) const {
    slot.tensor = std::make_unique<DeviceArray>(array, device_);
    slot.value = cw::arg(slot.tensor->view());
  }

  // A file in Fortran order is first offered with its own strides. False if there is none left.
  bool reorder_files() {
    bool has_changed = false;
    for (Slot& slot : slots_) {
      if (!slot.tensor || !slot.tensor->is_fortran_order()) continue;
      pass(slot, in_row_major_order(slot.tensor->read()));
      has_changed = true;
    }
    return has_changed;
  }

  static bool may_take_shape_from_file(const Slot& slot) {
    return slot.parameter.mode == CW_MODE_OUT && slot.value.kind == CW_ARG_OMITTED && slot.text;
  }

  void take_shape_from_file(Slot& slot) const {
    if (!fs::exists(slot.destination)) {
      fail(Code::kUsage,
           "it cannot be allocated from the other arguments, so {} must exist, to give its dtype and shape",
           slot.destination.native());
    }
    Array array = read_npy(slot.destination);
    array.fortran_order = false;
    std::ranges::fill(array.bytes, 0);
    pass(slot, array);
  }

  void try_launch() {
    cw::LaunchOptions options;
    options.flags = CW_LAUNCH_BLOCKING;
    options.device = device_;
    options.allocate_context = this;
    options.allocate = [](void* context, const cw_allocation* request, void** data) {
      Run& self = *static_cast<Run*>(context);
      try {
        *data = self.allocate(*request).view().data;
        return 0;
      } catch (...) {
        self.allocation_failure_ = std::current_exception();
        return 1;
      }
    };
    std::vector<cw_arg> values(slots_.size());
    std::ranges::transform(slots_, values.begin(), &Slot::value);
    cw::throw_if_error(cw_launch(kernel_.get(), values.data(), values.size(), &options));
  }

  const DeviceArray& allocate(const cw_allocation& request) {
    const Array zeros{dtype_of(request.dtype).value(),
                      {request.shape, request.shape + request.ndim},
                      false,
                      std::string(request.bytes, '\0')};
    if (request.parameter == CW_SCRATCH) return *scratch_.emplace_back(std::make_unique<DeviceArray>(zeros, device_));
    Slot& slot = slots_.at(request.parameter);
    about(slot, [&] {
      if (!slot.destination.empty() && !numpy_has(zeros.dtype)) {
        fail(Code::kUsage, "cannot write {}: NumPy has no {}", slot.destination.native(), name_of(zeros.dtype));
      }
      slot.tensor = std::make_unique<DeviceArray>(zeros, device_);
    });
    return *slot.tensor;
  }

  const RunRequest& request_;
  std::string name_;
  cw::Kernel kernel_;
  DLDevice device_{};
  std::vector<Slot> slots_;
  std::vector<std::unique_ptr<DeviceArray>> scratch_;
  std::exception_ptr allocation_failure_;
};

}  // namespace

void check_writable(const fs::path& file) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    fail(Code::kUsage, "cannot write {}: it is not a regular file", file.native());
  }
  if (::access(file.c_str(), W_OK) != 0 && ::access((followed(file).parent_path() / ".").c_str(), W_OK) != 0) {
    fail(Code::kUsage, "cannot write {}: {}", file.native(), std::generic_category().message(errno));
  }
}

std::optional<DLDevice> parse_device(std::string_view text) {
  if (text == "cpu") return cw::cpu();
  if (text == "cuda") return cw::cuda();
  constexpr std::string_view kPrefix = "cuda:";
  const auto ordinal = text.starts_with(kPrefix) ? parse_number<uint16_t>(text.substr(kPrefix.size())) : std::nullopt;
  return ordinal ? std::optional(cw::cuda(*ordinal)) : std::nullopt;
}

void run_kernel(const RunRequest& request) {
  Run run(cw::Package::open(request.file), request);
  run.launch();
  run.report();
}

}  // namespace crosswarp::cli
