#include "frontends/rust/structs.h"

#include <nlohmann/json.hpp>

#include "abi/base/dtype.h"
#include "frontends/rust/cargo.h"

namespace crosswarp::rust {
namespace {

using Kind = SourceParameter::Kind;
using nlohmann::json;

constexpr uint64_t kMaxBytes = 4096;  // Of all of an entry's parameters, before ISA 8.1.

// Of a primitive, or of the path of one of the crosswarp crate's numbers.
std::optional<DType> scalar_named(std::string_view name) {
  if (name == "usize") return DType::U64;
  if (name == "isize") return DType::I64;
  if (name.starts_with("crosswarp::")) name.remove_prefix(name.rfind(':') + 1);
  const std::optional<DType> dtype = dtype_named(name);
  return dtype && is_scalar(*dtype) ? dtype : std::nullopt;
}

class Describer {
 public:
  Describer(const json& whole, size_t word, const Location& where) : whole_(whole), word_(word), where_(where) {}

  std::optional<SourceParameter> describe(const json& type, uint32_t offset) const {
    if (type.at("bytes") > kMaxBytes) refuse(formatted("it has more than {} bytes", kMaxBytes));
    SourceParameter value{.spelling = spelling_of(type), .words = {{.parameter = word_, .offset = offset}}};
    const std::string crate = type.at("namespace");
    if (const auto dtype = scalar_named(value.spelling); dtype && (crate.empty() || crate == "crosswarp")) {
      value.dtype = value.words[0].dtype = *dtype;
      return value;
    }
    if (value.spelling.starts_with('*')) return pointer(std::move(value));
    if (type.contains("element")) {
      value.is_array = true;
      add_elements(type, value);
    } else if (type.contains("members") && !value.spelling.starts_with('&')) {
      add_members(type, value);
    } else if (value.spelling != "()") {
      refuse(formatted("`{}` is no number, pointer, struct, tuple or array", value.spelling));
    }
    value.kind = Kind::kStruct;
    value.bytes = type.at("bytes");
    return value.bytes == 0 ? std::nullopt : std::optional(std::move(value));
  }

 private:
  static std::string spelling_of(const json& type) {
    return type.contains("element") ? formatted("[{}; _]", spelling_of(type.at("element")))
                                    : type.at("name").get<std::string>();
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail_at(where_, "a kernel cannot take `{}`: {}", spelling_of(whole_), reason);
  }

  SourceParameter pointer(SourceParameter value) const {
    value.dtype = scalar_named(std::string_view(value.spelling).substr(value.spelling.find(' ') + 1));
    if (!value.dtype) refuse(formatted("`{}` does not point to numbers", value.spelling));
    value.kind = Kind::kTensor;
    value.words[0].role = Word::Role::kAddress;
    value.writable = value.spelling.starts_with("*mut");
    value.alignment = info(*value.dtype).alignment;
    return value;
  }

  void add_elements(const json& array, SourceParameter& value) const {
    const json& element = array.at("element");
    if (!describe(element, 0)) return;
    for (uint32_t at = 0; at < array.at("bytes"); at += element.at("bytes").get<uint32_t>()) {
      value.members.push_back(describe(element, value.words[0].offset + at).value());
    }
  }

  void add_members(const json& type, SourceParameter& value) const {
    for (const json& member : type.at("members")) {
      const std::string name = member.at("name");
      // A private field may carry an invariant that arbitrary bytes would break.
      if (member.at("public") == false && type.at("namespace").get<std::string>() != kRootCrate) {
        refuse(formatted("the field `{}` of `{}` is private to another crate", name, value.spelling));
      }
      auto field = describe(member.at("type"), value.words[0].offset + member.at("offset").get<uint32_t>());
      if (!field) continue;
      if (!name.starts_with("__")) field->name = name;  // As a tuple's fields are called.
      value.members.push_back(std::move(*field));
    }
  }

  const json& whole_;
  size_t word_;
  const Location& where_;
};

}  // namespace

std::optional<SourceParameter> describe_value(const json& type, size_t word, const Location& where) {
  return Describer(type, word, where).describe(type, 0);
}

}  // namespace crosswarp::rust
