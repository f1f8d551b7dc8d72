// Turns a call into a launch of one variant: its grid and block, its parameter buffer, and its Setup.
//
// The variant's promise is a Binding's to check. What is left here are the limits of this way of keeping it: what the
// entry's parameters can hold, how far its code can index, and whether its grid writes the outputs at all.
// A Planner touches no device. It lives on one launch's stack, and serves one variant after another.
#pragma once

#include "abi/contract/binding/binding.h"
#include "abi/contract/binding/launch.h"

namespace crosswarp {

class Planner {
 public:
  // It refers to all three.
  Planner(const Kernel& kernel, Arguments& arguments, const Surroundings& around, Launch& launch)
      : kernel_(kernel), arguments_(arguments), launch_(launch), binding_(kernel, arguments, around) {}

  // Whether the variant accepts the call. If so the launch is filled in, but for the addresses of omitted outputs.
  bool plan(const Variant& variant, Verdict verdict, int64_t occupancy = 1);

  // These describe the variant that was planned last.
  const Variant& variant() const { return *variant_; }
  const Binding& binding() const { return binding_; }
  const Geometry& geometry() const { return launch_.geometry; }
  const Outcome* outcomes() const { return binding_.has_outcomes() ? binding_.outcomes() : nullptr; }
  bool has_setup() const { return has_setup_; }  // If it accepted.
  Accepted accepted() const { return {kernel_, *variant_, arguments_, binding_.outcomes(), binding_.scalar_bits()}; }

  // Completes the launch, once the omitted outputs have been allocated.
  void take_addresses();

 private:
  bool check_reach(size_t index);
  bool check_batch_strides(size_t index);
  bool check_offset_limit(size_t index, const OffsetLimit& limit, int64_t reach);
  bool check_scratch(const Scratch& scratch);
  int64_t largest_offset(const OffsetLimit& limit) const;
  bool read_geometry();
  bool read_extent(std::string_view what, char axis, NodeId node, int64_t& value);
  bool check_nothing_to_write();
  bool pack(const Field& field);
  void store(const Field& field, uint64_t bits);
  bool plan_extras();

  const Kernel& kernel_;
  Arguments& arguments_;
  Launch& launch_;
  const Variant* variant_ = nullptr;
  Verdict verdict_;
  bool has_setup_ = false;
  Binding binding_;
};

}  // namespace crosswarp
