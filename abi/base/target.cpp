#include "abi/base/target.h"

#include <charconv>
#include <tuple>

#include "abi/base/format.h"

namespace crosswarp {
namespace {

// The oldest CUDA version whose driver compiles this PTX ISA version (87 is 8.7). It is 0, so that nothing is refused
// and the driver decides, for an ISA older than 7.0 or newer than any known here.
int cuda_for_ptx(int isa) {
  if (isa < 70) return 0;
  if (isa >= 86 && isa <= 88) return isa + 41;
  return isa <= 94 ? isa + 40 : 0;
}

}  // namespace

std::optional<Target> parse_target(std::string_view text) {
  if (!text.starts_with("sm_")) return std::nullopt;
  text.remove_prefix(3);
  Target target;
  if (text.ends_with('a')) target.scope = Target::Scope::kExact;
  if (text.ends_with('f')) target.scope = Target::Scope::kFamily;
  if (target.scope != Target::Scope::kPortable) text.remove_suffix(1);
  const char* end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, target.capability);
  if (parsed.ptr != end || target.capability < 10 || text.size() > 3 || text[0] == '0') return std::nullopt;
  return target;
}

std::string name_of(Target target) {
  std::string name = formatted("sm_{}", target.capability);
  if (target.scope == Target::Scope::kExact) name += 'a';
  if (target.scope == Target::Scope::kFamily) name += 'f';
  return name;
}

std::string dotted(int version) { return formatted("{}.{}", version / 10, version % 10); }

std::string describe(const Image& image) {
  if (image.kind == ImageKind::Cubin) return "cubin for " + image.target;
  return formatted("PTX {} for {}", dotted(static_cast<int>(image.version)), image.target);
}

int first_isa_of(Target target) {
  if (target.capability == 88 || target.capability == 110 || target.capability > 121) return 90;
  if (target.scope == Target::Scope::kFamily || target.capability == 103 || target.capability == 121) return 88;
  if (target.capability >= 100) return target.capability == 120 ? 87 : 86;
  if (target.scope == Target::Scope::kExact) return 80;
  if (target.capability >= 89) return 78;
  if (target.capability == 87) return 74;
  return target.capability == 86 ? 71 : 70;
}

bool runs_on(Target target, int capability) {
  if (target.scope == Target::Scope::kExact) return capability == target.capability;
  return capability >= target.capability &&
         (target.scope == Target::Scope::kPortable || capability / 10 == target.capability / 10);
}

Target target_of(const Image& image) { return parse_target(image.target).value_or(Target{}); }

int cuda_needed(const Image& image) {
  const auto version = static_cast<int>(image.version);
  // A cubin loads on any driver of its toolkit's major version.
  return image.kind == ImageKind::Cubin ? version / 10 * 10 : cuda_for_ptx(version);
}

std::optional<std::string> obstacle(const Image& image, Platform platform) {
  Target target = target_of(image);
  if (image.kind == ImageKind::Cubin) target.scope = std::max(target.scope, Target::Scope::kFamily);
  if (!runs_on(target, platform.capability)) {
    const std::string own = dotted(target.capability);
    const std::array wanted{own + " or later", formatted("{} or a later {}.x", own, target.capability / 10),
                            "exactly " + own};
    return formatted("needs capability {}, not {}", wanted.at(static_cast<size_t>(target.scope)),
                     dotted(platform.capability));
  }
  if (const int cuda = cuda_needed(image); platform.driver < cuda) {
    return formatted("needs a driver for CUDA {}, but this one is for {}", dotted(cuda), dotted(platform.driver));
  }
  return std::nullopt;
}

bool is_preferred(const Image& a, const Image& b) {
  const auto rank = [](const Image& it) {
    return std::tuple(target_of(it).capability, it.kind == ImageKind::Cubin, target_of(it).scope);
  };
  return rank(a) > rank(b);
}

}  // namespace crosswarp
