#include "frontends/rust/elements.h"

#include <nlohmann/json.hpp>
#include <set>

#include "abi/base/dtype.h"
#include "frontends/rust/cargo.h"

namespace crosswarp::rust {
namespace {

using nlohmann::json;

constexpr uint64_t kMaxElementBytes = uint64_t{1} << 30;

const json* pointee_in(const json& holder) {
  if (holder.contains("pointee")) return &holder.at("pointee");
  if (!holder.contains("members")) return nullptr;
  for (const json& member : holder.at("members")) {
    if (member.at("type").contains("pointee")) return &member.at("type").at("pointee");
  }
  return nullptr;
}

// Of a primitive, or of one of the crosswarp crate's numbers.
std::optional<DType> number_of(const json& type) {
  const std::string name = type.at("name");
  const std::string crate = type.at("namespace");
  if (!crate.empty() && crate != "crosswarp") return std::nullopt;
  if (name == "usize" || name == "u128") return DType::U64;
  if (name == "isize" || name == "i128") return DType::I64;
  return dtype_named(name);
}

class NumberFinder {
 public:
  NumberFinder(const std::string& what, const Location& where) : what_(what), where_(where) {}

  // Returns how many of its bytes are not padding.
  uint64_t visit(const json& type) {
    const std::string name = type.at("name");
    if (const std::optional<DType> dtype = number_of(type); dtype && dtype != DType::Bool) {
      dtypes.insert(*dtype);
      return type.at("bytes");
    }
    if (type.contains("element")) {
      const uint64_t each = type.at("element").at("bytes");
      const uint64_t filled = visit(type.at("element"));
      return each == 0 ? 0 : type.at("bytes").get<uint64_t>() / each * filled;
    }
    if (name == "()") return 0;
    if (!type.contains("members") || name.starts_with('&') || name.starts_with('*')) {
      refuse(formatted("a tensor's bytes may not make a valid `{}`. Use only numbers, and arrays and structs of them",
                       name));
    }
    return visit_fields(type, name);
  }

  [[noreturn]] void refuse(const std::string& reason) const { fail_at(where_, "{}: {}", what_, reason); }

  std::set<DType> dtypes;

 private:
  uint64_t visit_fields(const json& type, const std::string& name) {
    uint64_t filled = 0;
    uint64_t offset = 0;
    for (const json& field : type.at("members")) {
      if (field.at("public") == false && type.at("namespace").get<std::string>() != kRootCrate) {
        refuse(formatted("the field `{}` of `{}` is private to another crate, so a tensor's bytes may not suit it",
                         field.at("name").get<std::string>(), name));
      }
      filled += visit(field.at("type"));
      if (field.at("type").at("bytes") == 0) continue;
      if (field.at("offset") < offset) {
        refuse(formatted("rustc has reordered the fields of `{}`. Make it a struct with #[repr(C)]", name));
      }
      offset = field.at("offset");
    }
    return filled;
  }

  const std::string& what_;
  const Location& where_;
};

}  // namespace

Elements describe_elements(const json& holder, const json& layout, const std::string& what, const Location& where) {
  NumberFinder finder(what, where);
  const uint64_t bytes = layout.at(0);
  const json* type = pointee_in(holder);
  if (type == nullptr || bytes == 0 || bytes > kMaxElementBytes) {
    finder.refuse(formatted("each element has {} bytes, but must have 1 to {}", bytes, kMaxElementBytes));
  }
  const bool is_padded = finder.visit(*type) != bytes;
  const DType first = finder.dtypes.empty() ? DType::U8 : *finder.dtypes.begin();
  // The crate's device_copy.rs has the same rule.
  const DType dtype = finder.dtypes.size() == 1 && bytes % size_of(first) == 0 ? first : DType::U8;
  return {dtype, static_cast<uint32_t>(bytes / size_of(dtype)), layout.at(1), is_padded};
}

}  // namespace crosswarp::rust
