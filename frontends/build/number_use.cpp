#include "frontends/build/number_use.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/scope.h"
#include "frontends/passes/proof/type_uses.h"

namespace crosswarp {
namespace {

using proof::TypeUses;

// The type as which the code uses a value of `dtype`, if it never uses it as `dtype` itself.
std::optional<std::string_view> other_type_used(DType dtype, const TypeUses& uses) {
  if (is_float(dtype) ? uses.floats.contains(dtype) : uses.is_integer) return std::nullopt;
  if (!uses.floats.empty()) return name_of(*uses.floats.begin());
  return uses.is_integer ? std::optional("an integer") : std::nullopt;
}

// Zero has the same bits in every type.
bool is_zero(const Field& field, const Variant& variant) {
  if (field.source == Source::Literal) return to_bits(field.literal) == 0;
  return field.source == Source::Value && variant.program[field.index] == Node(0, 0, 0, 0, Op::Constant);
}

void check_scalar(const Field& field, const Variant& variant, const Trace& trace) {
  const TypeUses uses = type_uses_of_scalar(field, variant, trace.flow, trace.values);
  const std::optional<std::string_view> taken = other_type_used(field.dtype, uses);
  if (!taken || is_zero(field, variant)) return;
  const std::string cure = field.source == Source::Scalar ? formatted("declare it as {}", *taken)
                           : uses.floats.empty()          ? "pass an integer"
                                                          : formatted("write `float({})`", field.text);
  refuse({trace.code.lines.at(uses.line)}, "`{}` is passed as {}, but this uses its bits as {}: {}", field.text,
         is_float(field.dtype) ? name_of(field.dtype) : "an integer", *taken, cure);
}

void check_tensor(const Declaration& tensor, size_t index, DType dtype, const Trace& trace) {
  if (size_of(dtype) == 1) return;  // Bytes may hold anything.
  const TypeUses uses = type_uses_of_tensor(index, dtype, trace.flow, trace.values);
  const DType part = part_of(dtype);
  const std::optional<std::string_view> taken = other_type_used(part, uses);
  // Integers also serve as plain words, each of which holds a float of some other width.
  const auto has_other_width = [&](DType used) { return size_of(used) != size_of(dtype); };
  if (!taken || uses.is_bits || (is_integer(dtype) && std::ranges::any_of(uses.floats, has_other_width))) return;
  refuse({trace.code.lines.at(uses.line)},
         "{} has {} elements, but this uses each as {}: declare that dtype, or u8 for bytes of any kind", tensor.name,
         name_of(dtype), *taken);
}

void check_quotient(Scope& scope, const EntryArgument& argument, const Variant& variant, const Trace* trace) {
  for (const EntryArgument& member : argument.members) check_quotient(scope, member, variant, trace);
  const Expression& value = argument.value;
  const bool may_divide =
      value.kind == Expression::Kind::kApply ||
      (value.kind == Expression::Kind::kName && std::ranges::count(scope.contract().lets, value.name, &Let::name) > 0);
  if (argument.form != EntryArgument::Form::kExpression || !may_divide) return;
  const Number number = scope.lower_number(value);
  if (number.quotient == nullptr) return;
  const std::string& function = scope.contract().entry.function;
  if (number.drops_fraction) refuse_quotient(number, function + " would take a float as well");
  const auto is_made_a_float = [&](const Field& field) {
    return field.source == Source::Value && field.text == argument.text &&
           type_uses_of_scalar(field, variant, trace->flow, trace->values).is_converted;
  };
  if (trace != nullptr && std::ranges::any_of(variant.fields, is_made_a_float)) {
    refuse_quotient(number, function + " uses it as a float");
  }
}

}  // namespace

void check_untyped_bits(const Contract& contract, const Row& row, const Variant& variant, const Trace& trace) {
  in_kernel(variant_name(contract, row), [&] {
    for (const Field& field : variant.fields) {
      if (field.source == Source::Address) {
        check_tensor(contract.signature.parameters[field.index], field.index, variant.arguments[field.index].dtype,
                     trace);
      } else if (field.source != Source::Scratch && field.source != Source::TensorMap) {
        check_scalar(field, variant, trace);
      }
    }
  });
}

void check_quotients(const Contract& contract, const Row& row, const Variant& variant, const Trace* trace) {
  Scope scope(contract, row, std::nullopt);
  in_kernel(variant_name(contract, row), [&] {
    for (const EntryArgument& argument : contract.entry.arguments) check_quotient(scope, argument, variant, trace);
  });
}

}  // namespace crosswarp
