/* Calls the trio package from C: trio_c trio.cwk */
#include <crosswarp/crosswarp.h>
#include <math.h>

#include "memory.h"

enum { ROWS = 3, COLUMNS = 500, COUNT = ROWS * COLUMNS };

static void check(cw_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", cw_error_message(error));
  exit(1);
}

static DLTensor view(float* data, int32_t rank, int64_t* shape) {
  DLTensor tensor = {
      .data = data, .device = example_device(), .ndim = rank, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  return tensor;
}

static cw_error* launch(const cw_package* package, const char* name, const cw_arg* args, size_t count) {
  cw_kernel* kernel = NULL;
  cw_error* error = cw_package_kernel(package, name, &kernel);
  if (error == NULL) error = cw_launch(kernel, args, count, NULL);
  cw_kernel_release(kernel);
  return error;
}

static void compare(const char* name, const float* memory, const float* expected) {
  float found[COUNT];
  copy(found, memory, COUNT);
  for (int i = 0; i < COUNT; ++i) {
    if (fabsf(found[i] - expected[i]) <= 1e-4f) continue;
    fprintf(stderr, "%s: element %d is %g, not %g\n", name, i, found[i], expected[i]);
    exit(1);
  }
  printf("%s: right\n", name);
}

int main(int argc, char** argv) {
  cw_package* trio = NULL;
  check(cw_package_open(argc > 1 ? argv[1] : "trio.cwk", &trio));
  printf("on %s\n", has_gpu() ? "cuda" : "cpu");

  float a[COUNT], b[COUNT], expected[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    a[i] = sinf((float)i);
    b[i] = cosf((float)i);
  }
  float *x = upload(a, COUNT), *y = upload(b, COUNT), *z = upload(b, COUNT);
  int64_t flat[] = {COUNT}, row[] = {COLUMNS}, wide[] = {ROWS, COLUMNS}, tall[] = {COLUMNS, ROWS};
  const DLTensor x_flat = view(x, 1, flat), y_flat = view(y, 1, flat), z_flat = view(z, 1, flat);
  const DLTensor x_wide = view(x, 2, wide), y_row = view(y, 1, row), z_wide = view(z, 2, wide),
                 z_tall = view(z, 2, tall);

  const cw_arg saxpy[] = {cw_arg_float(2.0), cw_arg_read_only(&x_flat), cw_arg_view(&z_flat)};
  check(launch(trio, "saxpy", saxpy, 3));
  for (int i = 0; i < COUNT; ++i) expected[i] = 2 * a[i] + b[i];
  compare("saxpy (CUDA C++)", z, expected);

  const cw_arg vecadd[] = {cw_arg_view(&x_flat), cw_arg_view(&y_flat), cw_arg_view(&z_flat)};
  check(launch(trio, "vecadd", vecadd, 3));
  for (int i = 0; i < COUNT; ++i) expected[i] = a[i] + b[i];
  compare("vecadd (Rust)", z, expected);

  const cw_arg rmsnorm[] = {cw_arg_view(&x_wide), cw_arg_view(&y_row), cw_arg_view(&z_wide)}; /* eps has a default. */
  check(launch(trio, "rmsnorm", rmsnorm, 3));
  float squares[ROWS] = {0};
  for (int i = 0; i < COUNT; ++i) squares[i / COLUMNS] += a[i] * a[i];
  for (int i = 0; i < COUNT; ++i) expected[i] = a[i] / sqrtf(squares[i / COLUMNS] / COLUMNS + 1e-6f) * b[i % COLUMNS];
  compare("rmsnorm (Triton)", z, expected);

  const cw_arg transpose[] = {cw_arg_view(&x_wide), cw_arg_view(&z_tall)};
  check(launch(trio, "transpose", transpose, 2));
  for (int i = 0; i < COUNT; ++i) expected[i] = a[i % ROWS * COLUMNS + i / ROWS];
  compare("transpose (Numba)", z, expected);

  release(x);
  release(y);
  release(z);
  cw_package_release(trio);
  return 0;
}
