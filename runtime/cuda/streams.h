// Each of these needs a context to be current.
#pragma once

#include "runtime/cuda/tracker.h"
#include "runtime/device.h"

namespace crosswarp::cuda {

// `waiter` goes no further until what `source` holds now is done.
void order(const Driver& cu, void* source, void* waiter);

bool is_capturing(const Driver& cu, CUstream stream);

void refuse_to_block_under_capture(const Driver& cu, CUstream stream);

// While this lives, this thread may wait, query and allocate without breaking another thread's capture.
class BesideCapture {
 public:
  explicit BesideCapture(const Driver& cu) : cu_(cu) { cu.ThreadExchangeStreamCaptureMode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { cu_.ThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& cu_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

void synchronize(const Driver& cu, CUstream stream);

// Calls `enqueue(stream)`, in the order that `ordering` asks for.
template <class Enqueue>
void enqueue_in_order(const Driver& cu, Tracker& tracker, const Ordering& ordering, Enqueue enqueue) {
  auto* const stream = static_cast<CUstream>(ordering.stream);
  if (ordering.blocking) refuse_to_block_under_capture(cu, stream);
  for (void* other : ordering.join) order(cu, other, stream);
  // A captured event could be waited for only inside its graph.
  if (ordering.uses.empty() || is_capturing(cu, stream)) {
    enqueue(stream);
  } else {
    Tracker::Turn turn(tracker, cu, stream, ordering.uses);
    enqueue(stream);
    turn.note();
  }
  for (void* other : ordering.join) order(cu, stream, other);
  if (ordering.blocking) synchronize(cu, stream);
}

}  // namespace crosswarp::cuda
