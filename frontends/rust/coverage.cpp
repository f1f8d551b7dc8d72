#include "frontends/rust/coverage.h"

#include <array>

#include "abi/base/dtype.h"

namespace crosswarp::rust {
namespace {

using Part = Space::Part;

// How many of the slice's own elements there are.
std::string length_of(const PassedTensor& tensor) {
  const std::string size = tensor.extents.empty() ? "1" : joined(tensor.extents, " * ");
  const SourceParameter& parameter = *tensor.parameter;
  const bool is_compound = parameter.lanes > 1 && parameter.dtype == tensor.passed->dtype;
  if (is_compound && tensor.extents.size() == 2 && tensor.extent(1) == std::to_string(parameter.lanes)) {
    return tensor.extent(0);
  }
  return is_compound ? formatted("({} // {})", size, parameter.lanes) : size;
}

// Written in the same form as the grid that `threads` gives, so that for the usual contract it folds to true.
std::string has_enough_owners(const PassedTensor& tensor) {
  const Space& space = tensor.space;
  if (space.width != 0) {
    return formatted("{} <= grid.x * block.x and {} <= grid.y * block.y",
                     parts_in(formatted("min({}, {})", length_of(tensor), space.width), space.columns),
                     parts_in(parts_in(length_of(tensor), space.width), space.rows));
  }
  if (space.is_matrix && space.part != Part::kRow) {
    const std::string across = parts_in(tensor.extent(1), space.columns);
    const std::string down = parts_in(tensor.extent(0), space.rows);
    if (space.owner == Space::Owner::kBlock) return formatted("{} <= grid.x and {} <= grid.y", across, down);
    return formatted("cdiv({}, block.x) <= grid.x and cdiv({}, block.y) <= grid.y", across, down);
  }
  const std::string parts = space.is_matrix ? tensor.extent(0) : parts_in(length_of(tensor), space.columns);
  if (space.owner == Space::Owner::kWarp) return formatted("{} <= grid.x * cdiv(block.x, 32)", parts);
  if (space.owner == Space::Owner::kBlock) return formatted("{} <= grid.x", parts);
  return formatted("cdiv({}, block.x) <= grid.x", parts);
}

std::string has_whole_parts(const PassedTensor& tensor) {
  const Space& space = tensor.space;
  if (space.part == Part::kChunk) return formatted("{} % {} == 0", length_of(tensor), space.columns);
  if (space.is_matrix) {
    return formatted("{} % {} == 0 and {} % {} == 0", tensor.extent(0), space.rows, tensor.extent(1), space.columns);
  }
  return formatted("{} % {} == 0 and {} % {} == 0", length_of(tensor), space.rows * space.width, space.width,
                   space.columns);
}

void add_coverage(const PassedTensor& tensor, const std::set<std::string>& markers, std::vector<Assumption>& all) {
  constexpr std::array kOwners{"thread", "warp", "block"};             // In the order of Owner.
  constexpr std::array kParts{"element", "chunk", "", "row", "tile"};  // In the order of Part.
  const Space& space = tensor.space;
  const char* part = kParts.at(static_cast<size_t>(space.part));
  if (space.part != Part::kStrides && (space.part != Part::kChunk || markers.contains("one_chunk"))) {
    all.push_back({has_enough_owners(tensor),
                   formatted("each {0} writes one {1} of {2}, which is `out`: launch more {0}s, or make it `inout` or "
                             "`zeroed`",
                             kOwners.at(static_cast<size_t>(space.owner)), part, tensor.name())});
  }
  if (markers.contains("whole_parts") && space.owner == Space::Owner::kThread && space.rows * space.columns > 1) {
    all.push_back({has_whole_parts(tensor),
                   formatted("a thread writes only a whole {} of {}, which is `out`: use iter_mut_indexed, or make it "
                             "`inout` or `zeroed`",
                             part, tensor.name())});
  }
}

}  // namespace

std::vector<Assumption> coverage_assumptions(const Request& request, const std::map<int64_t, PassedTensor>& tensors,
                                             const std::set<std::string>& markers) {
  std::vector<Assumption> assumptions;
  if (markers.contains("u32_coordinates")) {
    assumptions.push_back({"grid.x * block.x <= 4294967296", "its threads are numbered in 32 bits"});
  }
  for (const auto& [word, tensor] : tensors) {
    const SourceParameter& parameter = *tensor.parameter;
    if (!parameter.exclusive || !parameter.tile.empty()) continue;
    if (tensor.space.is_matrix && parameter.lanes > 1) {
      assumptions.push_back(
          {formatted("{} == {}", tensor.extent(2), parameter.dtype == tensor.passed->dtype ? parameter.lanes : 1),
           formatted("the last axis of {} holds one element of {}", tensor.name(), parameter.spelling)});
    }
    if (tensor.space.part == Part::kTile && tensor.space.width != 0 && tensor.extents.size() == 2 &&
        parameter.lanes == 1) {
      assumptions.push_back({formatted("{} == {}", tensor.extent(1), tensor.space.width),
                             formatted("{} fixes the width of {}", parameter.spelling, tensor.name())});
    }
    if (tensor.space.threads > 1) {
      assumptions.push_back({formatted("block.x * block.y >= {}", tensor.space.threads),
                             formatted("that many threads share each tile of {}", tensor.name())});
    }
    if (tensor.passed->mode != Mode::Out || tensor.passed->zeroed || markers.contains("any_element")) continue;
    if (tensor.space.is_padded) {
      fail_at(tensor.passed->where,
              "{}: {} is `out`, but the elements of {} have padding, which nothing writes: make it `zeroed` or `inout`",
              request.kernel, tensor.name(), parameter.spelling);
    }
    add_coverage(tensor, markers, assumptions);
  }
  return assumptions;
}

}  // namespace crosswarp::rust
