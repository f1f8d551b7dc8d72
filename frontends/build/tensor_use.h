// Applies the proofs (docs/design/proofs.md) to a variant: refuses code that contradicts the modes of its tensors, and
// records what was proved in the manifest. It keeps no state. Failures are BuildErrors.
#pragma once

#include <optional>
#include <set>

#include "frontends/build/default_targets.h"
#include "frontends/contract/contract.h"
#include "frontends/passes/proof/read_only.h"
#include "frontends/passes/proof/trace.h"
#include "frontends/passes/proof/writes.h"

namespace crosswarp {

// One row of a contract, as it was compiled for one target.
struct TargetCode {
  size_t place = 0;  // Among the request's targets.
  Target target;
  Variant variant;
  std::optional<ReadOnlyVerdict> inputs;
  proof::Writes writes;
  std::optional<std::string> outside_effect;            // Why a graph must keep it in its place.
  std::vector<std::vector<OffsetLimit>> offset_limits;  // For each argument, and last for the scratch.
};

// Whether its code is given the tensor's elements.
bool is_passed(const Variant& variant, size_t tensor);

// Adds the condition that an optional tensor is absent or empty, because of `reason`.
void require_absent(const Parameter& tensor, uint16_t index, std::string_view reason, Variant& variant);

// Fills in what `code` writes and how far it can index. `trace` is null for code that is only a cubin.
void find_tensor_use(const Trace* trace, TargetCode& code);

// Whether the code of every target ignores some output that it is passed.
bool ignores_an_output(const Contract& contract, std::span<const TargetCode> targets);

// Refuses code that leaves an output unwritten. A default target that alone does so is left out, and gets one of
// `notes`. An optional output that is never written gets the condition that it is absent. `written_elsewhere` are the
// tensors that the code is known to write for targets other than these.
void check_outputs(const Contract& contract, const Row& row, std::vector<TargetCode>& targets,
                   proof::Regions written_elsewhere, DroppedTargets& dropped);

// Refuses code that certainly writes an `in` tensor, and gives nothing if there is none. `code` is null for a cubin.
std::optional<ReadOnlyVerdict> check_inputs(const Contract& contract, const Row& row, const proof::Code* code,
                                            const Variant& variant);

// Adds one target's findings to the variant that serves it. That keeps the weakest verdict on its inputs and on
// its place in a graph, and every
// offset limit of a tensor that is not `index64`.
void record_findings(const Contract& contract, const TargetCode& code, Variant& variant);

}  // namespace crosswarp
