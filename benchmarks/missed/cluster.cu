// An overrun that shows only when the blocks run as a cluster.
#include <cooperative_groups.h>

__global__ void cluster_overrun(float* y) {
  cooperative_groups::this_cluster().sync();
  y[cooperative_groups::this_cluster().thread_rank() + 1] = 1;
}
