#include "abi/contract/validate.h"

#include <algorithm>
#include <bit>
#include <set>

#include "abi/base/dtype.h"
#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "abi/contract/evaluate.h"
#include "abi/contract/features.h"
#include "abi/contract/require.h"
#include "abi/contract/steps/validate_steps.h"
#include "abi/contract/tunings.h"

namespace crosswarp {
namespace {

using namespace validation;

void validate_image(const Image& image) {
  require_known("image kind", image.kind, ImageKind::Cubin);
  require(parse_target(image.target).has_value(), "its target is malformed");
  require(image.version < 1000, "version {} is out of range", image.version);
}

void validate_parameter(const Parameter& parameter) {
  require(is_parameter_name(parameter.name), "'{}' cannot name a parameter", parameter.name);
  require_known("mode", parameter.mode, Mode::Atomic);
  require_known("default kind", parameter.default_kind, Default::Float);
  require(is_tensor(parameter) || !parameter.optional, "a scalar cannot be optional");
  require(parameter.default_kind != Default::None || parameter.optional, "its default is None, but it is not optional");
  require(parameter.default_kind <= Default::None || !is_tensor(parameter), "a tensor's default can only be None");
}

class VariantValidator {
 public:
  VariantValidator(const Manifest& manifest, const Kernel& kernel, const Variant& variant)
      : manifest_(manifest), kernel_(kernel), variant_(variant) {}

  void run() const {
    require_count("arguments", variant_.arguments.size(), kernel_.parameters.size(), kernel_.parameters.size());
    require_count("nodes", variant_.program.size(), 1, kMaxNodes);
    each("arguments", variant_.arguments, [&](const Argument& argument, size_t i) { check_argument(argument, i); });
    each("program", variant_.program, [&](const Node& node, size_t i) { check_step(node, i); });
    each("names", variant_.names, [&](const Name& name, size_t) { check_node(name.node); });
    each("conditions", variant_.conditions, [&](const Expr& condition, size_t) { check_node(condition.node); });
    each("inplace", variant_.inplace, [&](const Pair& pair, size_t) {
      check_tensor(pair.first());
      check_tensor(pair.second());
    });
    for (const Extent& extent : {variant_.grid, variant_.block}) {
      for (const NodeId node : {extent.x(), extent.y(), extent.z()}) check_node(node);
    }
    check_node(variant_.shared);
    if (!variant_.cluster.empty()) require_count("cluster axes", variant_.cluster.size(), 3, 3);
    for (const NodeId node : variant_.cluster) check_node(node);
    check_setup();
    is_operator(variant_) ? validate_steps(kernel_, variant_) : check_code();
  }

 private:
  void check_node(NodeId node) const {
    require(node < variant_.program.size(), "node {} is past the program's {}", node, variant_.program.size());
  }

  void check_tensor(size_t index) const {
    require(index < kernel_.parameters.size() && is_tensor(kernel_.parameters[index]), "parameter {} is no tensor",
            index);
  }

  DType check_scalar(size_t index) const {
    require(index < kernel_.parameters.size() && !is_tensor(kernel_.parameters[index]), "parameter {} is no scalar",
            index);
    return variant_.arguments[index].dtype;
  }

  void check_argument(const Argument& argument, size_t index) const {
    require(is_known(argument.dtype), "dtype {} is unknown", static_cast<int>(argument.dtype));
    require_known("layout", argument.layout, Layout::Strided);
    require_count("dims", argument.dims.size(), 0, kMaxRank);
    for (const Expr& dim : argument.dims) check_node(dim.node);
    require(std::has_single_bit(argument.align) && argument.align <= kMaxAlignment,
            "alignment {} is not a power of two up to {}", argument.align, kMaxAlignment);
    const Parameter& parameter = kernel_.parameters[index];
    require(is_tensor(parameter) || is_scalar(argument.dtype), "a scalar cannot be {}", name_of(argument.dtype));
    require(is_tensor(parameter) || (!argument.batch && argument.dims.empty()), "a scalar cannot have a shape");
    require(!argument.zeroed || (parameter.mode == Mode::Out && argument.layout == Layout::Contiguous),
            "only a contiguous `out` tensor can be zeroed");
    if (!argument.tile.empty()) check_tile(argument, parameter);
    require(argument.index32 || argument.offset_limits.empty(), "it has offset limits, but lacks index32");
    check_limits(argument.offset_limits);
  }

  void check_limits(const std::vector<OffsetLimit>& limits) const {
    each("offset_limits", limits, [&](const OffsetLimit& limit, size_t) {
      require_count("nodes", limit.program.size(), 0, kMaxNodes);
      each("program", limit.program, [&](const Node& node, size_t i) { check_step(node, i); });
    });
  }

  void check_tile(const Argument& argument, const Parameter& parameter) const {
    require(parameter.mode == Mode::Out || parameter.mode == Mode::InOut, "only an `out` or `inout` tensor has a tile");
    require_count("tile sizes", argument.tile.size(), 1, 3);
    require(argument.tile.size() == argument.dims.size() + (argument.batch ? 1 : 0),
            "its tile and its shape differ in rank");
    for (const NodeId node : argument.tile) check_node(node);
  }

  void check_step(const Node& node, size_t index) const {
    require(is_known(node.op()), "op {} is unknown", static_cast<int>(node.op()));
    const int count = node_operand_count(node.op());
    const std::array operands{node.a(), node.b(), node.c()};
    for (int i = 0; i < 3 && count > 0; ++i) {
      require(i < count ? operands[i] < index : operands[i] == 0, "it refers to node {}", operands[i]);
    }
    if (node.op() == Op::Counter) {
      require(static_cast<uint64_t>(node.value()) < kMaxCounters, "there is no counter {}", node.value());
    } else if (node.op() == Op::Scalar) {
      require(is_integer(check_scalar(node.a())), "parameter {} is no integer", node.a());
    } else if (node.op() == Op::FloatScalar) {
      require(is_float(check_scalar(node.a())), "parameter {} is no float", node.a());
    } else if (reads_parameter(node.op())) {
      check_tensor(node.a());
    }
  }

  void check_setup() const {
    require_count("scratch buffers", variant_.scratch.size(), 0, kMaxSetups);
    require_count("tensor maps", variant_.tensor_maps.size(), 0, kMaxSetups);
    require_count("globals", variant_.globals.size(), 0, kMaxSetups);
    each("scratch", variant_.scratch, [&](const Scratch& scratch, size_t) {
      check_node(scratch.bytes);
      check_limits(scratch.offset_limits);
    });
    each("tensor_maps", variant_.tensor_maps, [&](const TensorMap& map, size_t) { check_tensor_map(map); });
    each("globals", variant_.globals, [&](const Global& global, size_t) {
      require(global.parameter < kernel_.parameters.size(), "there is no parameter {}", global.parameter);
      require(kernel_.parameters[global.parameter].mode <= Mode::In &&
                  variant_.arguments[global.parameter].layout == Layout::Contiguous,
              "only a scalar or a contiguous `in` tensor can fill it");
    });
  }

  void check_tensor_map(const TensorMap& map) const {
    check_tensor(map.parameter);
    const Argument& tensor = variant_.arguments[map.parameter];
    require_count("axes", map.box.size(), 1, kMaxTensorMapRank);
    require(!tensor.batch && tensor.dims.size() == map.box.size(), "its box and its tensor differ in rank");
    require(size_of(tensor.dtype) <= 8 && tensor.align >= 16,
            "its tensor needs elements of at most 8 bytes, and `align 16`");
    require(map.swizzle == 0 || map.swizzle == 32 || map.swizzle == 64 || map.swizzle == 128, "swizzle {} is unknown",
            map.swizzle);
    for (const NodeId node : map.box) check_node(node);
  }

  void check_code() const {
    require(!variant_.entry.empty() && variant_.entry.find('\0') == std::string::npos, "its entry's name is malformed");
    require(!variant_.images.empty(), "it has no image");
    each("images", variant_.images, [&](uint32_t image, size_t) {
      require(image < manifest_.images.size(), "image {} is past the package's {}", image, manifest_.images.size());
      validate_image(manifest_.images[image]);
    });
    require_count("entry parameters", variant_.entry_parameters.size(), 0, kMaxEntryParameters);
    uint64_t end = 0;
    each("entry_parameters", variant_.entry_parameters, [&](const Span& span, size_t) {
      require(span.offset() >= end, "it begins at byte {}, inside the one before", span.offset());
      end = uint64_t{span.offset()} + span.size();
      require(end <= kMaxEntryBytes, "it ends at byte {}, past {}", end, kMaxEntryBytes);
    });
    each("fields", variant_.fields, [&](const Field& field, size_t) { check_field(field); });
  }

  void check_field(const Field& field) const {
    require(is_scalar(field.dtype), "dtype {} is no scalar's", static_cast<int>(field.dtype));
    require_known("source", field.source, Source::Real);
    const uint64_t end =
        uint64_t{field.offset} + (field.source == Source::TensorMap ? kTensorMapBytes : size_of(field.dtype));
    require(std::ranges::any_of(
                variant_.entry_parameters,
                [&](const Span& span) { return field.offset >= span.offset() && end <= span.offset() + span.size(); }),
            "bytes {} to {} are inside no entry parameter", field.offset, end);
    bool typed = true;
    if (field.source == Source::Address) {
      check_tensor(field.index);
      typed = field.dtype == DType::U64;
    } else if (field.source == Source::Scalar) {
      const DType declared = check_scalar(field.index);
      typed = is_integer(declared) ? is_integer(field.dtype) : declared == field.dtype;
    } else if (field.source == Source::Value || field.source == Source::Real) {
      check_node(field.index);
      typed = field.source == Source::Value || is_float(field.dtype);
    } else if (field.source == Source::Scratch) {
      require(field.index < variant_.scratch.size(), "there is no scratch buffer {}", field.index);
      typed = field.dtype == DType::U64;
    } else if (field.source == Source::TensorMap) {
      require(field.index < variant_.tensor_maps.size(), "there is no tensor map {}", field.index);
    } else {
      typed = is_float(field.dtype) && encode_float(field.literal, field.dtype);
    }
    require(typed, "its source cannot be passed as {}", name_of(field.dtype));
  }

  const Manifest& manifest_;
  const Kernel& kernel_;
  const Variant& variant_;
};

void validate_kernel(const Manifest& manifest, const Kernel& kernel) {
  for (const std::string& feature : features_used(kernel)) {
    require(std::ranges::count(kernel.required_features, feature) > 0, "it uses the feature '{}' without requiring it",
            feature);
  }
  require_count("parameters", kernel.parameters.size(), 0, kMaxParameters);
  require_count("variants", kernel.variants.size(), 1, kMaxVariants);
  each("parameters", kernel.parameters, [&](const Parameter& parameter, size_t) {
    validate_parameter(parameter);
    require(std::ranges::count(kernel.parameters, parameter.name, &Parameter::name) == 1, "two are named {}",
            parameter.name);
  });
  each("variants", kernel.variants,
       [&](const Variant& variant, size_t) { VariantValidator(manifest, kernel, variant).run(); });
  each("tunings", kernel.tunings, [&](const Tuning& tuning, size_t) { validate_tuning(kernel, tuning); });
}

}  // namespace

void validate(const Manifest& manifest) {
  require(is_package_name(manifest.name), "'{}' cannot name a package", manifest.name);
  require(is_version(manifest.version), "'{}' is no semantic version", manifest.version);
  require_count("kernels", manifest.kernels.size(), 1, kMaxKernels);
  std::set<std::string_view> names;
  each("kernels", manifest.kernels, [&](const Kernel& kernel, size_t) {
    require(is_identifier(kernel.name), "'{}' cannot name a kernel", kernel.name);
    require(names.insert(kernel.name).second, "two are named {}", kernel.name);
    if (!missing_features(kernel)) within([&] { return kernel.name; }, [&] { validate_kernel(manifest, kernel); });
  });
  validate_calls(manifest);
}

void check_global(const Global& global, uint64_t bytes) {
  require(bytes >= global.size, "the variable {} has {} bytes in the image, but the manifest says {}", global.symbol,
          bytes, global.size);
}

void check_image(const Image& image, const ptx::Outline& outline) {
  require(name_of(outline.target) == image.target && std::cmp_equal(outline.version, image.version),
          "it is PTX {} for {}, but the manifest says {}", dotted(outline.version), name_of(outline.target),
          describe(image));
}

void check_entry(const Variant& variant, const ptx::Outline& outline) {
  const ptx::Entry* entry = outline.find(variant.entry);
  if (entry == nullptr) fail(Code::kPackage, "the PTX has no entry {}", variant.entry);
  require(entry->parameters.size() == variant.entry_parameters.size(),
          "{} takes {} parameters, but the manifest passes {}", variant.entry, entry->parameters.size(),
          variant.entry_parameters.size());
  for (size_t i = 0; i < entry->parameters.size(); ++i) {
    const ptx::EntryParameter& found = entry->parameters[i];
    const Span& wanted = variant.entry_parameters[i];
    require(found.offset == wanted.offset() && found.size == wanted.size(),
            "{} is {} bytes at offset {}, but the manifest passes {} at offset {}", found.name, found.size,
            found.offset, wanted.size(), wanted.offset());
  }
}

}  // namespace crosswarp
