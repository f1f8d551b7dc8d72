// A data-flow analysis that follows each address that an entry is passed through its registers, its calls and memory,
// to the steps that read and write through it. All three proofs start from its result.
//
// The result is conservative: it holds for any path and any thread. It points into the routines, and keeps no other
// state.
#pragma once

#include <string>
#include <vector>

#include "abi/contract/model.h"
#include "frontends/passes/proof/origin.h"
#include "frontends/passes/proof/routines.h"

namespace crosswarp::proof {

// A step that may write global memory.
struct Write {
  int line = 0;  // In the PTX.
  Origin address;
};

// A step whose effects are not known.
struct UnknownStep {
  int line = 0;
  std::string what;  // "calls through a pointer"
  Regions reached;   // The regions whose addresses it may obtain.
};

// An address that a step may read or write global memory through.
struct Access {
  const Routine* routine;
  const Step* step;
  std::optional<SlotId> address;
  Origin origin;
  bool writes;
  int line;         // As in a Write.
  size_t position;  // Among the step's addresses.
};

struct Flow {
  std::vector<Write> writes;
  std::vector<UnknownStep> unknown_steps;
  std::vector<Access> accesses;  // Without those through tensor maps, which take coordinates and not offsets.
};

// `entry` is one of `routines`, and takes what `variant` passes. `inputs` are the tensors whose
// addresses are followed through memory too.
Flow follow_addresses(const Routines& routines, const Routine& entry, const Variant& variant, Regions inputs);

}  // namespace crosswarp::proof
