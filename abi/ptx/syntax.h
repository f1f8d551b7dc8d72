// The syntax tree of PTX: a module is a list of statements, and a function holds the statements of its body.
// docs/design/ptx.md says who uses it.
//
// A statement has a `text`, which is all that the writer reads, and a `form`, which is what the parser found in that
// text. They always agree, because only the parser makes statements: an edit (edit.h) moves, drops or replaces them.
// Names are views of the source, which must outlive the tree. Any number of threads may read a tree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "abi/ptx/type.h"

namespace crosswarp::ptx {

// Constant expressions are already evaluated.
struct Operand {
  enum class Kind : uint8_t {
    kName,  // A register, variable, label or function, plus `bits` bytes. `_` is the sink.
    kInteger,
    kFloat32,  // 0f3F800000
    kFloat64,  // 1.5, 0d3FF8000000000000
    kAddress,  // [items[0]]
    kVector,   // {a, b}
    kList,     // (a, b)
    kPair,     // d|p
  };

  Kind kind = Kind::kInteger;
  std::string_view name;
  std::string_view selector;  // "x" in %tid.x, "b0" in %r1.b0, "unified" in [a].unified
  bool negated = false;       // !p, -a
  bool is_computed = false;   // `bits` came from an expression, and not from one literal with a sign.
  uint64_t bits = 0;
  std::optional<uint64_t> index;  // a[3], in elements. For a[%r] it is 0, and `items` holds the register.
  std::vector<Operand> items;

  // Only in initialisers.
  bool generic = false;    // generic(a)
  uint64_t byte_mask = 0;  // 0xFF00(a)

  bool is_number() const { return kind >= Kind::kInteger && kind <= Kind::kFloat64; }
};

// `@%p ld.global.f32 %f, [%rd];`. Any opcode and any modifiers are accepted.
struct Instruction {
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // Without their dots.
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  int line = 0;  // Of the opcode.

  bool has(std::string_view modifier) const { return std::ranges::count(modifiers, modifier) != 0; }
  bool is_one_of(std::initializer_list<std::string_view> opcodes) const {
    return std::ranges::count(opcodes, opcode) != 0;
  }
};

// A register, a variable or a parameter. Its size and alignment are not checked against any device's limits.
struct Variable {
  std::string_view name;
  Space space = Space::kRegister;
  Type type;
  std::string_view type_name;          // Empty for a type that type.h lacks, such as .texref. `type` is then a byte.
  std::string_view unknown_qualifier;  // The first, without its dot.
  unsigned vector = 1;
  uint64_t elements = 1;  // Over all dimensions, and at most 2^56. 0 for an array without a size.
  uint64_t alignment = 1;
  uint64_t family = 0;  // %r<8> declares %r0 to %r7.
  bool is_array = false;
  bool is_extern = false;
  bool has_initialiser = false;
  std::map<uint64_t, std::string> initial;  // Runs of its initial bytes, by offset. The rest are zero.
  std::map<uint64_t, Operand> addresses;    // The addresses in its initialiser, by byte offset.
  int line = 0;

  uint64_t bytes() const { return elements * vector * type.bytes(); }
};

// `.reg .b32 a, b;`
struct Declaration {
  std::vector<Variable> variables;
};

// `name:`, or `name: .branchtargets a, b;`, which names a table and marks no place.
struct Label {
  std::string_view name;
  std::vector<std::string_view> branch_targets;
};

// Opens or closes a scope. A body is a flat list with its braces in it, so no walk recurses however deep they nest.
struct Brace {
  bool opens = false;
};

struct Position {
  uint64_t file = 0;
  uint64_t line = 0;  // 0 where the compiler merged code from several lines.
  uint64_t column = 0;

  auto operator<=>(const Position&) const = default;
};

// `.loc`: the source position of the instructions that follow.
struct Loc {
  Position position;
  std::optional<Position> inlined_at;
  std::string_view comment;  // The rest of its line, where LLVM lists the callers. The writer drops it.
};

// `.file`
struct File {
  uint64_t number = 0;
  std::string_view path;  // With its quotes and escapes.
};

// .version, .target, .address_size, .alias, .section, .pragma, .callprototype, .calltargets, or a lone `;`.
struct Directive {
  std::string_view name;
  std::vector<std::string_view> arguments;  // Of the first four. For a .section, its name.
};

using Shape = std::array<int64_t, 3>;

// All of a function but its body.
struct Prototype {
  std::string_view name;
  int line = 0;  // Of the name.
  bool is_entry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<Shape> required_block;    // .reqntid
  std::optional<Shape> max_block;         // .maxntid
  std::optional<Shape> required_cluster;  // .reqnctapercluster
};

struct Statement;
using Body = std::vector<Statement>;
using Module = std::vector<Statement>;

struct Function : Prototype {
  bool is_extern = false;
  Body body;  // With its outer braces. Empty if the function is only declared.
};

// The only statement of a body that has not been parsed yet: see Bodies::kDefer.
struct DeferredBody {};

struct Statement {
  using Form = std::variant<std::monostate, Instruction, Declaration, Label, Brace, Loc, File, Directive, Function,
                            DeferredBody>;

  Form form;
  // Why the parser did not understand it, as "line N: ...". `form` then holds only what came before that point.
  std::string error;
  std::string_view text;                     // From its first token to its last. A function's stops before the body.
  int line = 0;                              // Of its first token.
  std::shared_ptr<const std::string> owner;  // Holds `text`, if an edit made this statement.

  // Null if it has another form.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&form);
  }
  template <class T>
  T* as() {
    return std::get_if<T>(&form);
  }

  bool is_directive(std::string_view name) const { return as<Directive>() != nullptr && as<Directive>()->name == name; }

  // Throws `error`, if there is one.
  void require_understood() const;

  // The names that it refers to, as operands or in initialisers. If it is not understood, every name in it.
  std::vector<std::string_view> names_used() const;
  // The function, alias or first variable that it declares. Empty for any other statement.
  std::string_view declared_name() const;
};

// Each name gives its definition, or else its declaration. An alias gives the definition that it leads to, if there is
// one. A function whose prototype is not understood is left out. The result points into the module.
std::map<std::string_view, const Function*> functions_by_name(const Module& module);

// Visits every statement in source order: a function, and then its body.
template <class Statements, class Visit>
void for_each_statement(Statements& statements, Visit&& visit) {
  for (auto& statement : statements) {
    visit(statement);
    if (auto* function = statement.template as<Function>()) for_each_statement(function->body, visit);
  }
}

}  // namespace crosswarp::ptx
