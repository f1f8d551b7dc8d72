#include "registry/compatibility/proof.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "registry/compatibility/demands.h"
#include "registry/compatibility/solver.h"

namespace crosswarp::compatibility {
namespace {

// The work that a proof may take grows with the variants that it must look at.
constexpr size_t kStepsForEachVariant = 200'000;
constexpr size_t kCases = 20'000;
constexpr size_t kCasesForEachVariant = 100;
constexpr size_t kSpareGuesses = 30'000;  // For all the families of one variant.
constexpr size_t kMaxAbsences = size_t{1} << 14;

constexpr int64_t kMaxIndexed = int64_t{std::numeric_limits<int32_t>::max()} + 1;

// Whether it took no tensor that `index32` would refuse.
bool had_index32(const Argument& older) {
  return is_index32(older) || std::ranges::any_of(older.offset_limits, [](const OffsetLimit& limit) {
           return limit.program.empty() && limit.always < kMaxIndexed;
         });
}

// The calls of one older variant that have the same tensors absent, and the same number of batch axes.
class Family {
 public:
  Family(const Variant& older, const Upgrade& upgrade, uint64_t absent, size_t batch_rank)
      : older_(older),
        upgrade_(upgrade),
        terms_(kStepsForEachVariant * (1 + upgrade.newer.variants.size())),
        call_{.sms = terms_.unknown(1, 1 << 16)} {
    while (batch_.size() < batch_rank) batch_.push_back(terms_.unknown(0, kMaxElements));
    know(terms_.between(terms_.product(batch_), 0, kMaxElements));
    for (size_t i = 0; i < upgrade.newer.kernel.parameters.size(); ++i) {
      call_.arguments.push_back(((absent >> i) & 1) != 0 ? Symbolic() : unknown_argument(i));
    }
    for (size_t i = 0; i < older.arguments.size(); ++i) {
      if (is_given(i)) adopt_dims(i);
    }
  }

  // Whether it has no call that the newer variants refuse; or, if it `seeks_accepted`, none that they accept.
  bool has_no_call(bool seeks_accepted, const Examiner& examine, size_t& spare_guesses) {
    Demands older(terms_, upgrade_.older.kernel, older_, call_);
    for (const Term truth : older.list()) know(truth);
    std::vector<Term> ways;
    for (const Variant* variant : upgrade_.newer.variants) {
      // An operator's steps may refuse what its signature takes.
      if (!takes_types(*variant) || (is_operator(*variant) && !seeks_accepted)) continue;
      Demands newer(terms_, upgrade_.newer.kernel, *variant, call_);
      if (!has_no_new_setup(*variant, older, newer)) continue;
      std::vector<Term> demands = newer.list();
      for (size_t i = 0; i < older_.arguments.size(); ++i) demands.push_back(takes_argument(*variant, i));
      std::erase_if(demands, [&](Term truth) { return std::ranges::count(known_, truth) > 0; });
      if (terms_.value_of(ways.emplace_back(terms_.all(demands))) == 1 && !seeks_accepted) return true;
    }
    Effort effort{.cases = kCases + (kCasesForEachVariant * ways.size()), .spare_guesses = &spare_guesses};
    if (examine) effort.is_enough = [&](const Solution& solution) { return examine(suspect(solution)); };
    return is_impossible(terms_, with_known(seeks_accepted ? terms_.any(ways) : terms_.negate(terms_.any(ways))),
                         effort);
  }

 private:
  void know(Term truth) {
    const Atom* atom = terms_.atom_of(truth);
    if (atom == nullptr || atom->kind != Atom::Kind::kAll) return known_.push_back(truth);
    for (const Term part : atom->operands) know(part);
  }

  // The solver splits cases in this order: plain bounds, which cost nothing; `refused`; what bears on it; the rest.
  Term with_known(Term refused) {
    const std::set<Term> unknowns = terms_.unknowns_in({refused});
    std::multimap<int, Term> ordered{{1, refused}};
    for (const Term truth : known_) {
      const Atom* atom =
          terms_.atom_of(truth) != nullptr ? terms_.atom_of(truth) : terms_.atom_of(terms_.negate(truth));
      const bool bears =
          std::ranges::any_of(terms_.unknowns_in({truth}), [&](Term it) { return unknowns.contains(it); });
      ordered.emplace(atom != nullptr && atom->kind == Atom::Kind::kAtLeast ? 0 : bears ? 2 : 3, truth);
    }
    std::vector<Term> truths;
    for (const auto& [place, truth] : ordered) truths.push_back(truth);
    return terms_.all(truths);
  }

  calls::Case suspect(const Solution& solution) const {
    const auto value = [&](Term term) {
      return static_cast<int64_t>(std::clamp<Wide>(solution(term), INT64_MIN, INT64_MAX));
    };
    const auto values = [&](const std::vector<Term>& terms) {
      std::vector<int64_t> all(terms.size());
      std::ranges::transform(terms, all.begin(), value);
      return all;
    };
    calls::Case found{.batch = values(batch_), .sms = value(call_.sms)};
    for (const Symbolic& it : call_.arguments) {
      found.arguments.push_back(
          {cw_arg_int(it.value ? value(*it.value) : 0), it.value.has_value(), values(it.shape), values(it.strides)});
    }
    return found;
  }

  bool is_given(size_t index) const {
    return is_tensor(upgrade_.newer.kernel.parameters[index]) && call_.arguments[index].value;
  }

  Symbolic unknown_argument(size_t index) {
    const Parameter& parameter = upgrade_.newer.kernel.parameters[index];
    if (index >= older_.arguments.size()) {
      if (is_tensor(parameter)) return {};
      const bool is_real = parameter.default_kind == Default::Float;
      const double real = is_real ? parameter.default_float : static_cast<double>(parameter.default_int);
      return {.value = terms_.constant(parameter.default_int), .real = terms_.constant(to_bits(real))};
    }
    const Argument& wanted = older_.arguments[index];
    if (!is_tensor(parameter)) {
      if (is_float(wanted.dtype)) return {.real = terms_.unknown(INT64_MIN, INT64_MAX)};
      return {.value = terms_.unknown(range_of(wanted.dtype).min, range_of(wanted.dtype).max)};
    }
    std::vector<Term> shape = wanted.batch ? batch_ : std::vector<Term>();
    for (size_t dim = 0; dim < wanted.dims.size(); ++dim) shape.push_back(terms_.unknown(0, kMaxElements));
    return tensor_of(shape, wanted.layout);
  }

  Symbolic tensor_of(const std::vector<Term>& shape, Layout layout) {
    Symbolic tensor{.value = terms_.product(shape), .shape = shape};
    for (size_t axis = 0; axis < shape.size() && layout != Layout::Contiguous; ++axis) {
      const bool is_unit = layout == Layout::Rows && axis + 1 == shape.size();
      tensor.strides.push_back(is_unit ? terms_.constant(1) : terms_.unknown(-kMaxElements, kMaxElements));
    }
    return tensor;
  }

  // In an accepted call each size equals its dim, so the two may as well be one term.
  void adopt_dims(size_t index) {
    const Argument& wanted = older_.arguments[index];
    std::vector<Term> shape = call_.arguments[index].shape;
    const Demands older(terms_, upgrade_.older.kernel, older_, call_);
    for (size_t dim = 0; dim < wanted.dims.size(); ++dim) {
      const Term size = shape[shape.size() - wanted.dims.size() + dim] = older.value(wanted.dims[dim].node);
      know(terms_.between(size, 0, kMaxElements));
    }
    const Symbolic& tensor = call_.arguments[index] = tensor_of(shape, wanted.layout);
    const bool is_short = had_index32(wanted) && wanted.layout == Layout::Contiguous;
    know(terms_.between(*tensor.value, 0, is_short ? kMaxIndexed : kMaxElements));
  }

  bool takes_types(const Variant& newer) const {
    for (size_t i = 0; i < older_.arguments.size(); ++i) {
      const Argument& wanted = newer.arguments[i];
      const DType had = older_.arguments[i].dtype;
      const size_t rank = call_.arguments[i].shape.size();
      if (is_given(i)) {
        if (wanted.dtype != had || (wanted.batch ? rank < wanted.dims.size() : rank != wanted.dims.size()))
          return false;
      } else if (!is_tensor(upgrade_.newer.kernel.parameters[i]) && is_float(had)) {
        // The floats are in the order of their largest values, and after the integers.
        if (wanted.dtype < had) return false;
      }
    }
    return std::ranges::all_of(older_.inplace, [&](const Pair& pair) {
      return !is_given(pair.first()) || !is_given(pair.second()) || std::ranges::count(newer.inplace, pair) > 0 ||
             std::ranges::count(newer.inplace, Pair(pair.second(), pair.first())) > 0;
    });
  }

  // Tensor maps and cooperative grids have rules that are not stated here, so they must be as they were.
  bool has_no_new_setup(const Variant& variant, const Demands& older, const Demands& newer) const {
    const auto same = [&](NodeId was, NodeId now) { return older.value(was) == newer.value(now); };
    const auto same_extent = [&](const Extent& was, const Extent& now) {
      return same(was.x(), now.x()) && same(was.y(), now.y()) && same(was.z(), now.z());
    };
    if (variant.cooperative && !(older_.cooperative && same_extent(older_.grid, variant.grid))) return false;
    return std::ranges::all_of(variant.tensor_maps, [&](const TensorMap& now) {
      return !is_given(now.parameter) || std::ranges::any_of(older_.tensor_maps, [&](const TensorMap& was) {
        return was.parameter == now.parameter && was.swizzle == now.swizzle &&
               std::ranges::equal(was.box, now.box, same);
      });
    });
  }

  // An axis of `...` whose stride a contract does not read must follow on from the next.
  bool takes_batch_strides(const Variant& newer, size_t index) const {
    const Argument& had = older_.arguments[index];
    const Argument& wanted = newer.arguments[index];
    if (!wanted.batch || had.layout == Layout::Contiguous) return true;
    const auto rank = std::ssize(call_.arguments[index].shape);
    const auto reads = [&](const Variant& variant, int64_t axis) {
      return std::ranges::any_of(variant.program, [&](const Node& node) {
        return node.op() == Op::Stride && node.a() == index && (node.value() == axis || node.value() == axis - rank);
      });
    };
    const auto axes = std::views::iota(int64_t{0}, rank - std::ssize(wanted.dims));
    return std::ranges::all_of(axes, [&](int64_t axis) { return reads(newer, axis); }) ||
           (had.batch && had.dims.size() == wanted.dims.size() &&
            std::ranges::all_of(axes, [&](int64_t axis) { return reads(newer, axis) == reads(older_, axis); }));
  }

  Term takes_argument(const Variant& newer, size_t index) {
    const Argument& wanted = newer.arguments[index];
    const std::optional<Term> value = call_.arguments[index].value;
    if (is_given(index)) {
      const Term is_laid_out = takes_batch_strides(newer, index) ? takes_layout(wanted, index) : terms_.constant(0);
      return terms_.any({is_laid_out, terms_.negate(terms_.at_least(*value, 1))});
    }
    if (value && is_integer(wanted.dtype)) return fits(terms_, *value, wanted.dtype);
    return value && wanted.dtype == DType::F16 ? terms_.between(*value, -kMaxHalf, kMaxHalf) : terms_.constant(1);
  }

  Term takes_layout(const Argument& wanted, size_t index) {
    const Argument& had = older_.arguments[index];
    const Symbolic& tensor = call_.arguments[index];
    const size_t rank = tensor.shape.size();
    const bool is_dense = had.layout == Layout::Contiguous || rank == 0 || (had.layout == Layout::Rows && rank == 1);
    if ((!is_dense && wanted.layout < had.layout) || alignment_of(wanted) > alignment_of(had))
      return terms_.constant(0);
    std::vector<Term> demands;
    if (is_index32(wanted) && !had_index32(had)) {
      demands.push_back(is_dense ? terms_.between(*tensor.value, 0, kMaxIndexed) : terms_.constant(0));
    }
    if (wanted.layout == Layout::Rows && had.layout == Layout::Contiguous && rank > 1) {
      const Term row = terms_.multiply(tensor.shape.back(), terms_.constant(size_of(had.dtype)));
      demands.push_back(terms_.between(terms_.modulo(row, terms_.constant(alignment_of(wanted))), 0, 0));
    }
    return terms_.all(demands);
  }

  const Variant& older_;
  const Upgrade& upgrade_;
  Terms terms_;
  Call call_;
  std::vector<Term> batch_;
  std::vector<Term> known_;
};

// The parameters that a variant reads other than to pass them on, or to name their own dims.
uint64_t entangled_in(const Kernel& kernel, const Variant& variant) {
  uint64_t mask = 0;
  const auto note = [&](NodeId node) {
    if (reads_parameter(variant.program[node].op())) mask |= uint64_t{1} << variant.program[node].a();
  };
  for (const Node& node : variant.program) {
    const std::array operands{node.a(), node.b(), node.c()};
    std::ranges::for_each(std::span(operands).first(node_operand_count(node.op())), note);
  }
  for (const Expr& condition : variant.conditions) note(condition.node);
  for (const Extent& extent : {variant.grid, variant.block})
    std::ranges::for_each(std::array{extent.x(), extent.y(), extent.z()}, note);
  std::ranges::for_each(variant.cluster, note);
  for (const TensorMap& map : variant.tensor_maps) std::ranges::for_each(map.box, note);
  uint64_t batched = 0;
  bool always_has_batch = false;
  for (size_t i = 0; i < variant.arguments.size(); ++i) {
    for (const Expr& dim : variant.arguments[i].dims) {
      if (variant.program[dim.node].a() != i) note(dim.node);
    }
    if (variant.arguments[i].batch) batched |= uint64_t{1} << i;
    always_has_batch |= variant.arguments[i].batch && !kernel.parameters[i].optional;
  }
  return always_has_batch ? mask : mask | batched;
}

// The sets of optional tensors that a call may leave out. Where one variant is to take every call, a tensor that bears
// on nothing else is accepted or refused by itself, so such tensors need not be tried in every combination.
std::vector<uint64_t> absences(const Variant& older, const Upgrade& upgrade) {
  const std::vector<Parameter>& parameters = upgrade.older.kernel.parameters;
  uint64_t entangled = ~uint64_t{0};
  if (upgrade.newer.variants.size() == 1) {
    entangled =
        entangled_in(upgrade.older.kernel, older) | entangled_in(upgrade.newer.kernel, *upgrade.newer.variants[0]);
  }
  uint64_t apart = 0;
  for (size_t i = 0; i < parameters.size(); ++i) apart |= parameters[i].optional ? (uint64_t{1} << i) & ~entangled : 0;
  std::set<uint64_t> simplest{0, apart};
  for (uint64_t rest = apart; rest != 0; rest &= rest - 1) simplest.insert(apart ^ (rest & -rest));
  std::vector<uint64_t> sets(simplest.begin(), simplest.end());
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].optional || ((apart >> i) & 1) != 0) continue;
    if (2 * sets.size() > kMaxAbsences) throw TooHard();
    for (size_t k = sets.size(); k-- > 0;) sets.push_back(sets[k] | uint64_t{1} << i);
  }
  return sets;
}

Coverage cover(const Variant& variant, const Upgrade& upgrade, const Examiner& examine) try {
  const bool has_batch = std::ranges::any_of(variant.arguments, &Argument::batch);
  bool is_settled = !examine;  // Nothing is to be gained by going on past an open family.
  const Examiner noting = [&](const calls::Case& suspect) { return is_settled = examine(suspect); };
  size_t spare_guesses = kSpareGuesses;
  Coverage coverage = Coverage::kProved;
  for (const uint64_t absent : absences(variant, upgrade)) {
    for (size_t rank = 0; rank <= (has_batch ? kMaxRank : 0); ++rank) {
      if (Family(variant, upgrade, absent, rank).has_no_call(false, examine ? noting : nullptr, spare_guesses))
        continue;
      coverage = Coverage::kOpen;
      if (is_settled) return coverage;
    }
  }
  return coverage;
} catch (const TooHard&) {
  return Coverage::kUnfinished;
}

// Of their tensors.
bool has_same_dtypes(const Kernel& older, const Variant& was, const Variant& now) {
  for (size_t i = 0; i < was.arguments.size(); ++i) {
    if (is_tensor(older.parameters[i]) && was.arguments[i].dtype != now.arguments[i].dtype) return false;
  }
  return true;
}

}  // namespace

bool has_same_contract(const Variant& a, const Variant& b, bool has_steady_callees) {
  if (is_operator(a) && !has_steady_callees) return false;
  const auto contract = [](const Variant& it) {
    return std::tie(it.program, it.conditions, it.inplace, it.grid, it.block, it.shared, it.fields, it.cluster,
                    it.cooperative, it.scratch, it.tensor_maps, it.globals, it.steps, it.temporaries);
  };
  const auto wants = [](const Argument& it) {
    return std::tuple_cat(std::tie(it.dtype, it.batch, it.dims, it.layout, it.align, it.zeroed),
                          std::tuple(is_index32(it)));
  };
  return contract(a) == contract(b) && std::ranges::equal(a.arguments, b.arguments, {}, wants, wants);
}

void find_shared_calls(const Variant& variant, const Upgrade& upgrade, const Examiner& examine) try {
  constexpr size_t kMaxOlder = 16;
  constexpr size_t kMaxBatchRank = 2;
  const Upgrade to_it{upgrade.older, {upgrade.newer.kernel, {&variant}}};
  uint64_t outputs = 0;
  for (size_t i = 0; i < upgrade.older.kernel.parameters.size(); ++i) {
    if (upgrade.older.kernel.parameters[i].mode == Mode::Out) outputs |= uint64_t{1} << i;
  }
  size_t spare_guesses = kSpareGuesses;
  size_t shared = 0;
  for (const Variant* older : upgrade.older.variants) {
    const bool has_batch = std::ranges::any_of(older->arguments, &Argument::batch);
    for (size_t rank = 0; rank <= (has_batch ? kMaxBatchRank : 0) && shared < kMaxOlder; ++rank) {
      if (!Family(*older, to_it, outputs, rank).has_no_call(true, examine, spare_guesses)) ++shared;
    }
  }
} catch (const TooHard&) {  // NOLINT(bugprone-empty-catch): it is a search, and proves nothing by ending.
}

Coverage prove_covered(const Variant& variant, const Upgrade& upgrade, const Examiner& examine) {
  // Most often its own successor takes all its calls, which is far quicker to show than that some variant does.
  constexpr size_t kMaxSuccessors = 4;
  std::multimap<int, const Variant*> successors;
  for (const Variant* newer : upgrade.newer.variants) {
    if (has_same_contract(variant, *newer, upgrade.has_steady_callees)) return Coverage::kProved;
    if (!has_same_dtypes(upgrade.older.kernel, variant, *newer)) continue;
    const bool asks_the_same = std::ranges::equal(variant.conditions, newer->conditions, {}, &Expr::text, &Expr::text);
    const int distance = (variant.label == newer->label ? 0 : 4) + (asks_the_same ? 0 : 2) +
                         (variant.signature == newer->signature ? 0 : 1);
    successors.emplace(distance, newer);
  }
  for (const auto& [distance, newer] : successors | std::views::take(kMaxSuccessors)) {
    if (cover(variant, {upgrade.older, {upgrade.newer.kernel, {newer}}}, {}) == Coverage::kProved)
      return Coverage::kProved;
  }
  return cover(variant, upgrade, examine);
}

}  // namespace crosswarp::compatibility
