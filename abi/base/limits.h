// Limits of the package format, which is validated against them when it is opened. The launch path relies on that to
// use fixed arrays on the stack. A limit may be raised but never lowered, or existing packages would stop opening.
#pragma once

#include <cstddef>

namespace crosswarp {

inline constexpr size_t kMaxPackageBytes = size_t{1} << 31;
inline constexpr size_t kMaxUnpackedBytes = size_t{1} << 33;  // Of all its images.
inline constexpr size_t kMaxPrefixDepth = 7;                  // Of images that are packed against each other.
inline constexpr size_t kMaxManifestBytes = size_t{1} << 26;
inline constexpr size_t kMaxKernels = 16384;
inline constexpr size_t kMaxRows = 4096;       // Of one kernel's contracts.
inline constexpr size_t kMaxVariants = 20480;  // Of one kernel: a row may have one for each default target.
inline constexpr size_t kMaxNameLength = 128;

// Of one variant.
inline constexpr size_t kMaxParameters = 64;
inline constexpr size_t kMaxRank = 16;
inline constexpr size_t kMaxNodes = 1024;
inline constexpr size_t kMaxEntryParameters = 512;
inline constexpr size_t kMaxEntryBytes = 32764;  // CUDA's own limit.
inline constexpr size_t kMaxAlignment = 4096;
inline constexpr size_t kMaxSetups = 16;  // Scratch buffers, tensor maps and globals, each counted separately.
inline constexpr size_t kMaxTensorMapRank = 5;
inline constexpr size_t kTensorMapBytes = 128;
inline constexpr size_t kTensorMapAlignment = 64;

// Of one Tuning.
inline constexpr size_t kMaxMeasures = 64;
inline constexpr size_t kMaxTimings = 1024;

// Of one operator.
inline constexpr size_t kMaxSteps = 1024;
inline constexpr size_t kMaxStepNesting = 8;  // Of `if` and `for`.
inline constexpr size_t kMaxCallDepth = 8;    // Of operators that call operators.
inline constexpr size_t kMaxTemporaries = 64;
inline constexpr size_t kMaxCounters = 64;  // Their distinct names.
inline constexpr size_t kMaxViewOps = 64;   // Of one argument.

// Of one call of an operator, with all that it calls.
inline constexpr size_t kMaxLaunches = 8192;
inline constexpr size_t kMaxStepsTaken = 65536;

}  // namespace crosswarp
