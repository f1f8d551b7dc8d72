#include "bindings/python/native/libtorch.h"

#include <dlfcn.h>

namespace crosswarp::python {

std::optional<LibTorch> LibTorch::find(pybind11::handle some_tensor) {
  const pybind11::object file = pybind11::module_::import("torch._C").attr("__file__");
  const pybind11::bytes path = pybind11::module_::import("os").attr("fsencode")(file);
  void* library = ::dlopen(std::string(path).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const pybind11::object impl = pybind11::getattr(some_tensor, "_cdata", pybind11::int_(0));
  if (library == nullptr || *tensor_in(some_tensor.ptr()) != PyLong_AsVoidPtr(impl.ptr())) return std::nullopt;

  LibTorch table{};
  bool is_whole = true;
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(::dlsym(library, symbol));
    is_whole = is_whole && function != nullptr;
  };
  find(table.grad_mode_is_enabled, "aoti_torch_grad_mode_is_enabled");
  find(table.cpu_type, "aoti_torch_device_type_cpu");
  find(table.cuda_type, "aoti_torch_device_type_cuda");
  find(table.get_data_ptr, "aoti_torch_get_data_ptr");
  find(table.get_storage_size, "aoti_torch_get_storage_size");
  find(table.get_storage_offset, "aoti_torch_get_storage_offset");
  find(table.empty_strided, "aoti_torch_empty_strided");
  find(table.delete_tensor_object, "aoti_torch_delete_tensor_object");
  find(table.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv");
  find(table.is_key_included, "_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE");
  find(table.is_key_excluded, "_ZN3c104impl28tls_is_dispatch_key_excludedENS_11DispatchKeyE");
  find(table.has_function_mode, "_ZN2at4impl27torch_function_mode_enabledEv");
  find(table.has_observers, "_ZN2at12hasCallbacksEv");
  find(table.is_neg, "_ZN2at6native6is_negERKNS_6TensorE");
  find(table.is_conj, "_ZN2at6native7is_conjERKNS_6TensorE");
  find(table.is_inference, "_ZN2at6native12is_inferenceERKNS_6TensorE");
  find(table.bump_version, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE");
  find(table.wrap, "_Z16THPVariable_WrapRKN2at10TensorBaseE");
  const auto add_dtypes = [&](uint8_t code, const std::string& name, std::initializer_list<uint8_t> widths) {
    for (const uint8_t bits : widths) {
      const std::string symbol = "aoti_torch_dtype_" + name + (code == kDLBool ? "" : std::to_string(bits));
      if (const auto get = reinterpret_cast<int32_t (*)()>(::dlsym(library, symbol.c_str())))
        table.dtypes.emplace_back(DLDataType{code, bits, 1}, get());
    }
  };
  add_dtypes(kDLFloat, "float", {32, 16, 64});
  add_dtypes(kDLBfloat, "bfloat", {16});
  add_dtypes(kDLInt, "int", {8, 16, 32, 64});
  add_dtypes(kDLUInt, "uint", {8});
  add_dtypes(kDLBool, "bool", {8});
  if (!is_whole) return std::nullopt;
  find(table.current_gpu, "aoti_torch_get_current_device_index");
  find(table.raw_alloc, "aoti_torch_cuda_caching_allocator_raw_alloc");
  find(table.raw_delete, "aoti_torch_cuda_caching_allocator_raw_delete");
  if (!is_whole) table.raw_alloc = nullptr;
  return table;
}

}  // namespace crosswarp::python
