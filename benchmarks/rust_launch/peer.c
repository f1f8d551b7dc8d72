// The C launches that Rust's are timed against. Each makes its arguments in each call, as a launcher does.
#include <crosswarp/crosswarp.h>
#include <stdio.h>
#include <stdlib.h>

enum { kElements = 256 };

static const DLDevice kGpu = {kDLCUDA, 0};
static cw_kernel* kernels[2];
static cw_tensor* tensors[2][3];

static void check(cw_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", cw_error_message(error));
  abort();
}

void peer_open(const void* data, size_t size) {
  const int64_t shape = kElements;
  const DLDataType f32 = {kDLFloat, 32, 1};
  cw_package* package = NULL;
  check(cw_package_open_memory(data, size, &package));
  for (int path = 0; path < 2; ++path) {
    check(cw_package_kernel(package, "vecadd", &kernels[path]));
    for (int i = 0; i < 3; ++i) {
      float values[kElements];
      for (int k = 0; k < kElements; ++k) values[k] = (float)((i + 1) % 3);
      check(cw_tensor_allocate(&shape, 1, f32, kGpu, &tensors[path][i]));
      check(cw_tensor_copy_from_host(tensors[path][i], values, sizeof values));
    }
  }
}

void peer_launch_on_tensors(void* stream, size_t count) {
  while (count-- > 0) {
    const cw_launch_options options = {.struct_size = sizeof options, .stream = stream};
    const cw_arg args[] = {cw_arg_tensor(tensors[0][0]), cw_arg_tensor(tensors[0][1]), cw_arg_tensor(tensors[0][2])};
    check(cw_launch(kernels[0], args, 3, &options));
  }
}

void peer_launch_on_views(void* stream, size_t count) {
  const DLTensor* views[] = {cw_tensor_view(tensors[1][0]), cw_tensor_view(tensors[1][1]),
                             cw_tensor_view(tensors[1][2])};
  while (count-- > 0) {
    const cw_launch_options options = {.struct_size = sizeof options, .stream = stream};
    const cw_arg args[] = {cw_arg_view(views[0]), cw_arg_view(views[1]), cw_arg_view(views[2])};
    check(cw_launch(kernels[1], args, 3, &options));
  }
}

// Whether both have given right values. Their stream has finished.
int peer_is_right(void) {
  int is_right = 1;
  for (int path = 0; path < 2; ++path) {
    float values[kElements];
    check(cw_tensor_copy_to_host(tensors[path][2], values, sizeof values));
    for (int k = 0; k < kElements; ++k) is_right &= values[k] == 3;
  }
  return is_right;
}
