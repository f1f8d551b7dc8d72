/* A scan of ten launches, as one call: operators_c operators.cwk */
#include <crosswarp/crosswarp.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 50000 };

static int32_t sums[COUNT];

static void check(cw_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", cw_error_message(error));
  exit(1);
}

int main(int argc, char** argv) {
  cw_package* operators = NULL;
  cw_kernel* cumsum = NULL;
  check(cw_package_open(argc > 1 ? argv[1] : "operators.cwk", &operators));
  check(cw_package_kernel(operators, "cumsum", &cumsum));

  const DLDevice device = {cw_gpu_count() > 0 ? kDLCUDA : kDLCPU, 0};
  cw_tensor* x = NULL;
  for (int i = 0; i < COUNT; ++i) sums[i] = 1;
  check(cw_tensor_allocate((int64_t[]){COUNT}, 1, (DLDataType){kDLInt, 32, 1}, device, &x));
  check(cw_tensor_copy_from_host(x, sums, sizeof sums));

  check(cw_launch(cumsum, (cw_arg[]){cw_arg_tensor(x), cw_arg_tensor(x)}, 2, NULL));

  check(cw_tensor_copy_to_host(x, sums, sizeof sums));
  printf("on %s: %d to %d\n", device.device_type == kDLCUDA ? "cuda" : "cpu", sums[0], sums[COUNT - 1]);
  cw_tensor_release(x);
  cw_kernel_release(cumsum);
  cw_package_release(operators);
  return 0;
}
