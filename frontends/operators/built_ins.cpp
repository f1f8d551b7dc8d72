#include "frontends/operators/built_ins.h"

#include <algorithm>
#include <map>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/refusal.h"
#include "frontends/operators/built_in_ptx.h"

namespace crosswarp {
namespace {

using Builtin = BuiltIn::Kind;

std::string stem_of(const BuiltIn& step) {
  const std::string by =
      step.kind != Builtin::kScale ? "" : formatted("_by_{}{}", name_of(step.by), step.by_is_tensor ? "_tensor" : "");
  return formatted("__{}_{}_{}{}", kBuiltInNames.at(static_cast<size_t>(step.kind)), name_of(step.x), name_of(step.y),
                   by);
}

std::string sizes(size_t rank, std::optional<size_t> summed = std::nullopt) {
  std::vector<std::string> names(rank);
  for (size_t axis = 0; axis < rank; ++axis) names[axis] = formatted("n{}", axis);
  if (summed) names.insert(names.begin() + static_cast<ptrdiff_t>(*summed), "k");
  return joined(names);
}

// What an entry takes for y's axes. x has one more at `summed`.
std::string axes_of(const BuiltIn& step, size_t rank, size_t room, size_t summed = SIZE_MAX) {
  std::string text;
  for (size_t axis = 0; axis < room; ++axis) {
    const std::string x =
        step.kind == Builtin::kFill ? "0" : formatted("x.stride[{}]", axis + (axis >= summed ? 1 : 0));
    text += axis < rank ? formatted(", n{0}, {1}, y.stride[{0}]", axis, x) : ", 1, 0, 0";
  }
  return text;
}

class BuiltInWriter {
 public:
  void add(const BuiltIn& step) {
    const size_t room = std::max<size_t>(step.rank.value_or(kMaxRank), 1);
    if (step.kind != Builtin::kSum) add_elementwise(step, "...", "", 1, ", y.size, 1, 1");
    for (size_t rank = step.rank.value_or(0); rank <= step.rank.value_or(kMaxRank); ++rank) {
      if (step.kind != Builtin::kSum && rank > 0)
        add_elementwise(step, sizes(rank), " strided", room, axes_of(step, rank, room));
      for (size_t axis = 0; step.kind == Builtin::kSum && axis <= rank && rank < kMaxRank; ++axis)
        add_sum(step, rank, axis, room);
    }
  }

  BuiltInSource finish() {
    source_.ptx = kBuiltInHead;
    for (const auto& [name, text] : entries_) source_.ptx += text;
    return std::move(source_);
  }

 private:
  using Keys = std::vector<std::pair<std::string, std::string>>;

  void add_elementwise(const BuiltIn& step, const std::string& dims, std::string_view layout, size_t room,
                       const std::string& axes) {
    const bool fills = step.kind == Builtin::kFill;
    const bool scales = step.kind == Builtin::kScale;
    const std::string x = fills ? formatted("value: {}", name_of(step.x))
                                : formatted("x: {}[{}]{} index64", name_of(step.x), dims, layout);
    const std::string by = scales ? formatted(", by: {}{}", name_of(step.by), step.by_is_tensor ? "[]" : "") : "";
    Value::Table& table =
        add_contract(step, room, formatted("{}{}, y: out {}[{}]{} index64", x, by, name_of(step.y), dims, layout),
                     formatted("{}, {}y, y.size{}", fills ? "value" : "x", scales ? "by, " : "", axes),
                     {{"block", "256"}, {"grid", "min(cdiv(y.size, 1024), 1048576)"}});
    if (!fills) table.push_back({"inplace", {}, {Value::List{{Value::List{{std::string("x")}, {std::string("y")}}}}}});
  }

  // How many threads share a sum depends on the shape alone, and so do the bits of the result.
  void add_sum(const BuiltIn& step, size_t rank, size_t axis, size_t room) {
    const int64_t from_end = static_cast<int64_t>(axis) - static_cast<int64_t>(rank) - 1;
    if (step.axis && step.axis != static_cast<int64_t>(axis) && step.axis != from_end) return;
    const std::string most = axis == rank ? "1024" : "max(32, 1024 // next_pow2(y.size))";
    const std::string lanes = formatted("min(next_pow2(cdiv(k, 8)), {})", most);
    add_contract(step, room,
                 formatted("x: {}[{}] strided index64, axis: i64, y: out {}[{}] strided index64", name_of(step.x),
                           sizes(rank, axis), name_of(step.y), sizes(rank)),
                 formatted("x, k, x.stride[{0}], ilog2({1}), x.stride[{0}] == 1, y, y.size{2}", axis, lanes,
                           axes_of(step, rank, room, axis)),
                 {{"block", formatted("max(32, min(1024, next_pow2(min(y.size, 1024)) * {}))", lanes)},
                  {"grid", formatted("cdiv(y.size, block.x // {})", lanes)},
                  {"requires", formatted("axis == {} or axis == {}", axis, from_end)}});
  }

  Value::Table& add_contract(const BuiltIn& step, size_t room, const std::string& parameters, const std::string& passed,
                             Keys keys) {
    const std::string entry = step.entry_name(room);
    if (!entries_.contains(entry)) entries_[entry] = built_in_entry(step, room);
    keys.insert(keys.end(), {{"signature", formatted("{}({})", step.kernel_name(), parameters)},
                             {"entry", formatted("{}({})", entry, passed)}});
    Value::Table table{{"private", {}, {true}}};
    for (auto& [key, text] : keys) table.push_back({key, {}, {std::move(text)}});
    return std::get<Value::Table>(source_.contracts.emplace_back(std::move(table)).data);
  }

  BuiltInSource source_;
  std::map<std::string, std::string> entries_;
};

}  // namespace

std::string BuiltIn::kernel_name() const {
  return stem_of(*this) + (rank ? formatted("_rank{}", *rank) : "") +
         (axis ? formatted("_{}{}", *axis < 0 ? "back" : "axis", std::abs(*axis)) : "");
}

std::string BuiltIn::entry_name(size_t axes) const { return formatted("{}_{}", stem_of(*this), axes); }

std::vector<Parameter> built_in_parameters(std::string_view name) {
  const Parameter y{.name = "y", .mode = Mode::Out};
  if (name == "fill") return {{.name = "value"}, y};
  if (name == "copy") return {{.name = "x"}, y};
  if (name == "scale" || name == "sum") return {{.name = "x"}, {.name = name == "sum" ? "axis" : "by"}, y};
  return {};
}

BuiltIn built_in_for(const WrittenStep& step, std::span<const Known> arguments) {
  BuiltIn made{.kind = static_cast<Builtin>(std::ranges::find(kBuiltInNames, step.name) - kBuiltInNames.begin())};
  const Known& y = arguments.back();
  const Known& x = made.kind == Builtin::kFill ? y : arguments.front();
  for (const Known& given : arguments) {
    const bool moves_bits = made.kind == Builtin::kCopy && x.dtype == y.dtype && size_of(y.dtype) <= 8;
    if (given.kind == Passing::Tensor ? is_scalar(given.dtype) || moves_bits : &given != &x && &given != &y) continue;
    refuse(given.written->where, "`{}` is {}, but {} takes a tensor of integers or of floats of 16 bits or more",
           given.written->text, given.describe(), step.name);
  }
  made.x = x.dtype;
  made.y = y.dtype;
  made.rank = y.rank() ? y.rank() : x.rank();
  if (made.kind == Builtin::kScale) {
    const Known& by = arguments[1];
    made.by_is_tensor = by.kind == Passing::Tensor;
    const bool is_whole = is_integer(x.dtype) && is_integer(y.dtype) && by.kind != Passing::Float;
    const bool is_narrow = is_float(x.dtype) && x.dtype != DType::F64 && y.dtype != DType::F64;
    made.by = made.by_is_tensor ? by.dtype : is_whole ? DType::I64 : is_narrow ? DType::F32 : DType::F64;
  } else if (made.kind == Builtin::kSum) {
    if (x.rank() == 0) refuse(x.written->where, "`{}` is {}, which has no axis to sum", x.written->text, x.describe());
    if (!x.batch) made.rank = x.dims.size() - 1;
    made.axis = arguments[1].integer;
    const auto axes = static_cast<int64_t>(std::min(made.rank.value_or(kMaxRank) + 1, kMaxRank));
    if (made.rank == kMaxRank || (made.axis && (*made.axis < -axes || *made.axis >= axes)))
      refuse(arguments[1].written->where, "`{}` is {}, which has no axis {}", x.written->text, x.describe(),
             arguments[1].written->text);
  }
  return made;
}

BuiltInSource built_in_source(const std::set<BuiltIn>& built_ins) {
  BuiltInWriter writer;
  for (const BuiltIn& step : built_ins) writer.add(step);
  return writer.finish();
}

}  // namespace crosswarp
