// Reads of PTX's special registers, as LLVM IR.
#pragma once

#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu {

inline bool is_special_vector(std::string_view name) {
  return name == "%tid" || name == "%ntid" || name == "%ctaid" || name == "%nctaid" || name == "%clusterid" ||
         name == "%nclusterid" || name == "%cluster_ctaid" || name == "%cluster_nctaid";
}

// %tid.x, %laneid, %clock64 and the rest, as an integer. Null if `name` is none of them.
Value* read_special_register(Op& op, const Operand& name);

}  // namespace crosswarp::cpu
