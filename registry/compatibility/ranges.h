// The evaluator's domain for all calls at once: each number is a Term over unknowns that have ranges. See
// abi/contract/evaluator.h.
//
// An op that Terms cannot express is an unknown function, of which only this is known: the same operands give the same
// result. That keeps a proof sound for any op, and still shows that an unchanged expression is unchanged.
#pragma once

#include <vector>

#include "abi/contract/evaluator.h"
#include "registry/compatibility/terms.h"

namespace crosswarp::compatibility {

// The truth that an integer dtype holds `value`.
Term fits(Terms& terms, Term value, DType integer);

// It refers to its Terms.
class Ranges {
 public:
  using Number = Term;

  struct Value {
    Term value;    // A float's is its bits.
    Term defined;  // The truth that it has no fault.
  };

  Ranges(Terms& terms, Term sms) : terms_(terms), sms_(sms) {}

  Value of(Term term) const { return {term, terms_.constant(1)}; }
  Value constant(int64_t number) const { return of(terms_.constant(number)); }
  Value scalar(Term term) const { return {term, fits(terms_, term, DType::I64)}; }
  Value fault(Fault /*which*/) const { return {terms_.constant(0), terms_.constant(0)}; }
  Value surrounding(const Node& node) const;
  Value product(std::span<const Term> sizes) const { return of(terms_.product(sizes)); }
  Value apply(Op op, Value a, Value b) const;
  Value choose(Value truth, auto then, auto otherwise) const {
    const Value if_true = then();
    return select(truth, if_true, otherwise());
  }

  // Nothing is refused here: the truth joins the demands, and this returns true.
  bool holds(Value truth);
  void demand(Term truth);
  const std::vector<Term>& demands() const { return demands_; }

  // What an expression reads of a float scalar of this dtype, which is given that float or that integer.
  Term round(Term number, bool is_float, DType dtype) const;
  // The truth that a float is finite as this dtype, or was not finite before.
  Term fits_float(Term real, DType dtype) const;

 private:
  Value select(Value truth, Value a, Value b) const;
  std::optional<Term> express(Op op, Term a, Term b) const;
  Term compare_floats(Op op, Term a, Term b) const;

  Terms& terms_;
  Term sms_;
  std::vector<Term> demands_;
};

}  // namespace crosswarp::compatibility
