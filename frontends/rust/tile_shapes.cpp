#include "frontends/rust/tile_shapes.h"

#include <algorithm>

#include "frontends/llvm/tile_use.h"

namespace crosswarp::rust {
namespace {

// The axis of the grid that gives the index, if one does.
std::optional<int64_t> grid_axis(const TileUse& use) {
  if (use.index == TileUse::kBlockX) return 0;
  return use.index == TileUse::kBlockY ? std::optional<int64_t>(1) : std::nullopt;
}

bool is_reduction(const TileUse& use) { return use.kind == TileUse::kReduced || use.kind == TileUse::kGathered; }

bool is_computed(const TileUse& use) { return use.index <= TileUse::kStrip; }

// Tiles lie in the last two axes.
int64_t tile_size(const PassedTensor& piece, int64_t axis) { return piece.parameter->tile.end()[axis - 2]; }

std::map<int64_t, PassedTensor> matrices_of(std::map<int64_t, PassedTensor> tensors) {
  std::erase_if(tensors, [](const auto& it) { return !it.second.parameter->matrix && !it.second.parameter->rank; });
  for (auto& [word, tensor] : tensors) {
    if (tensor.parameter->rank) tensor.extents.erase(tensor.extents.begin(), tensor.extents.end() - 2);
  }
  return tensors;
}

std::string_view lines_along(int64_t axis) { return axis == 0 ? "rows" : "columns"; }

class Checker {
 public:
  Checker(const Request& request, const std::map<int64_t, PassedTensor>& tensors, const std::set<std::string>& markers)
      : request_(request), tensors_(matrices_of(tensors)) {
    for (const std::string& marker : markers) {
      const std::optional<TileUse> use = TileUse::from_marker(marker);
      if (use && tensors_.contains(use->parameter)) uses_.push_back(*use);
    }
    for (const auto& [word, tensor] : tensors_) {
      if (!tensor.parameter->tile.empty()) pieces_.push_back(&tensor);
    }
  }

  std::vector<Assumption> assumptions() && {
    for (const PassedTensor* piece : pieces_) {
      if (piece->parameter->rank == pieces_.front()->parameter->rank) continue;
      fail_at(piece->passed->where,
              "{}: the pieces of {} and {} differ in their number of axes. Give the one with fewer a last axis of size "
              "1, as in `[b, m, 1]`, and a piece such as Piece<T, R, 1, 3>",
              request_.kernel, pieces_.front()->name(), piece->name());
    }
    for (const TileUse& use : uses_) {
      if (is_reduction(use)) check_reduced(use);
      if (use.kind == TileUse::kStored && tensors_.at(use.target).extent(use.target_axis) != "1") refuse_unit_axis(use);
    }
    for (const TileUse& use : uses_) {
      if (use.kind == TileUse::kLoaded && use.reach == TileUse::kPlain) check_exists(use);
      if (use.kind == TileUse::kRepeated) check_repeated(use, tensors_.at(use.target));
      if (use.kind == TileUse::kPaired) check_paired(use);
      if (use.kind == TileUse::kStored) check_stored(use, tensors_.at(use.target));
    }
    return std::move(assumptions_);
  }

 private:
  const PassedTensor& tensor_of(const TileUse& use) const { return tensors_.at(use.parameter); }
  std::string extent_of(const TileUse& use) const { return tensor_of(use).extent(use.axis); }

  // How many pieces there are along the rows or the columns.
  std::string pieces_along(int64_t axis) const {
    const bool is_stacked = !pieces_.empty() && pieces_.front()->parameter->rank;
    return formatted("grid.{}", "xyz"[axis + (is_stacked ? 1 : 0)]);
  }

  void require(std::string condition, std::string reason) {
    assumptions_.push_back({std::move(condition), std::move(reason)});
  }

  // The end of the last tile that is loaded along this axis, among the uses that `counts` accepts. Nothing unless all
  // of their indices are constants.
  std::optional<int64_t> constant_reach(const TileUse& use, auto counts) const {
    int64_t reach = 0;
    for (const TileUse& other : uses_) {
      if (other.parameter != use.parameter || other.axis != use.axis || !counts(other)) continue;
      if (other.index < 0) return std::nullopt;
      reach = std::max(reach, (other.index + 1) * other.size);
    }
    return reach;
  }

  // Requires the tile that a load names to lie at least partly inside its tensor.
  void check_exists(const TileUse& use) {
    const std::string reason =
        formatted("each tile that is loaded must be in {}; load_padded takes any index", tensor_of(use).name());
    const std::optional<int64_t> axis = grid_axis(use);
    if (!axis) {
      if (use.index > 0) require(formatted("{} > {}", extent_of(use), use.index * use.size), reason);
      return;
    }
    const auto has_its_tiles = [&](const PassedTensor* piece) {
      return piece->extent(*axis) == extent_of(use) && tile_size(*piece, *axis) == use.size;
    };
    if (std::ranges::any_of(pieces_, has_its_tiles)) return;
    require(formatted("{} <= max(cdiv({}, {}), 1)", pieces_along(*axis), extent_of(use), use.size), reason);
  }

  // Whether each block's result is meant to be partial: an atomic combines them, or an output has a place for each.
  bool is_partial(const TileUse& use, int64_t axis) const {
    const auto has_one_for_each = [&](const PassedTensor* piece) { return tile_size(*piece, axis) == 1; };
    return use.kind == TileUse::kGathered || pieces_.empty() ||
           (use.size > 1 && std::ranges::any_of(pieces_, has_one_for_each));
  }

  // Requires a reduction to cover its whole axis. A computed index, as in a loop, is left to the author.
  void check_reduced(const TileUse& use) {
    for (const TileUse& other : uses_) {
      if (is_reduction(other) && other.target == use.target && extent_of(other) != "1") refuse_unit_axis(use);
    }
    const std::string reason = formatted(
        "a reduction must see all the {} of {}: use a larger tile or a loop over tiles, or as_group() for a result for "
        "each tile",
        tensor_of(use).extents.size() == 1 && use.axis == 0 ? "elements" : lines_along(use.axis),
        tensor_of(use).name());
    if (const std::optional<int64_t> axis = grid_axis(use)) {
      const std::string blocks = is_partial(use, *axis) ? pieces_along(*axis) + " * " : "";
      require(formatted("{} <= {}{}", extent_of(use), blocks, use.size), reason);
    } else if (const std::optional<int64_t> reach = constant_reach(use, is_reduction)) {
      require(formatted("{} <= {}", extent_of(use), *reach), reason);
    }
  }

  // Requires the axes that a product sums along to be equally long. Padding would otherwise stand in for the shorter.
  void check_paired(const TileUse& use) {
    for (const TileUse& other : uses_) {
      if (other.kind != TileUse::kPaired || other.target != use.target || other.size != use.size) continue;
      if (use.reach != TileUse::kPlain || other.reach != TileUse::kPlain || extent_of(other) <= extent_of(use))
        continue;
      require(
          formatted("{} == {}", extent_of(use), extent_of(other)),
          formatted("a product pairs the {} of {} with the {} of {}: use as_group() if they may differ",
                    lines_along(use.axis), tensor_of(use).name(), lines_along(other.axis), tensor_of(other).name()));
    }
  }

  // Requires one piece to cover the axis, if every piece along it would store the same parts of a tensor as long.
  void check_repeated(const TileUse& use, const PassedTensor& piece) {
    if (extent_of(use) != piece.extent(use.target_axis) || extent_of(use) == "1") return;
    require(formatted("{} <= {}", extent_of(use), tile_size(piece, use.target_axis)),
            formatted("every block loads the same {} of {} for the parts of its piece of {}: count them from the "
                      "piece's index, or use as_group() to repeat them",
                      lines_along(use.axis), tensor_of(use).name(), piece.name()));
  }

  // Requires a loaded axis to suit the axis of the output that it is stored along.
  void check_stored(const TileUse& use, const PassedTensor& piece) {
    const std::string extent = extent_of(use);
    const std::string wanted = piece.extent(use.target_axis);
    if (use.size == 1 || wanted == "1") return;
    if (use.index == TileUse::kStrip) {
      fail_at(
          tensor_of(use).passed->where,
          "{}: a strip runs along the {} of {}, but those are then laid along the {} of {}, where its tiles fall on "
          "each other. Swap across() and down(), or call as_group() if this is meant",
          request_.kernel, lines_along(use.axis), tensor_of(use).name(), lines_along(use.target_axis), piece.name());
    }
    if (extent != wanted) refuse_wrong_axis(use, piece);
    if (extent != wanted && use.reach == TileUse::kPlain && !is_computed(use)) {
      require(formatted("{} != 1 or {} <= 1", extent, wanted),
              formatted("a load does not broadcast {} over the {} of {}: use per_row() or per_column(), or load_padded "
                        "to pad it",
                        tensor_of(use).name(), lines_along(use.target_axis), piece.name()));
    }
    if (const std::optional<int64_t> axis = grid_axis(use); axis && *axis != use.target_axis) {
      require(formatted("{} * {} <= 1", pieces_along(0), pieces_along(1)),
              formatted("the tile of {} is chosen by the piece's index along its {}, but laid along its {}: use the "
                        "other index, or as_group() if this is meant",
                        tensor_of(use).name(), lines_along(*axis), lines_along(use.target_axis)));
    }
    // Every block would store the same few tiles of it. With one block that is a crop, and with all of it, a pattern.
    const auto is_stored_too = [&](const TileUse& other) {
      return other.kind == TileUse::kStored && other.target == use.target;
    };
    if (const std::optional<int64_t> reach = constant_reach(use, is_stored_too)) {
      require(
          formatted("{} <= {}{}", extent, *reach, extent == wanted ? "" : formatted(" or {} <= {}", wanted, use.size)),
          formatted("every block loads the same part of {} for its piece of {}: load the tile at the piece's "
                    "index, or use as_group() to repeat one",
                    tensor_of(use).name(), piece.name()));
    }
  }

  // Refuses an axis of size 1 that is loaded as a wider tile. Call it where the tile meets a longer axis.
  void refuse_unit_axis(const TileUse& use) const {
    if (extent_of(use) != "1" || use.size == 1 || use.reach != TileUse::kPlain) return;
    const PassedTensor& tensor = tensor_of(use);
    fail_at(
        tensor.passed->where,
        "{}: {} has one {}{}, but is loaded as a tile of {} {}, so the others would be padding and not copies. To "
        "broadcast a vector, load it as a Tile<T, N> and call per_column() or per_row(); to pad it, use load_padded",
        request_.kernel, tensor.name(), use.axis == 0 ? "row" : "column",
        use.axis >= std::ssize(tensor.extents) ? " (a tensor with one axis is a column)" : "", use.size,
        lines_along(use.axis));
  }

  // Refuses a vector that is broadcast the wrong way: its size is that of the piece's other axis.
  void refuse_wrong_axis(const TileUse& use, const PassedTensor& piece) const {
    const int64_t other = 1 - use.target_axis;
    const std::string extent = extent_of(use);
    const bool is_pattern = extent == std::to_string(use.size);
    if (extent != piece.extent(other) || tile_size(piece, other) == 1 || is_pattern) return;
    // In a matrix that is merely of the other shape, nothing is broadcast.
    if (tensor_of(use).extents.size() == 2 && use.axis == use.target_axis) return;
    fail_at(tensor_of(use).passed->where,
            "{}: the axis {} of {} is laid along the {} {} of {}, but it is the {} that number {}. Broadcast it with "
            "{}(), or call as_group() on the tile if this is meant",
            request_.kernel, extent, tensor_of(use).name(), piece.extent(use.target_axis), lines_along(use.target_axis),
            piece.name(), lines_along(other), extent, other == 0 ? "per_row" : "per_column");
  }

  const Request& request_;
  std::map<int64_t, PassedTensor> tensors_;
  std::vector<TileUse> uses_;
  std::vector<const PassedTensor*> pieces_;
  std::vector<Assumption> assumptions_;
};

}  // namespace

std::vector<Assumption> tile_assumptions(const Request& request, const std::map<int64_t, PassedTensor>& tensors,
                                         const std::set<std::string>& markers) {
  return Checker(request, tensors, markers).assumptions();
}

}  // namespace crosswarp::rust
