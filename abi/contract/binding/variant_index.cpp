#include "abi/contract/binding/variant_index.h"

#include <algorithm>
#include <map>
#include <set>

namespace crosswarp {
namespace {

// With fewer, trying each is as quick.
constexpr size_t kFewestIndexed = 4;

int64_t number_of(DLDataType dtype) { return std::bit_cast<uint32_t>(dtype); }

}  // namespace

// Builds an index. Two expressions of different variants are one feature if they are the same tree.
class VariantIndexer {
 public:
  VariantIndexer(const Kernel& kernel, VariantIndex& index) : kernel_(kernel), index_(index) {
    index.readings_.resize(kernel.variants.size());
    for (current_ = 0; current_ < kernel.variants.size(); ++current_) add_variant(kernel.variants[current_]);
    index.tables_.resize(features_.size());
    for (const auto& [place, ranges] : ranges_) index.tables_[place.first].push_back(tabulate(place.second, ranges));
    // Reading a feature that all variants limit alike would rule out none that could run.
    for (auto& readings : index.readings_) {
      std::erase_if(readings, [&](const Reading& it) {
        return limits_[it.feature].size() == 1 && users_[it.feature].size() == kernel.variants.size();
      });
    }
  }

 private:
  using Kind = VariantIndex::Kind;
  using Reading = VariantIndex::Reading;

  struct Range {
    int64_t low;
    int64_t high;
    uint64_t variant;  // Its bit.
  };

  struct Expression {
    uint32_t feature;
    uint64_t outputs;
  };

  uint32_t feature_for(Kind kind, int64_t a, int64_t b, int64_t c = 0) {
    return features_.try_emplace({static_cast<int64_t>(kind), a, b, c}, features_.size()).first->second;
  }

  void limit(const Reading& reading, int64_t low, int64_t high) {
    if (users_[reading.feature].insert(current_).second) index_.readings_[current_].push_back(reading);
    limits_[reading.feature].emplace(low, high);
    ranges_[{reading.feature, current_ / 64}].push_back({low, high, uint64_t{1} << (current_ % 64)});
  }

  void add_variant(const Variant& variant) {
    for (size_t i = 0; i < variant.arguments.size(); ++i) {
      if (is_tensor(kernel_.parameters[i])) add_tensor(variant, static_cast<uint16_t>(i));
    }
    expressions_.clear();
    for (const Node& node : variant.program) expressions_.push_back(identify(variant, node));
    // A program is a graph, so a node may be reached along very many paths.
    std::vector<bool> is_required(variant.program.size());
    for (const Expr& condition : variant.conditions) is_required[condition.node] = true;
    for (size_t id = variant.program.size(); id-- > 0;) {
      const Node& node = variant.program[id];
      if (!is_required[id]) continue;
      if (node.op() == Op::And) {
        is_required[node.a()] = is_required[node.b()] = true;
      } else {
        add_condition(variant.program, static_cast<NodeId>(id));
      }
    }
  }

  void add_tensor(const Variant& variant, uint16_t parameter) {
    const Argument& wanted = variant.arguments[parameter];
    const auto hold = [&](Kind kind, int64_t low, int64_t high, size_t axis = 0) {
      const auto detail = static_cast<uint16_t>(axis);
      limit({feature_for(kind, parameter, detail), kind, parameter, detail}, low, high);
    };
    const int64_t dtype = number_of(info(wanted.dtype).dlpack);
    hold(Kind::kDType, dtype, dtype);
    hold(Kind::kRank, std::ssize(wanted.dims), wanted.batch ? INT64_MAX : std::ssize(wanted.dims));
    if (wanted.align > 1) hold(Kind::kAlignment, std::countr_zero(wanted.align), INT64_MAX);
    if (wanted.layout == Layout::Contiguous) hold(Kind::kContiguous, 1, 1);
    for (size_t dim = 0; dim < wanted.dims.size(); ++dim) {
      const Node& size = variant.program[wanted.dims[dim].node];
      if (size.op() == Op::Constant) hold(Kind::kSize, size.value(), size.value(), wanted.dims.size() - dim);
    }
  }

  Expression identify(const Variant& variant, const Node& node) {
    const auto op = static_cast<int64_t>(node.op());
    if (reads_parameter(node.op())) {
      const bool is_output = kernel_.parameters[node.a()].mode == Mode::Out;
      // A float is rounded to its dtype first.
      const int64_t detail =
          node.op() == Op::FloatScalar ? static_cast<int64_t>(variant.arguments[node.a()].dtype) : node.value();
      return {feature_for(Kind::kNode, op, node.a(), detail), is_output ? uint64_t{1} << node.a() : 0};
    }
    if (node.op() == Op::Batch) {
      // Which axes those are depends on each tensor's signature.
      uint32_t feature = feature_for(Kind::kNode, op, -1);
      for (const Argument& it : variant.arguments)
        feature = feature_for(Kind::kNode, op, feature, it.batch ? std::ssize(it.dims) : -1);
      return {feature, 0};
    }
    if (node.op() == Op::Occupancy) return {feature_for(Kind::kNode, op, -1, static_cast<int64_t>(current_)), 0};
    const std::array operands{node.a(), node.b(), node.c()};
    Expression made{feature_for(Kind::kNode, op, -1, node.op() == Op::Constant ? node.value() : 0), 0};
    for (const NodeId operand : std::span(operands).first(node_operand_count(node.op()))) {
      made.feature = feature_for(Kind::kNode, op, made.feature, expressions_[operand].feature);
      made.outputs |= expressions_[operand].outputs;
    }
    return made;
  }

  void add_condition(std::span<const Node> program, NodeId id) {
    const auto hold = [&](NodeId node, int64_t low, int64_t high) {
      limit({expressions_[node].feature, Kind::kNode, 0, node, expressions_[node].outputs}, low, high);
    };
    const Node& node = program[id];
    const Op op = node.op();
    if (op == Op::Not) return hold(node.a(), 0, 0);
    if (op == Op::Equal || op == Op::Less || op == Op::LessEqual) {
      const int64_t gap = op == Op::Less ? 1 : 0;
      if (const Node& b = program[node.b()]; b.op() == Op::Constant && b.value() > INT64_MIN)
        return hold(node.a(), op == Op::Equal ? b.value() : INT64_MIN, b.value() - gap);
      if (const Node& a = program[node.a()]; a.op() == Op::Constant && a.value() < INT64_MAX)
        return hold(node.b(), a.value() + gap, op == Op::Equal ? a.value() : INT64_MAX);
    }
    if (op == Op::Present || (op >= Op::Less && op <= Op::Or)) hold(id, 1, 1);
  }

  static VariantIndex::Table tabulate(size_t word, std::span<const Range> ranges) {
    std::set<int64_t> starts{INT64_MIN};
    for (const Range& range : ranges) starts.insert({range.low, range.high == INT64_MAX ? INT64_MIN : range.high + 1});
    VariantIndex::Table table{word};
    for (const int64_t from : starts) {
      uint64_t allowed = ~uint64_t{0};
      for (const Range& range : ranges) allowed &= from < range.low || from > range.high ? ~range.variant : allowed;
      table.steps.push_back({from, allowed});
    }
    return table;
  }

  const Kernel& kernel_;
  VariantIndex& index_;
  size_t current_ = 0;
  std::vector<Expression> expressions_;  // For each node of the current variant.
  std::map<std::array<int64_t, 4>, uint32_t> features_;
  std::map<uint32_t, std::set<size_t>> users_;
  std::map<uint32_t, std::set<std::pair<int64_t, int64_t>>> limits_;
  std::map<std::pair<uint32_t, size_t>, std::vector<Range>> ranges_;  // By feature and word.
};

VariantIndex::VariantIndex(const Kernel& kernel) : count_(kernel.variants.size()) {
  if (count_ >= kFewestIndexed) VariantIndexer(kernel, *this);
}

VariantIndex::Search::Search(const VariantIndex& index, const Arguments& arguments)
    : index_(index), arguments_(arguments) {
  std::fill_n(left_.begin(), (index.count_ + 63) / 64, ~uint64_t{0});
}

size_t VariantIndex::Search::next() {
  for (; word_ * 64 < index_.count_; ++word_) {
    uint64_t& word = left_[word_];
    if (word == 0) continue;
    const size_t variant = (word_ * 64) + std::countr_zero(word);
    word &= word - 1;
    return std::min(variant, index_.count_);
  }
  return index_.count_;
}

void VariantIndex::Search::learn(size_t variant, const Outcome* outcomes) {
  if (index_.readings_.empty()) return;
  for (const auto& [feature, kind, parameter, detail, outputs] : index_.readings_[variant]) {
    if (kind == Kind::kNode) {
      if (outcomes != nullptr && outcomes[detail].ok() && (outputs & arguments_.omitted) == 0)
        narrow(feature, outcomes[detail].value);
      continue;
    }
    if (arguments_.values[parameter].kind != CW_ARG_VIEW) continue;
    const Operand& tensor = arguments_.operands[parameter];
    const View& view = arguments_.views[parameter];
    if (kind == Kind::kDType) narrow(feature, number_of(view.dtype));
    if (kind == Kind::kRank) narrow(feature, tensor.rank);
    if (kind == Kind::kSize && detail <= tensor.rank) narrow(feature, tensor.shape[tensor.rank - detail]);
    // An empty tensor has any layout.
    if (kind == Kind::kAlignment && tensor.value > 0) narrow(feature, std::countr_zero(view.address));
    if (kind == Kind::kContiguous && tensor.value > 0) narrow(feature, view.contiguous ? 1 : 0);
  }
}

void VariantIndex::Search::narrow(uint32_t feature, int64_t value) {
  for (const auto& [word, steps] : index_.tables_[feature]) {
    if (left_[word] == 0) continue;
    // Variants are mostly written in order, so the value is past all of a word's steps, or before them.
    auto past = steps.end();
    if (value < steps.back().from)
      past = value < steps[1].from ? steps.begin() + 1 : std::ranges::upper_bound(steps, value, {}, &Step::from);
    left_[word] &= past[-1].allowed;
  }
}

}  // namespace crosswarp
