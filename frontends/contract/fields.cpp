#include "frontends/contract/fields.h"
#include "abi/base/limits.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Role = Word::Role;

Field value_field(DType dtype, const Expr& value) {
  return {.dtype = dtype, .source = Source::Value, .index = value.node, .text = value.text};
}

Field add_scratch(Variant& variant, Scratch scratch, const std::string& text) {
  const auto index = static_cast<uint16_t>(variant.scratch.size());
  variant.scratch.push_back(std::move(scratch));
  return {.dtype = DType::U64, .source = Source::Scratch, .index = index, .text = text};
}

void add_field(Field field, const Word& word, const ptx::Entry& entry, Variant& variant) {
  field.offset = entry.parameters[word.parameter].offset + word.offset;
  variant.fields.push_back(std::move(field));
}

size_t bytes_of(const SourceParameter& parameter, const Word& word) {
  if (parameter.bytes != 0) return parameter.bytes;
  return word.role == Role::kTensorMap ? kTensorMapBytes : size_of(word.dtype);
}

bool is_implied_map(const SourceParameter& parameter) {
  return parameter.kind == SourceParameter::Kind::kHidden && parameter.words.at(0).role == Role::kTensorMap;
}

// Makes the fields of one Match: one for each word of its parameter.
class FieldMaker {
 public:
  FieldMaker(Scope& scope, const Match& match, Variant& variant)
      : scope_(scope), match_(match), parameter_(match.parameter), passed_(*match.passed), variant_(variant) {}

  // Nothing for a word that stays zero.
  std::optional<Field> make(const Word& word) {
    if (word.role == Role::kZero || passed_.kind == Passed::Kind::kNull) return std::nullopt;
    if (passed_.kind == Passed::Kind::kScratch) {
      const EntryArgument& written = *match_.argument;
      return add_scratch(variant_,
                         {.bytes = scope_.lower(written.value), .zeroed = written.zeroed, .index64 = written.index64},
                         passed_.text);
    }
    return has_tensor() ? tensor_field(word) : scalar_field(word);
  }

  // Raises the tensor's required alignment to what the parameter's type or a tensor map needs.
  void imply_alignment() {
    if (!has_tensor()) return;
    const uint32_t needed = passed_.kind == Passed::Kind::kTensorMap ? kTensorMapDataAlignment : parameter_.alignment;
    uint32_t& align = variant_.arguments[index()].align;
    if (needed > info(passed_.dtype).alignment) align = std::max(align, needed);
  }

  // The condition that a tensor passed as float4* or the like holds a whole number of vectors.
  std::optional<Expr> whole_vectors() {
    if (passed_.kind != Passed::Kind::kTensor || lanes() == 1) return std::nullopt;
    const bool by_row = passed_.layout == Layout::Rows && passed_.rank > 0;
    const Expr count = by_row ? scope_.term(Op::Shape, index(), passed_.batch ? -1 : passed_.rank - 1)
                              : scope_.term(Op::Size, index());
    const Expr remainder = combined(count, Op::Modulo, "%", lanes());
    return combined(remainder, Op::Equal, "==", 0);
  }

  // Conditions that no stride is negative, for code that assumes so.
  std::vector<Expr> forward_strides() {
    std::vector<Expr> conditions;
    if (!parameter_.forwards || passed_.layout == Layout::Contiguous) return conditions;
    const NodeId zero = scope_.program().constant(0);
    for (int axis = 0; axis < passed_.rank - (passed_.layout == Layout::Rows ? 1 : 0); ++axis) {
      const Expr stride = scope_.term(Op::Stride, index(), axis);
      conditions.push_back(
          {.node = scope_.program().step(Op::LessEqual, zero, stride.node), .text = stride.text + " >= 0"});
    }
    return conditions;
  }

 private:
  bool has_tensor() const { return passed_.kind == Passed::Kind::kTensor || passed_.kind == Passed::Kind::kTensorMap; }
  uint16_t index() const { return scope_.parameter(match_.argument->value).value(); }
  int64_t lanes() const { return parameter_.dtype == passed_.dtype ? parameter_.lanes : 1; }

  Expr combined(const Expr& left, Op op, std::string_view symbol, int64_t right) {
    Program& program = scope_.program();
    return {.node = program.step(op, left.node, program.constant(right)),
            .text = formatted("{} {} {}", left.text, symbol, right)};
  }

  Field tensor_field(const Word& word) {
    const auto item = static_cast<int64_t>(size_of(passed_.dtype));
    switch (word.role) {
      case Role::kSize: {
        const Expr size = scope_.term(Op::Size, index());
        return value_field(word.dtype, lanes() == 1 ? size : combined(size, Op::Divide, "/", lanes()));
      }
      case Role::kTensorMap: return tensor_map_field();
      case Role::kShape: return value_field(word.dtype, axis_term(Op::Shape, word));
      case Role::kStride: return value_field(word.dtype, axis_term(Op::Stride, word));
      case Role::kStrideBytes:
        return value_field(word.dtype, combined(axis_term(Op::Stride, word), Op::Multiply, "*", item));
      case Role::kItemSize:
        return value_field(word.dtype, {.node = scope_.program().constant(item),
                                        .text = formatted("sizeof({})", name_of(passed_.dtype))});
      default: return {.dtype = DType::U64, .source = Source::Address, .index = index(), .text = passed_.text};
    }
  }

  Field tensor_map_field() {
    constexpr int64_t kMaxBox = 256;
    TensorMap map{.parameter = index(), .swizzle = parameter_.swizzle.value_or(passed_.swizzle.value_or(0))};
    for (size_t axis = 0; axis < match_.argument->box.size(); ++axis) {
      const Expression& written = match_.argument->box[axis];
      map.box.push_back(parameter_.box.empty() ? scope_.lower(written)
                                               : scope_.program().constant(parameter_.box.at(axis)));
      if (const int64_t size = scope_.program().value_of(map.box.back()).value_or(1); size < 1 || size > kMaxBox) {
        refuse(written.where, "a size in `box` is {}, but it must be 1 to {}", size, kMaxBox);
      }
    }
    const auto number = static_cast<uint16_t>(variant_.tensor_maps.size());
    variant_.tensor_maps.push_back(std::move(map));
    return {.dtype = DType::U8, .source = Source::TensorMap, .index = number, .text = passed_.text};
  }

  // A size or stride for a parameter that sees every tensor as a matrix: see SourceParameter::matrix.
  Expr matrix_term(Op op, int axis) {
    Expr one{.node = scope_.program().constant(1), .text = "1"};
    if (axis >= passed_.rank + (passed_.batch ? 1 : 0)) return one;
    if (op == Op::Shape) return scope_.extent(index(), axis);
    if (!passed_.batch) return scope_.term(op, index(), axis);
    if (axis == 0) return matrix_term(Op::Shape, 1);
    return one;
  }

  Expr axis_term(Op op, const Word& word) {
    if (parameter_.matrix) return matrix_term(op, word.axis);
    if (word.axis >= passed_.rank) {
      refuse(passed_.where, "{} has rank {}, but {} has an axis {}", passed_.text, passed_.rank, match_.name,
             word.axis);
    }
    return scope_.term(op, index(), word.axis);
  }

  // A scalar of the signature is passed through, an expression is computed at launch, and a constant is checked now.
  Field scalar_field(const Word& word) {
    // A compiler may carry a narrow integer in a wider word.
    std::optional<DType> dtype = parameter_.dtype;
    if (dtype && size_of(*dtype) != size_of(word.dtype)) dtype = word.dtype;
    const size_t size = size_of(word.dtype);
    if (passed_.kind == Passed::Kind::kScalar) {
      return {.dtype = dtype.value_or(passed_.dtype), .source = Source::Scalar, .index = index(), .text = passed_.text};
    }
    if (dtype && is_float(*dtype)) check_quotient();
    if (passed_.kind == Passed::Kind::kInteger) {
      // If the source gives no type, allow only the signed range, which means the same whether the code
      // is signed or not.
      return value_field(dtype.value_or(integer_of_size(size, true)),
                         {.node = scope_.lower(match_.argument->value), .text = passed_.text});
    }
    if (passed_.kind == Passed::Kind::kReal) {
      return {.dtype = float_dtype(dtype, size),
              .source = Source::Real,
              .index = scope_.lower_number(match_.argument->value).node,
              .text = passed_.text};
    }
    if (const auto* real = std::get_if<double>(&passed_.constant)) return float_field(*real, float_dtype(dtype, size));
    const int64_t integer = constant_integer();
    if (dtype && is_float(*dtype)) return float_field(static_cast<double>(integer), *dtype);
    return integer_field(integer, dtype.value_or(integer_of_size(size, integer < 0)));
  }

  // Refuses an integer division that feeds a float parameter, such as `1 / n`, which would silently truncate.
  void check_quotient() {
    if (passed_.kind == Passed::Kind::kConstant && !std::holds_alternative<int64_t>(passed_.constant)) return;
    const Number number = scope_.lower_number(match_.argument->value);
    if (number.quotient != nullptr) refuse_quotient(number, match_.name + " takes a float");
  }

  DType float_dtype(std::optional<DType> declared, size_t size) const {
    if (declared && !is_float(*declared)) {
      refuse(passed_.where, "`{}` is a float, but {} is {}", passed_.text, match_.name, name_of(*declared));
    }
    if (!declared && size < sizeof(float)) {
      refuse(passed_.where, "{} has {} bits and no type, so it cannot take the float `{}`: pass a scalar", match_.name,
             8 * size, passed_.text);
    }
    return declared.value_or(size == sizeof(float) ? DType::F32 : DType::F64);
  }

  int64_t constant_integer() const {
    if (const auto* integer = std::get_if<int64_t>(&passed_.constant)) return *integer;
    if (const auto* boolean = std::get_if<bool>(&passed_.constant)) return *boolean ? 1 : 0;
    refuse(passed_.where, "`{}` is no number, but {} takes one", passed_.text, match_.name);
  }

  Field integer_field(int64_t value, DType dtype) {
    if (const IntegerRange range = range_of(dtype); !range.holds(value)) {
      refuse(passed_.where, "`{}` is {}, but {} holds {} to {}", passed_.text, value, match_.name, range.min,
             range.max);
    }
    return value_field(dtype, {.node = scope_.program().constant(value), .text = passed_.text});
  }

  Field float_field(double value, DType dtype) const {
    if (!encode_float(value, dtype)) {
      refuse(passed_.where, "`{}` is too large for {}, which is {}", passed_.text, match_.name, name_of(dtype));
    }
    return {.dtype = dtype, .source = Source::Literal, .literal = value, .text = passed_.text};
  }

  Scope& scope_;
  const Match& match_;
  const SourceParameter& parameter_;
  const Passed& passed_;
  Variant& variant_;
};

}  // namespace

void check_tiling(const std::vector<SourceParameter>& parameters, const ptx::Entry& entry, const Location& where) {
  std::vector<std::vector<std::pair<size_t, size_t>>> words(entry.parameters.size());
  for (const SourceParameter& parameter : parameters) {
    for (const Word& word : parameter.words) {
      if (word.parameter >= words.size()) {
        refuse(where, "the source's parameter {} lies past the {} that {} has in the PTX", parameter.name, words.size(),
               entry.name);
      }
      words[word.parameter].emplace_back(word.offset, bytes_of(parameter, word));
    }
  }
  for (size_t i = 0; i < words.size(); ++i) {
    std::ranges::sort(words[i]);
    size_t end = 0;
    bool adjoining = true;
    for (const auto& [offset, size] : words[i]) {
      adjoining = adjoining && offset == end;
      end += size;
    }
    const ptx::EntryParameter& wanted = entry.parameters[i];
    if (!adjoining || end != wanted.size) {
      refuse(where, "{} is {} bytes in the PTX, but the source's parameters give it {}{}", wanted.name, wanted.size,
             end, adjoining ? "" : ", out of place");
    }
  }
}

void add_fields(Scope& scope, const Match& match, const ptx::Entry& entry, Variant& variant) {
  FieldMaker maker(scope, match, variant);
  for (const Word& word : match.parameter.words) {
    if (std::optional<Field> field = maker.make(word)) add_field(std::move(*field), word, entry, variant);
  }
  maker.imply_alignment();
  std::vector<Expr> conditions = maker.forward_strides();
  if (const std::optional<Expr> whole = maker.whole_vectors()) conditions.push_back(*whole);
  for (const Expr& condition : conditions) {
    if (std::ranges::count(variant.conditions, condition.node, &Expr::node) == 0)
      variant.conditions.push_back(condition);
  }
}

std::optional<Variant> without_implied_maps(const Contract& contract, const CompiledEntry& compiled, Variant variant) {
  const auto first = std::ranges::find_if(compiled.parameters, is_implied_map);
  if (first == compiled.parameters.end()) return std::nullopt;
  const uint32_t offset = variant.entry_parameters.at(first->words[0].parameter).offset();
  std::erase_if(variant.fields, [&](const Field& field) { return field.offset >= offset; });
  for (auto left = std::ranges::count_if(compiled.parameters, is_implied_map); left > 0; --left) {
    const uint16_t tensor = variant.tensor_maps.back().parameter;
    variant.tensor_maps.pop_back();
    if (std::ranges::count(variant.tensor_maps, tensor, &TensorMap::parameter) == 0)
      variant.arguments[tensor].align = contract.signature.parameters[tensor].align;
  }
  return variant;
}

void add_hidden_field(Scope& scope, const SourceParameter& hidden, const ptx::Entry& entry, Variant& variant) {
  if (is_implied_map(hidden)) {
    TensorMap map{.parameter = scope.contract().signature.index_of(hidden.name).value(),
                  .swizzle = hidden.swizzle.value()};
    for (const int64_t size : hidden.box) map.box.push_back(scope.program().constant(size));
    uint32_t& align = variant.arguments[map.parameter].align;
    align = std::max<uint32_t>(align, kTensorMapDataAlignment);
    const auto number = static_cast<uint16_t>(variant.tensor_maps.size());
    variant.tensor_maps.push_back(std::move(map));
    add_field({.dtype = DType::U8, .source = Source::TensorMap, .index = number, .text = hidden.name}, hidden.words[0],
              entry, variant);
  }
  if (!hidden.computed.empty()) {
    const Word& word = hidden.words.at(0);
    const Expression value = parse_expression(Value{hidden.computed, scope.contract().entry.where}, "an argument");
    const Number number = scope.lower_number(value);
    Field field = value_field(word.dtype, {.node = number.node, .text = hidden.computed});
    if (number.is_float) field.source = Source::Real;
    add_field(std::move(field), word, entry, variant);
  }
  if (hidden.scratch_per_block == 0) return;
  NodeId bytes = scope.program().constant(hidden.scratch_per_block);
  for (size_t axis = 0; axis < 3; ++axis) bytes = scope.program().step(Op::Multiply, bytes, scope.grid(axis));
  add_field(add_scratch(variant, {.bytes = bytes, .index64 = true}, "the compiler's scratch"), hidden.words.at(0),
            entry, variant);
}

}  // namespace crosswarp
