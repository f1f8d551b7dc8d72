#include "frontends/contract/signature.h"

#include <algorithm>
#include <array>
#include <bit>

#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// `in`, `out` and the rest are keywords only if a type follows, so that they may also name a type.
std::optional<Mode> accept_mode(Scanner& scanner) {
  if (scanner.peek(1).kind != Scanner::Kind::kName) return std::nullopt;
  for (const Mode mode : {Mode::In, Mode::Out, Mode::InOut, Mode::Atomic}) {
    if (scanner.accept(name_of(mode))) return mode;
  }
  if (scanner.peek(2).text == "[") scanner.refuse_expecting("`in`, `out`, `inout` or `atomic`");
  return std::nullopt;
}

void read_dims(Scanner& scanner, Declaration& tensor) {
  scanner.read_list("]", [&] {
    const Location where = scanner.where();
    if (scanner.accept("...")) {
      if (tensor.batch || !tensor.dims.empty()) refuse(where, "`...` must be the first of {}'s dims", tensor.name);
      tensor.batch = true;
    } else {
      if (tensor.dims.size() == kMaxRank) refuse(where, "{} has more than {} dims", tensor.name, kMaxRank);
      tensor.dims.push_back(parse_expression(scanner));
    }
  });
}

uint32_t read_alignment(Scanner& scanner, const Declaration& tensor) {
  const Location where = scanner.where();
  const int64_t bytes = scanner.expect_integer();
  if (!std::has_single_bit(static_cast<uint64_t>(bytes)) || static_cast<uint64_t>(bytes) > kMaxAlignment) {
    refuse(where, "{} has alignment {}, but it must be a power of two up to {}", tensor.name, bytes, kMaxAlignment);
  }
  return static_cast<uint32_t>(bytes);
}

void read_attributes(Scanner& scanner, Declaration& tensor) {
  std::vector<std::string_view> seen;
  while (scanner.peek().kind == Scanner::Kind::kName && scanner.peek(1).text != ":") {
    const Location where = scanner.where();
    const std::string_view word = scanner.take();
    if (std::ranges::count(seen, word) > 0) refuse(where, "{} has `{}` twice", tensor.name, word);
    seen.push_back(word);
    if (word == "strided" || word == "rows") {
      if (tensor.layout != Layout::Contiguous) refuse(where, "{} cannot be both `strided` and `rows`", tensor.name);
      tensor.layout = word == "rows" ? Layout::Rows : Layout::Strided;
    } else if (word == "align") {
      tensor.align = read_alignment(scanner, tensor);
    } else if (word == "index32") {
      tensor.index32 = true;
    } else if (word == "index64") {
      tensor.index64 = true;
    } else if (word == "zeroed") {
      tensor.zeroed = true;
    } else {
      refuse(where,
             "{} has the unknown attribute `{}`; the attributes are strided, rows, align, zeroed, index32 and index64",
             tensor.name, word);
    }
  }
  if (tensor.index32 && tensor.index64) refuse(tensor.where, "{} cannot be both `index32` and `index64`", tensor.name);
  if (tensor.zeroed && (tensor.mode != Mode::Out || tensor.layout != Layout::Contiguous)) {
    refuse(tensor.where, "{} is `zeroed`, so it must be a contiguous `out` tensor", tensor.name);
  }
}

void read_default(Scanner& scanner, Declaration& parameter) {
  const Location where = scanner.where();
  if (is_tensor(parameter)) {
    if (!scanner.accept("None")) refuse(where, "{} is a tensor, so its default can only be None", parameter.name);
    if (!parameter.optional) refuse(where, "{} defaults to None, so it needs `?` after its dims", parameter.name);
    parameter.default_kind = Default::None;
  } else if (const auto boolean = boolean_named(scanner.peek().text)) {
    scanner.take();
    parameter.default_kind = Default::Bool;
    parameter.default_int = *boolean ? 1 : 0;
  } else if (const auto number = scanner.expect_number(); std::holds_alternative<int64_t>(number)) {
    parameter.default_kind = Default::Int;
    parameter.default_int = std::get<int64_t>(number);
  } else {
    parameter.default_kind = Default::Float;
    parameter.default_float = std::get<double>(number);
  }
}

// A tensor without a mode has `usual`.
Declaration read_parameter(Scanner& scanner, Mode usual) {
  Declaration parameter;
  parameter.where = scanner.where();
  parameter.name = scanner.expect_name("a parameter's name");
  if (!is_parameter_name(parameter.name)) {
    refuse(parameter.where, "`{}` cannot name a parameter{}", parameter.name,
           is_identifier(parameter.name) ? ": it is reserved" : "");
  }
  scanner.expect(":");
  const std::optional<Mode> mode = accept_mode(scanner);
  parameter.type_where = scanner.where();
  parameter.type = scanner.expect_name("a dtype");
  if (scanner.accept("[")) {
    parameter.mode = mode.value_or(usual);
    read_dims(scanner, parameter);
    parameter.optional = scanner.accept("?");
    read_attributes(scanner, parameter);
  } else if (mode) {
    refuse(scanner.where(), "{} is `{}`, so it needs dims; `[]` is rank 0", parameter.name, name_of(*mode));
  }
  if (scanner.accept("=")) read_default(scanner, parameter);
  return parameter;
}

void read_parameters(Scanner& scanner, Signature& signature) {
  scanner.expect("(");
  scanner.read_list(")", [&] {
    Declaration parameter = read_parameter(scanner, Mode::In);
    if (signature.index_of(parameter.name)) refuse(parameter.where, "two parameters are named {}", parameter.name);
    if (signature.parameters.size() == kMaxParameters) {
      refuse(parameter.where, "it has more than {} parameters", kMaxParameters);
    }
    signature.parameters.push_back(std::move(parameter));
  });
  scanner.expect_end();
}

}  // namespace

std::optional<uint16_t> Signature::index_of(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Declaration::name);
  if (found == parameters.end()) return std::nullopt;
  return static_cast<uint16_t>(found - parameters.begin());
}

Signature parse_signature(const Value& value) {
  Scanner scanner(value, "`signature`");
  Signature signature{.where = scanner.where()};
  signature.name = scanner.expect_name("the kernel's name");
  if (!is_identifier(signature.name))
    refuse(signature.where, "`{}` cannot name a kernel, which has at most {} ASCII characters", signature.name,
           kMaxNameLength);
  in_kernel(signature.name, [&] { read_parameters(scanner, signature); });
  signature.text = scanner.text_since(0);
  return signature;
}

Declaration parse_temporary(const Value& value) {
  Scanner scanner(value, "a temporary");
  Declaration tensor = read_parameter(scanner, Mode::Out);
  scanner.expect_end();
  if (tensor.mode != Mode::Out || tensor.optional || tensor.layout != Layout::Contiguous || tensor.index32 ||
      tensor.index64) {
    refuse(tensor.where, "{} is a temporary, so it has a dtype and dims, and may only be `zeroed` or have an `align`",
           tensor.name);
  }
  return tensor;
}

std::string_view name_of(Mode mode) {
  constexpr std::array kNames{"scalar", "in", "out", "inout", "atomic"};
  return kNames.at(static_cast<size_t>(mode));
}

std::optional<bool> boolean_named(std::string_view name) {
  if (name == "true" || name == "True") return true;
  if (name == "false" || name == "False") return false;
  return std::nullopt;
}

}  // namespace crosswarp
