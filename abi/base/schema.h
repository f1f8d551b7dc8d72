// Short names for the types that flatc generates from abi/manifest.fbs, which documents their fields. These are the
// object API's types: plain values that own their contents, and do not point into a package's bytes.
#pragma once

#include "abi/manifest_generated.h"

namespace crosswarp {

using fb::Default;
using fb::Digest;
using fb::DType;
using fb::Extent;
using fb::ImageKind;
using fb::Layout;
using fb::Mode;
using fb::Node;
using fb::Op;
using fb::Pair;
using fb::Passing;
using fb::Source;
using fb::Span;
using fb::StepKind;
using fb::ViewKind;

using Argument = fb::ArgumentT;
using Expr = fb::ExprT;
using Field = fb::FieldT;
using Global = fb::GlobalT;
using Hint = fb::HintT;
using Image = fb::ImageT;
using Kernel = fb::KernelT;
using Manifest = fb::ManifestT;
using Name = fb::NameT;
using OffsetLimit = fb::OffsetLimitT;
using OperatorStep = fb::StepT;
using Parameter = fb::ParameterT;
using Scratch = fb::ScratchT;
using StepArgument = fb::StepArgumentT;
using Temporary = fb::TemporaryT;
using TensorMap = fb::TensorMapT;
using Timing = fb::TimingT;
using Tuning = fb::TuningT;
using Variant = fb::VariantT;
using ViewOp = fb::ViewOpT;

}  // namespace crosswarp
