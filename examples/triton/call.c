/* Runs Triton kernels from C, with no Python in the process: triton_c layers.cwk */
#include <crosswarp/crosswarp.h>
#include <math.h>

#include "../trio/memory.h"

__extension__ typedef _Float16 half;

enum { HEADS = 4, GROUPS = 2, LENGTH = 40, D = 32, ROWS = HEADS * LENGTH, COUNT = ROWS * D };

/* memory.h counts in floats. */
typedef union {
  half values[COUNT];
  float words[COUNT / 2];
} Halves;

static Halves a, b, c;
static float expected[COUNT];

static void check(cw_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", cw_error_message(error));
  exit(1);
}

static DLTensor view(void* data, int32_t rank, int64_t* shape) {
  DLTensor tensor = {
      .data = data, .device = example_device(), .ndim = rank, .dtype = {kDLFloat, 16, 1}, .shape = shape};
  return tensor;
}

/* The last tensor is the output, which must come to equal `expected`. */
static void run(const cw_package* package, const char* name, const DLTensor* tensors, size_t count) {
  cw_arg args[4];
  for (size_t i = 0; i < count; ++i) args[i] = cw_arg_view(&tensors[i]);
  cw_kernel* kernel = NULL;
  check(cw_package_kernel(package, name, &kernel));
  check(cw_launch(kernel, args, count, NULL));
  cw_kernel_release(kernel);

  Halves found;
  copy(found.words, tensors[count - 1].data, COUNT / 2);
  for (int i = 0; i < COUNT; ++i) {
    if (fabsf((float)found.values[i] - expected[i]) <= 2e-3f * (1 + fabsf(expected[i]))) continue;
    fprintf(stderr, "%s: element %d is %g, not %g\n", name, i, (double)found.values[i], expected[i]);
    exit(1);
  }
  printf("%s: right\n", name);
}

static float dot(const half* x, const half* y, int y_step) {
  float sum = 0;
  for (int i = 0; i < D; ++i, y += y_step) sum += (float)x[i] * (float)*y;
  return sum;
}

static void expect_rmsnorm(void) {
  for (int i = 0; i < COUNT; ++i) {
    const half* row = &a.values[i - i % D];
    expected[i] = (float)a.values[i] / sqrtf(dot(row, row, 1) / D + 1e-6f) * (float)b.values[i % D];
  }
}

static void expect_matmul(void) {
  for (int i = 0; i < COUNT; ++i) expected[i] = dot(&a.values[i - i % D], &b.values[i % D], D);
}

static void expect_attention(void) {
  for (int i = 0; i < COUNT; ++i) {
    const int head = i / D / LENGTH, position = i / D % LENGTH;
    float sum = 0, total = 0;
    for (int earlier = 0; earlier <= position; ++earlier) {
      const int key = (head / (HEADS / GROUPS) * LENGTH + earlier) * D;
      const float weight = expf(dot(&a.values[i - i % D], &b.values[key], 1) / sqrtf(D));
      sum += weight * (float)c.values[key + i % D];
      total += weight;
    }
    expected[i] = sum / total;
  }
}

int main(int argc, char** argv) {
  cw_package* layers = NULL;
  check(cw_package_open(argc > 1 ? argv[1] : "layers.cwk", &layers));
  printf("on %s\n", has_gpu() ? "cuda" : "cpu");

  for (int i = 0; i < COUNT; ++i) {
    a.values[i] = (half)sinf((float)i);
    b.values[i] = (half)cosf((float)i);
    c.values[i] = (half)sinf(0.3f * (float)i);
  }
  float *x = upload(a.words, COUNT / 2), *y = upload(b.words, COUNT / 2), *z = upload(c.words, COUNT / 2);
  float* out = upload(c.words, COUNT / 2);
  int64_t row[] = {D}, tall[] = {ROWS, D}, square[] = {D, D};
  int64_t queries[] = {1, HEADS, LENGTH, D}, keys[] = {1, GROUPS, LENGTH, D};

  expect_rmsnorm();
  run(layers, "rmsnorm", (DLTensor[]){view(x, 2, tall), view(y, 1, row), view(out, 2, tall)}, 3);
  expect_matmul();
  run(layers, "matmul", (DLTensor[]){view(x, 2, tall), view(y, 2, square), view(out, 2, tall)}, 3);
  expect_attention();
  run(layers, "attention", (DLTensor[]){view(x, 4, queries), view(y, 4, keys), view(z, 4, keys), view(out, 4, queries)},
      4);

  release(x);
  release(y);
  release(z);
  release(out);
  cw_package_release(layers);
  return 0;
}
