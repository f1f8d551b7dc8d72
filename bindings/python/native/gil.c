// In C, a clean-up handler runs before any C++ frame is unwound.
#include "bindings/python/native/gil.h"

#include <pthread.h>
#include <unistd.h>

static void stay(void* unused) {
  (void)unused;
  for (;;) pause();
}

void crosswarp_retake_gil(PyThreadState* thread) {
  pthread_cleanup_push(stay, NULL);
  PyEval_RestoreThread(thread);
  pthread_cleanup_pop(0);
}
