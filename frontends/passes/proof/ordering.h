// The proofs that let the runtime overlap a kernel with others: docs/design/proofs.md says what they show. They keep no
// state, so any thread may call them.
#pragma once

#include <optional>
#include <string>

#include "frontends/passes/proof/trace.h"
#include "frontends/passes/proof/writes.h"

namespace crosswarp::proof {

// Why a graph must keep the kernel in its place, as "scale.cu:12 prints". Nothing if it touches only its arguments'
// memory, and no block of it can wait for another. Whether it writes its inputs is the read-only proof's to say.
std::optional<std::string> find_outside_effect(const Trace& trace, const Variant& variant, const Writes& writes);

// Whether a `griddepcontrol.wait` holds back all of the entry's later loads. It does not hold back those that take
// memory to be constant, such as the `ld.global.nc` of a `const __restrict__` pointer.
bool respects_a_wait(const Code& code, const Routine& entry);

// Whether every thread runs that wait before it can touch memory or end.
bool waits_first(const Routine& entry);

}  // namespace crosswarp::proof
