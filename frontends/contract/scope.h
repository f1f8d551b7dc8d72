// Gives a contract's names their meaning in one variant, and lowers its expressions to nodes. A name is lowered at its
// first use, so `let`s may come in any order, and a cycle is refused. One thread uses a Scope.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "abi/ptx/outline.h"
#include "frontends/contract/contract.h"
#include "frontends/contract/number.h"
#include "frontends/contract/program.h"

namespace crosswarp {

// How the error for a name without a meaning begins.
inline constexpr std::string_view kUnknownName = "unknown name `";

// What a contract's names mean in one variant. It lowers expressions into that variant's program.
class Scope {
 public:
  // `fixed_block` is the compiled code's, once there is some.
  Scope(const Contract& contract, const Row& row, std::optional<ptx::Shape> fixed_block);

  const Contract& contract() const { return contract_; }
  Program& program() { return program_; }
  // Each name and term that has been lowered.
  const std::vector<Name>& names() const { return names_; }

  // Refuses a float.
  NodeId lower(const Expression& expression);
  // The result refers to `expression`, or to the contract.
  Number lower_number(const Expression& expression);
  // Its value, of any kind, if that is known before launch.
  std::optional<Constant> constant(const Expression& expression);
  // The parameter that it is the bare name of, if any.
  std::optional<uint16_t> parameter(const Expression& expression) const;
  bool is_null(const Expression& expression) const;
  // Whether the contract gives this name any meaning.
  bool knows(const std::string& name) const;
  // What has been lowered that only the source can tell, and that the row has no answer for. Each stands for some
  // integer, and has no `expression` yet.
  const std::vector<Question>& questions() const { return questions_; }

  DType dtype(uint16_t parameter) const;
  DType dtype_called(const std::string& name, const Location& where) const;
  Expr dim(uint16_t tensor, size_t index);
  // Size, Shape or Stride of a tensor, with its text.
  Expr term(Op op, uint16_t tensor, int64_t axis = 0);
  // A tensor's size along an axis, where `...` counts as one.
  Expr extent(uint16_t tensor, size_t axis);
  // How many tiles cover an output along an axis of the grid. Of four axes, x has the first two.
  Expr tile_count(const Tiled& tiled, size_t axis);
  NodeId block(size_t axis);
  NodeId grid(size_t axis);

  // An operator's counters, each once. A Counter node has its place here.
  const std::vector<std::string>& counters() const { return counters_; }

 private:
  // Where a symbol is a bare dim.
  struct Sighting {
    uint16_t tensor;
    int64_t axis;
  };

  Number lower_unchecked(const Expression& expression);
  Number lower_operation(const Expression& expression);
  Number lower_name(const Expression& expression);
  Number lower_constant(const Expression& expression, const Constant& value);
  Number ask_source(const Expression& expression, const std::string& complaint = {});
  void round_to_scalar(Number& constant, const Number& other);
  Number lower_scalar(const Expression& expression, uint16_t index);
  NodeId lower_term(const Expression& expression);
  NodeId lower_term(const Expression& expression, const Declaration& temporary);
  NodeId lower_tile(const Expression& expression);
  Number define(const std::string& name, const Location& where, const std::function<Number()>& compute);
  NodeId remember(const std::string& name, NodeId node, const std::string& origin = {});

  bool is_defined(const std::string& name) const;
  bool is_batch(const std::string& name) const;
  std::optional<Constant> named_constant(const std::string& name) const;
  std::vector<Sighting> sources(const std::string& symbol, std::optional<uint16_t> except = std::nullopt) const;
  NodeId first_present(const std::vector<Sighting>& sources);
  Number lower_unbound(const Expression& expression);

  const Contract& contract_;
  const std::vector<Declaration>& parameters_;
  const Row& row_;
  std::optional<ptx::Shape> fixed_block_;
  Program program_;
  std::vector<Name> names_;
  std::map<std::string, Number> defined_;
  std::vector<std::string> counters_;
  std::vector<Question> questions_;
  std::vector<std::string> defining_;
  int depth_ = 0;
};

}  // namespace crosswarp
