#include "cli/json.h"

#include <flatbuffers/minireflect.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "abi/base/dtype.h"
#include "abi/contract/features.h"
#include "frontends/contract/signature.h"
#include "frontends/support/cpp_spelling.h"
#include "registry/digest.h"

namespace crosswarp::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string printed(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

template <class Items, class Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json summarise_hint(const Hint& hint) { return {{"key", hint.key}, {"value", hint.value}}; }

Json summarise_parameter(const Parameter& parameter) {
  Json json{{"name", parameter.name}, {"mode", name_of(parameter.mode)}, {"optional", parameter.optional}};
  if (parameter.default_kind == Default::None) json["default"] = nullptr;
  if (parameter.default_kind == Default::Bool) json["default"] = parameter.default_int != 0;
  if (parameter.default_kind == Default::Int) json["default"] = parameter.default_int;
  if (parameter.default_kind == Default::Float) json["default"] = parameter.default_float;
  return json;
}

Json summarise_variant(const Kernel& kernel, const Variant& variant) {
  Json json{{"signature", variant.signature},
            {"label", variant.label},
            {"conditions", list_of(variant.conditions, [](const Expr& condition) { return condition.text; })},
            {"extras", describe_extras(kernel, variant)},
            {"hints", list_of(variant.hints, summarise_hint)},
            {"entry", variant.entry},
            {"images", variant.images}};
  if (is_operator(variant)) json["steps"] = describe_steps(variant);
  return json;
}

Json summarise_tuning(const Tuning& tuning) {
  const auto summarise = [](const Timing& it) -> Json {
    return {{"sizes", it.sizes}, {"ranking", it.ranking}, {"microseconds", it.microseconds}};
  };
  return {{"gpu", tuning.gpu}, {"names", tuning.names}, {"timings", list_of(tuning.timings, summarise)}};
}

Json summarise_kernel(const Kernel& kernel) {
  Json json{{"name", kernel.name},
            {"required_features", kernel.required_features},
            {"hints", list_of(kernel.hints, summarise_hint)}};
  if (kernel.is_private) json["private"] = true;
  if (!kernel.backward.empty()) json["backward"] = kernel.backward;
  // The rest has not been validated, and may mean something else.
  if (missing_features(kernel)) return json;
  if (!kernel.tunings.empty()) json["tunings"] = list_of(kernel.tunings, summarise_tuning);
  json["parameters"] = list_of(kernel.parameters, summarise_parameter);
  json["variants"] =
      list_of(kernel.variants, [&](const Variant& variant) { return summarise_variant(kernel, variant); });
  return json;
}

Json summarise_image(const Image& image) {
  const bool known = image.kind <= ImageKind::Cubin;
  return {{"kind", !known                         ? "unknown"
                   : image.kind == ImageKind::Ptx ? "ptx"
                                                  : "cubin"},
          {"target", image.target},
          {"version", image.version},
          {"size", unpacked_size(image)},
          {"digest", formatted("{}{}", kDigestPrefix, hex(image.digest))}};
}

// FlatBuffers' own printer rounds floats to 12 places and can write text that is not JSON.
class JsonBuilder final : public flatbuffers::IterationVisitor {
 public:
  const Json& result() const { return root_; }

  void StartSequence() override { open(Json::object()); }
  void EndSequence() override { open_.pop_back(); }
  void StartVector() override { open(Json::array()); }
  void EndVector() override { open_.pop_back(); }

  void Field(size_t, size_t, flatbuffers::ElementaryType type, bool is_vector, const flatbuffers::TypeTable*,
             const char* name, const uint8_t*) override {
    // An empty list or string is not stored, and so is never visited.
    next_ = &(*open_.back())[name];
    if (type == flatbuffers::ET_STRING) *next_ = "";
    if (is_vector) *next_ = Json::array();
  }

  void Element(size_t, flatbuffers::ElementaryType, const flatbuffers::TypeTable*, const uint8_t*) override {
    next_ = &open_.back()->emplace_back();
  }

  void Bool(bool value) override { *next_ = value; }
  void UChar(uint8_t value, const char* name) override { *next_ = name != nullptr ? Json(name) : Json(value); }
  void Int(int32_t value, const char*) override { *next_ = value; }
  void UShort(uint16_t value, const char*) override { *next_ = value; }
  void UInt(uint32_t value, const char*) override { *next_ = value; }
  void Long(int64_t value) override { *next_ = value; }
  void ULong(uint64_t value) override { *next_ = value; }
  void Float(float value) override { *next_ = value; }
  void Double(double value) override { *next_ = value; }
  void String(const flatbuffers::String* value) override { *next_ = value->str(); }

 private:
  void open(Json container) {
    *next_ = std::move(container);
    open_.push_back(next_);
  }

  Json root_;
  Json* next_ = &root_;
  std::vector<Json*> open_;
};

// "?" where only a launch can tell.
std::string describe_node(const Variant& variant, NodeId id) {
  const Node& node = variant.program[id];
  if (node.op() == Op::Constant) return std::to_string(node.value());
  const auto name = std::ranges::find(variant.names, id, &Name::node);
  return name == variant.names.end() ? "?" : name->name;
}

}  // namespace

std::vector<std::string> describe_extras(const Kernel& kernel, const Variant& variant) {
  const auto show = [&](NodeId node) { return describe_node(variant, node); };
  std::vector<std::string> extras;
  for (size_t i = 0; i < variant.arguments.size(); ++i) {
    if (variant.arguments[i].zeroed) extras.push_back("zeroes " + kernel.parameters[i].name);
    if (const std::vector<NodeId>& tile = variant.arguments[i].tile; !tile.empty()) {
      extras.push_back(
          formatted("partitions {} into tiles of [{}]", kernel.parameters[i].name, joined(tile, ", ", show)));
    }
  }
  for (const Global& global : variant.globals) {
    extras.push_back(formatted("fills {} ({} bytes) from {}", demangled(global.symbol), global.size,
                               kernel.parameters[global.parameter].name));
  }
  for (const Scratch& scratch : variant.scratch) {
    const std::string bytes = show(scratch.bytes);
    extras.push_back(formatted("{}scratch{}", scratch.zeroed ? "zeroed " : "",
                               bytes == "?" ? ", sized at launch" : formatted(" of {} bytes", bytes)));
  }
  for (const TensorMap& map : variant.tensor_maps) {
    extras.push_back(formatted("tensor map of {}, box [{}], swizzle {}", kernel.parameters[map.parameter].name,
                               joined(map.box, ", ", show), map.swizzle));
  }
  if (!variant.cluster.empty()) extras.push_back(formatted("cluster [{}]", joined(variant.cluster, ", ", show)));
  if (variant.cooperative) extras.emplace_back("cooperative");
  for (const Temporary& type : variant.temporaries) {
    const std::string dims = joined(type.dims, ", ", [](const Expr& dim) { return dim.text; });
    extras.push_back(formatted("temporary {}: {}[{}{}]{}", type.name, name_of(type.dtype),
                               !type.batch    ? ""
                               : dims.empty() ? "..."
                                              : "..., ",
                               dims, type.zeroed ? " zeroed" : ""));
  }
  return extras;
}

std::vector<std::string> describe_steps(const Variant& variant) {
  std::vector<std::string> lines;
  std::vector<size_t> ends;
  size_t calls = 0;
  for (const OperatorStep& step : variant.steps) {
    std::erase(ends, lines.size());
    const std::string head = step.kind == StepKind::Call ? formatted("step {}:", ++calls)
                             : step.kind == StepKind::If ? "if"
                                                         : "for";
    lines.push_back(formatted("{}{} {}", std::string(2 * ends.size(), ' '), head, step.text));
    ends.push_back(lines.size() + step.body);
  }
  return lines;
}

std::string describe_sizes(const Tuning& tuning, const Timing& timing) {
  std::vector<std::string> sizes(timing.sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = formatted("{}={}", tuning.names[i], timing.sizes[i]);
  return joined(sizes, " ");
}

std::string summary_json(const Package& package) {
  const Manifest& manifest = package.manifest();
  return printed({{"name", manifest.name},
                  {"version", manifest.version},
                  {"digest", package.digest()},
                  {"hints", list_of(manifest.hints, summarise_hint)},
                  {"kernels", list_of(manifest.kernels, summarise_kernel)},
                  {"images", list_of(manifest.images, summarise_image)}});
}

std::string manifest_json(const Manifest& manifest) {
  flatbuffers::FlatBufferBuilder buffer;
  buffer.ForceDefaults(true);
  fb::FinishManifestBuffer(buffer, fb::Manifest::Pack(buffer, &manifest));
  JsonBuilder builder;
  flatbuffers::IterateFlatBuffer(buffer.GetBufferPointer(), fb::ManifestTypeTable(), &builder);
  Json json = builder.result();
  for (size_t i = 0; i < manifest.images.size(); ++i)
    json["images"][i]["digest"]["sha256"] = hex(manifest.images[i].digest);
  return printed(json);
}

}  // namespace crosswarp::cli
