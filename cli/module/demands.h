// What a Slice must hold besides the kernels' module, and what it must do without. It outlives each attempt to compile
// one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/module/conditions.h"
#include "cli/module/differences.h"
#include "cli/module/items.h"

namespace crosswarp::hosting {

// Some tokens of a function that become items of its module, between two texts.
struct Fragment {
  Item* item = nullptr;
  size_t begin = 0;
  size_t end = 0;
  std::string before;
  std::string after;
};

// What stands for an item that cannot be compiled for the GPU. Only the last can go unnoticed by code that uses it.
enum class Stand : uint8_t {
  kItself,
  kSignature,  // Its body fails the build if a kernel reaches it.
  kName,       // An item of that name, which nothing can use.
  kNothing,
};

struct Rejection {
  Stand stand = Stand::kItself;
  std::string_view name;
  std::string place;   // "src/main.rs:12"
  std::string reason;  // The first.
};

struct Demands {
  Conditions conditions;
  Differences differences;
  std::vector<std::string> paths;  // Such as "crate::a::B".
  std::vector<Fragment> fragments;
  std::string appended;                         // Items for the end of the kernels' module.
  std::map<const void*, Rejection> rejections;  // Of Items and Imports.

  // `error`, and the reasons for the rejected items that it mentions, directly or not.
  std::string explained(std::string error) const;
};

}  // namespace crosswarp::hosting
