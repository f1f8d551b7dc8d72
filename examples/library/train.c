/* An exported RMSNorm, forward and backward, with no Python: library_c library.cwk */
#include <crosswarp/crosswarp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 5, WIDTH = 600 };

static void check(cw_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", cw_error_message(error));
  exit(1);
}

/* Of one row, or of one number for each row, if the other size is 0. `values` may be NULL. */
static cw_tensor* floats(int64_t rows, int64_t width, const void* values) {
  const DLDevice device = {cw_gpu_count() > 0 ? kDLCUDA : kDLCPU, 0};
  const int rank = rows > 0 && width > 0 ? 2 : 1;
  const int64_t shape[] = {rank == 2 ? rows : rows + width, width};
  cw_tensor* tensor = NULL;
  check(cw_tensor_allocate(shape, rank, (DLDataType){kDLFloat, 32, 1}, device, &tensor));
  const size_t count = (size_t)(rank == 2 ? rows * width : shape[0]);
  if (values != NULL) check(cw_tensor_copy_from_host(tensor, values, count * sizeof(float)));
  return tensor;
}

static void call(cw_package* package, const char* name, const cw_arg* args, size_t count) {
  cw_kernel* kernel = NULL;
  check(cw_package_kernel(package, name, &kernel));
  check(cw_launch(kernel, args, count, NULL));
  cw_kernel_release(kernel);
}

static float xs[ROWS][WIDTH], weights[WIDTH], grad_ys[ROWS][WIDTH];
static float ys[ROWS][WIDTH], grad_xs[ROWS][WIDTH], grad_weights[WIDTH];

static int differs(double found, double wanted) { return !(fabs(found - wanted) < 1e-4); }

static void report(void) {
  int forward = 0;
  int backward = 0;
  double sums[WIDTH] = {0};
  for (int row = 0; row < ROWS; ++row) {
    double squares = 0;
    double dot = 0;
    for (int i = 0; i < WIDTH; ++i) {
      squares += xs[row][i] * xs[row][i];
      dot += grad_ys[row][i] * weights[i] * xs[row][i];
    }
    const double rstd = 1 / sqrt((squares / WIDTH) + 1e-6);
    for (int i = 0; i < WIDTH; ++i) {
      const double unit = xs[row][i] * rstd;
      forward += differs(ys[row][i], unit * weights[i]);
      backward += differs(grad_xs[row][i], ((grad_ys[row][i] * weights[i]) - (unit * dot * rstd / WIDTH)) * rstd);
      sums[i] += grad_ys[row][i] * unit;
    }
  }
  for (int i = 0; i < WIDTH; ++i) backward += differs(grad_weights[i], sums[i]);
  printf("forward: %s\nbackward: %s\n", forward ? "wrong" : "right", backward ? "wrong" : "right");
}

int main(int argc, char** argv) {
  cw_package* library = NULL;
  check(cw_package_open(argc > 1 ? argv[1] : "library.cwk", &library));
  for (int i = 0; i < ROWS * WIDTH; ++i) {
    xs[i / WIDTH][i % WIDTH] = sinf((float)i);
    grad_ys[i / WIDTH][i % WIDTH] = cosf((float)(3 * i));
    weights[i % WIDTH] = (float)(i % WIDTH) / WIDTH;
  }
  cw_tensor* x = floats(ROWS, WIDTH, xs);
  cw_tensor* weight = floats(0, WIDTH, weights);
  cw_tensor* grad_y = floats(ROWS, WIDTH, grad_ys);
  cw_tensor* y = floats(ROWS, WIDTH, NULL);
  cw_tensor* saved = floats(ROWS, 0, NULL);
  cw_tensor* grad_x = floats(ROWS, WIDTH, NULL);
  cw_tensor* grad_weight = floats(0, WIDTH, NULL);

  const cw_arg forward[] = {cw_arg_tensor(x), cw_arg_tensor(weight), cw_arg_float(1e-6), cw_arg_tensor(y),
                            cw_arg_tensor(saved)};
  call(library, "rms_norm", forward, 5);
  const cw_arg backward[] = {cw_arg_tensor(grad_y), cw_arg_tensor(x),      cw_arg_tensor(weight),
                             cw_arg_tensor(saved),  cw_arg_tensor(grad_x), cw_arg_tensor(grad_weight)};
  call(library, "rms_norm_backward", backward, 6);

  check(cw_tensor_copy_to_host(y, ys, sizeof ys));
  check(cw_tensor_copy_to_host(grad_x, grad_xs, sizeof grad_xs));
  check(cw_tensor_copy_to_host(grad_weight, grad_weights, sizeof grad_weights));
  printf("on %s\n", cw_gpu_count() > 0 ? "cuda" : "cpu");
  report();
  cw_tensor* const all[] = {x, weight, grad_y, y, saved, grad_x, grad_weight};
  for (size_t i = 0; i < sizeof all / sizeof(cw_tensor*); ++i) cw_tensor_release(all[i]);
  cw_package_release(library);
  return 0;
}
