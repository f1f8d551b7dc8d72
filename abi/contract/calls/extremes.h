// The calls that no random draw would make: those with the largest sizes and strides, and those with values that
// kernels mishandle. Each is made from an ordinary call, and the most telling come first. One thread uses a generator.
#pragma once

#include <set>

#include "abi/contract/calls/generator.h"

namespace crosswarp::calls {

// The generator must allow huge calls.
std::vector<Point> huge_calls(const Space& space, const Generator& generator, const Point& ordinary);

// The constants that a kernel compares its data with.
struct Comparands {
  std::set<int64_t> integers;
  std::set<double> floats;
};

// Sets the space's `fills`, from which the second makes calls.
void add_fills(Space& space, const Comparands& comparands);
std::vector<Point> filled_calls(const Space& space, const Point& ordinary);

}  // namespace crosswarp::calls
