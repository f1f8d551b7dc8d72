// Compilation targets such as sm_90a, and the rules for which image (PTX or a cubin) runs on which GPU and driver. All
// functions are pure.
#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "abi/base/schema.h"

namespace crosswarp {

inline constexpr int kFirstWithPipelines = 80;
inline constexpr int kFirstWithClusters = 90;
// Those of the GPUs that CUDA 13 supports, and then one that stands for GPUs to come.
inline constexpr int kLaterGpus = 990;
inline constexpr std::array kGpuCapabilities{75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121, kLaterGpus};
inline constexpr int kCpuCapability = 80;  // What the CPU device gives as its own, by default.
inline constexpr int kOldestCuda = 120;    // Of the drivers that the runtime takes.

struct Target {
  enum class Scope : uint8_t {
    kPortable,  // sm_80: its PTX runs on this capability and every later one.
    kFamily,    // sm_100f: this capability, and later ones of the same major version.
    kExact,     // sm_90a: this capability only.
  };

  int capability = 0;  // 90 is 9.0.
  Scope scope = Scope::kPortable;

  auto operator<=>(const Target&) const = default;
};

// Any target that is well formed, whether or not such a GPU exists.
std::optional<Target> parse_target(std::string_view text);
std::string name_of(Target target);

// "9.0" for 90: a capability, a PTX ISA version or a CUDA version.
std::string dotted(int version);

// What decides whether an image can run: a GPU and its driver.
struct Platform {
  int capability;
  int driver;  // The newest CUDA that it supports: 128 is 12.8.
};

// "PTX 9.0 for sm_80", "cubin for sm_90a". `image` has been validated.
std::string describe(const Image& image);

// The lowest PTX ISA version that has this target, from 7.0 on.
int first_isa_of(Target target);

// Whether PTX for `target` runs on a GPU.
bool runs_on(Target target, int capability);
// `image` has been validated, here and below.
Target target_of(const Image& image);
// The oldest CUDA whose driver loads it. It is 0 if that is not known, and the driver must decide.
int cuda_needed(const Image& image);

// Why `image` cannot run there, or nothing if it can.
std::optional<std::string> obstacle(const Image& image, Platform platform);

// Of two images that can run, whether `a` is the better: the newest target first, and then a cubin.
bool is_preferred(const Image& a, const Image& b);

}  // namespace crosswarp
