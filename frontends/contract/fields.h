// Turns matched arguments into a variant's fields, which tell the launch what to write at each offset of the entry's
// parameter buffer. Errors are Refusals, after which the variant is incomplete.
#pragma once

#include "frontends/contract/matching.h"
#include "frontends/contract/scope.h"

namespace crosswarp {

// Requires the source parameters' words to cover each byte of the PTX entry's parameters exactly once. This catches a
// front end that has misread a layout.
void check_tiling(const std::vector<SourceParameter>& parameters, const ptx::Entry& entry, const Location& where);

// Adds the fields that pass one argument, and the alignment and conditions that its parameter's type implies.
void add_fields(Scope& scope, const Match& match, const ptx::Entry& entry, Variant& variant);

// Adds what a compiler's hidden parameter asks for, if anything: scratch for each block, or an expression's value.
void add_hidden_field(Scope& scope, const SourceParameter& hidden, const ptx::Entry& entry, Variant& variant);

// If the compiler has added tensor maps that its code can do without, the same variant for the calls that cannot have
// those.
std::optional<Variant> without_implied_maps(const Contract& contract, const CompiledEntry& compiled, Variant variant);

}  // namespace crosswarp
