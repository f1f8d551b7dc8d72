#include "frontends/contract/domain.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Kind = Expression::Kind;

std::string text_of(const std::string& name, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.data)) return *text;
  if (const auto* integer = std::get_if<int64_t>(&value.data)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value.data)) return formatted("{}", *real);
  if (const auto* boolean = std::get_if<bool>(&value.data)) return *boolean ? "1" : "0";
  refuse_type(value, name, R"(a number, or a range such as "0..n")");
}

// A single value may also be one that is not finite.
Expression parse_single(const std::string& text, const Location& where, const std::string& name) {
  if (text != "nan" && text != "inf" && text != "-inf") return parse_expression(Value{text, where}, name);
  return {.kind = Kind::kFloat, .real = std::stod(text), .text = text, .where = where};
}

// The comma before an exception, which is in no call of a function.
size_t find_exception(std::string_view text) {
  int depth = 0;
  const auto found = std::ranges::find_if(text, [&](char c) {
    return (depth += c == '(' ? 1 : c == ')' ? -1 : 0) == 0 && c == ',';
  });
  return found == text.end() ? std::string::npos : found - text.begin();
}

std::optional<long double> literal_of(const Expression& bound) {
  if (bound.kind == Kind::kFloat) return bound.real;
  if (bound.kind == Kind::kInteger) return bound.integer;
  return std::nullopt;
}

void check_bound(const Domain& domain, const Expression& bound, DType dtype) {
  const DType real = dtype == DType::C64 ? DType::F32 : dtype == DType::C128 ? DType::F64 : dtype;
  const bool fits = is_float(real) ? encode_float(static_cast<double>(literal_of(bound).value_or(0)), real).has_value()
                                   : bound.kind != Kind::kFloat;
  if (!fits) refuse(bound.where, "{} is no value of {}, which is {}", bound.text, domain.name, name_of(dtype));
}

}  // namespace

Domain parse_domain(const std::string& name, const Value& value) {
  Domain domain{.name = name, .text = text_of(name, value)};
  const Location where{value.where.file, value.where.line};
  std::string rest = domain.text;
  if (const size_t colon = rest.find(':'); colon != std::string::npos) {
    const std::string word = rest.substr(colon + 1);
    if (word != "sorted" && word != "distinct") {
      refuse(where, "a range may end in `:sorted` or `:distinct`, but this ends in `:{}`", word);
    }
    domain.order = word == "sorted" ? calls::Order::kSorted : calls::Order::kDistinct;
    rest.resize(colon);
  }
  if (const size_t comma = find_exception(rest); comma != std::string::npos) {
    domain.exception =
        parse_single(rest.substr(std::min(rest.find_first_not_of(' ', comma + 1), rest.size())), where, name);
    rest.resize(comma);
  }
  const size_t dots = rest.find("..");
  if (dots == std::string::npos) {
    domain.low = parse_single(rest, where, name);
    return domain;
  }
  domain.low = parse_expression(Value{rest.substr(0, dots), where}, name);
  domain.high = parse_expression(Value{rest.substr(dots + 2), where}, name);
  const auto low = literal_of(domain.low);
  const auto high = literal_of(*domain.high);
  if (low && high && *low >= *high) refuse(where, "{} is empty: a range leaves out its end", domain.text);
  return domain;
}

void check_domain(const Domain& domain, DType dtype, bool is_tensor) {
  check_bound(domain, domain.low, dtype);
  if (domain.high) check_bound(domain, *domain.high, dtype);
  if (domain.exception) {
    check_bound(domain, *domain.exception, dtype);
    if (!is_tensor || !domain.high || domain.order == calls::Order::kSorted)
      refuse(domain.low.where, "only a tensor's range that is not sorted can have an exception, as in 0..n,-100");
  }
  if (domain.order != calls::Order::kAny && !(is_tensor && is_integer(dtype) && domain.high)) {
    refuse(domain.low.where, "only a range for a tensor of integers can be sorted or distinct");
  }
}

}  // namespace crosswarp
