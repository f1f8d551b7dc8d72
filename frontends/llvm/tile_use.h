// What the LLVM library reports about a kernel's tiles, which frontends/rust/tile_shapes.h checks against the tensors'
// shapes. It crosses the library's boundary as text.
#pragma once

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace crosswarp {

// One axis of a loaded tile, and one thing that is done with it.
struct TileUse {
  enum Kind : int8_t {
    kLoaded,    // On every path, and with no check of the index in the code.
    kReduced,   // By the reduction numbered `target`.
    kGathered,  // The same, where an atomic then combines the results of the blocks.
    kPaired,    // Multiplied place by place with the other axes of the product numbered `target`.
    kStored,    // Along `target_axis` of the entry's parameter `target`.
    kRepeated,  // The same, but as a part, by an index that is the same for all the pieces along that axis.
  };

  // Whether the code asks for what lies past the tensor, and whether the tile may also begin at any element.
  enum Reach : int8_t { kPlain, kPadded, kShifted };

  // Values of `index` that are not constants: a piece's index along its rows or columns, each index of a strip in turn,
  // or anything else.
  static constexpr int64_t kBlockX = -1;
  static constexpr int64_t kBlockY = -2;
  static constexpr int64_t kStrip = -3;
  static constexpr int64_t kComputed = -4;

  int64_t kind = kLoaded;
  int64_t target = 0;
  int64_t target_axis = 0;
  int64_t parameter = 0;  // The entry's parameter that holds the tensor's address.
  int64_t axis = 0;
  int64_t size = 0;   // Of the tile.
  int64_t index = 0;  // Counted in tiles.
  int64_t reach = kPlain;

  std::string marker() const {
    std::string text = "tile";
    for (const int64_t field : {kind, target, target_axis, parameter, axis, size, index, reach}) {
      text += " " + std::to_string(field);
    }
    return text;
  }

  static std::optional<TileUse> from_marker(const std::string& marker) {
    std::istringstream words(marker);
    std::string name;
    TileUse use;
    words >> name >> use.kind >> use.target >> use.target_axis >> use.parameter >> use.axis >> use.size >> use.index >>
        use.reach;
    return words && name == "tile" ? std::optional(use) : std::nullopt;
  }
};

// What the launch must supply for tile_resources.h.
struct TileNeeds {
  // The entry has a further parameter for each, and then a u32 with a bit for each that has been made.
  struct Map {
    int64_t parameter = 0;  // The entry's parameter that holds the tensor's address.
    int64_t rows = 0;       // Of the box.
    int64_t columns = 0;

    bool operator==(const Map&) const = default;
  };

  int64_t shared_bytes = 0;
  int64_t shared_limit = 0;   // What the target has for that.
  bool is_reordered = false;  // Blocks do not take the tiles with their own indices.
  std::vector<Map> maps;

  std::string marker() const {
    std::ostringstream text;
    text << "needs " << shared_bytes << ' ' << shared_limit << ' ' << is_reordered;
    for (const Map& map : maps) text << ' ' << map.parameter << ' ' << map.rows << ' ' << map.columns;
    return text.str();
  }

  static std::optional<TileNeeds> from_marker(const std::string& marker) {
    std::istringstream words(marker);
    std::string name;
    TileNeeds needs;
    words >> name >> needs.shared_bytes >> needs.shared_limit >> needs.is_reordered;
    for (Map map; words >> map.parameter >> map.rows >> map.columns;) needs.maps.push_back(map);
    return name == "needs" ? std::optional(needs) : std::nullopt;
  }
};

}  // namespace crosswarp
