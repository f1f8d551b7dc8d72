// Rules out the variants that cannot accept a call, so that choosing among a thousand costs little more than trying
// one.
//
// A variant's contract holds some features of a call within ranges: a tensor's dtype, rank, sizes and alignment, and
// each expression that `requires` compares with a constant. Variants share features, so one value rules out many. The
// index never accepts: what is left takes the full checks, in written order. It is constant, so threads may share it.
#pragma once

#include <array>
#include <vector>

#include "abi/contract/binding/arguments.h"

namespace crosswarp {

class VariantIndex {
 public:
  // Its time and memory are about linear in the size of the variants' contracts.
  explicit VariantIndex(const Kernel& kernel);

  // The variants that are left for one call. It lives on that launch's stack.
  class Search {
   public:
    Search(const VariantIndex& index, const Arguments& arguments);

    // Takes out the first that is left. It gives the number of variants if there is none.
    size_t next();

    // Learns from a variant that has refused the call. `outcomes` are its nodes', or null if its program was not run.
    void learn(size_t variant, const Outcome* outcomes);

   private:
    void narrow(uint32_t feature, int64_t value);

    const VariantIndex& index_;
    const Arguments& arguments_;
    size_t word_ = 0;  // Those before it are empty.
    std::array<uint64_t, kMaxVariants / 64> left_;
  };

 private:
  friend class VariantIndexer;

  enum class Kind : uint8_t { kDType, kRank, kSize, kAlignment, kContiguous, kNode };

  // A feature that one variant limits, and how to find its value.
  struct Reading {
    uint32_t feature;
    Kind kind;
    uint16_t parameter;
    uint16_t detail;   // For kSize the axis, counted from 1 at the end. For kNode the node.
    uint64_t outputs;  // Those whose shapes a node reads. If one is omitted, the value is that variant's own.
  };

  // From this value up to the next step's, these of 64 variants can accept.
  struct Step {
    int64_t from;
    uint64_t allowed;
  };

  // What one feature says of 64 variants. The first step is from INT64_MIN.
  struct Table {
    size_t word;
    std::vector<Step> steps;
  };

  size_t count_;
  std::vector<std::vector<Reading>> readings_;  // For each variant.
  std::vector<std::vector<Table>> tables_;      // For each feature.
};

}  // namespace crosswarp
