// The translator's side of the bounds checks in a plain launch (origin.h has the idea). As a function is translated,
// these tag each object's address with its origin and put a guard before each access, as
// the pseudo-intrinsics of intrinsics.h.
#pragma once

#include "runtime/cpu/bounds/origin.h"
#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu::bounds {

// Guards an access through operand `index`, and returns its pointer. Pass `bytes` if the access may be narrower at run
// time than the site says.
Value* guarded_access(Op& op, size_t index, check::Site site, Value* bytes = nullptr);

// The same for an atomic. `changed` has the bits that it may change or, if it `adds` integers, the addend.
Value* atomic_access(Op& op, size_t index, check::Site site, Value* changed, bool adds);

// The same for wmma.load and wmma.store.
Value* matrix_access(Op& op, size_t index, check::Site site, Value* transfer, Value* stride);

// For accesses that a host function makes and checks itself: the bits of their Site, the address and its origin.
std::array<Value*, 3> host_access(Op& op, const Operand& written, check::Site site);

// Each returns the i64 `address`, tagged with the origin of its object. In checked code they return it unchanged.
Value* in_variable(Op& op, Value* address, const ptx::Variable& variable);
Value* on_stack(Op& op, Value* address, Value* object, Value* bytes);
Value* on_heap(Op& op, Value* address);

// The origin of an i64, to pass to a host function that checks accesses itself. It is 0 in checked code.
Value* origin_of(Op& op, Value* address);

}  // namespace crosswarp::cpu::bounds
