#include "frontends/rust/tile_needs.h"

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/llvm/tile_use.h"

namespace crosswarp::rust {
namespace {

constexpr uint32_t kNarrowestSwizzle = 32;

void add_maps(const TileNeeds& needs, const std::map<int64_t, PassedTensor>& tensors, CompiledEntry& entry) {
  size_t word = entry.parameters.back().words.back().parameter + 1;
  unsigned made = 0;
  for (size_t number = 0; number < needs.maps.size(); ++number) {
    const TileNeeds::Map& wanted = needs.maps[number];
    SourceParameter& map = entry.parameters.emplace_back();
    map = {.kind = SourceParameter::Kind::kHidden, .words = {{.role = Word::Role::kZero, .parameter = word++}}};
    map.bytes = kTensorMapBytes;
    const auto found = tensors.find(wanted.parameter);
    if (found == tensors.end() || found->second.passed->batch || found->second.passed->rank < 2) continue;
    const Passed& tensor = *found->second.passed;
    map.name = tensor.text;
    map.words.front().role = Word::Role::kTensorMap;
    map.box.assign(tensor.rank - 2, 1);
    map.box.insert(map.box.end(), {wanted.rows, wanted.columns});
    const auto pitch = static_cast<uint32_t>(wanted.columns * size_of(tensor.dtype));
    map.swizzle = pitch < kNarrowestSwizzle ? 0 : pitch;
    made |= 1U << number;
  }
  entry.parameters.push_back({.kind = SourceParameter::Kind::kHidden,
                              .words = {{.dtype = DType::U32, .parameter = word}},
                              .computed = std::to_string(made)});
}

}  // namespace

void add_tile_needs(const Request& request, const std::map<int64_t, PassedTensor>& tensors,
                    const std::set<std::string>& markers, CompiledEntry& entry) {
  for (const std::string& marker : markers) {
    const std::optional<TileNeeds> needs = TileNeeds::from_marker(marker);
    if (!needs) continue;
    if (needs->shared_bytes > needs->shared_limit) {
      entry = {.obstacle =
                   formatted("{}: its tiles take {} bytes of shared memory, but {} has {} for them: use smaller tiles",
                             request.kernel, needs->shared_bytes, name_of(entry.module->target), needs->shared_limit)};
      return;
    }
    entry.shared_bytes = needs->shared_bytes;
    entry.reorders_tiles = needs->is_reordered;
    if (!needs->maps.empty()) add_maps(*needs, tensors, entry);
  }
}

}  // namespace crosswarp::rust
