#include "runtime/cuda/pace.h"

#include <algorithm>

#include "runtime/cuda/streams.h"

namespace crosswarp::cuda {

void Pace::look(const Driver& cu, CUstream stream) {
  next_look_ = launches_ + kInterval;
  if (is_marked_) {
    const RelaxedCapture relaxed(cu);
    if (cu.EventQuery(marker_) != CUDA_SUCCESS) {
      if (is_behind_ || is_overdue()) rest();
      return;
    }
    if (std::exchange(is_behind_, false)) caught_up_at_ = launches_;
    if (launches_ - caught_up_at_ > rest_) rest_ = kShortestRest;
  }
  // A failure here is the launch's to report.
  is_marked_ = (marker_ != nullptr || cu.EventCreate(&marker_, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) &&
               cu.EventRecord(marker_, stream) == CUDA_SUCCESS;
  marked_at_ = Clock::now();
  launches_ahead_ = launches_ - std::exchange(marked_launch_, launches_);
}

// Whether the GPU has taken longer for each launch than the host would take for a plain one.
bool Pace::is_overdue() const {
  constexpr std::chrono::nanoseconds kSavedByGraph(1300);
  // Once the driver's queue is full, the host goes at the GPU's pace, and so its own time says nothing.
  constexpr std::chrono::nanoseconds kSlowest(8000);
  const std::chrono::nanoseconds waited = Clock::now() - marked_at_;
  const std::chrono::nanoseconds host = waited / (launches_ - marked_launch_);
  return waited / launches_ahead_ > std::min(host + kSavedByGraph, kSlowest);
}

// Launches plainly for a while, and for twice as long if the next try with graphs falls behind too.
void Pace::rest() {
  is_behind_ = true;
  is_marked_ = false;
  next_look_ = launches_ + rest_;
  rest_ = std::min(2 * rest_, kLongestRest);
}

}  // namespace crosswarp::cuda
