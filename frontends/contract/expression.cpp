#include "frontends/contract/expression.h"

#include <algorithm>
#include <array>
#include <span>

#include "abi/contract/evaluate.h"
#include "frontends/contract/cpp_terms.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Kind = Expression::Kind;

constexpr int kMaxNesting = 128;

struct Operator {
  std::string_view text;
  Op op;
  bool swapped = false;
};

constexpr std::array kOr{Operator{"or", Op::Or}};
constexpr std::array kAnd{Operator{"and", Op::And}};
constexpr std::array<Operator, 6> kComparisons{{{"<", Op::Less},
                                                {"<=", Op::LessEqual},
                                                {">", Op::Less, true},
                                                {">=", Op::LessEqual, true},
                                                {"==", Op::Equal},
                                                {"!=", Op::NotEqual}}};
constexpr std::array kBitOr{Operator{"|", Op::BitOr}};
constexpr std::array kBitXor{Operator{"^", Op::BitXor}};
constexpr std::array kBitAnd{Operator{"&", Op::BitAnd}};
constexpr std::array<Operator, 2> kShifts{{{"<<", Op::ShiftLeft}, {">>", Op::ShiftRight}}};
constexpr std::array<Operator, 3> kProperties{
    {{"sms", Op::DeviceSms}, {"capability", Op::DeviceCapability}, {"shared", Op::DeviceShared}}};
constexpr std::array<Operator, 2> kSums{{{"+", Op::Add}, {"-", Op::Subtract}}};
constexpr std::array<Operator, 4> kProducts{
    {{"*", Op::Multiply}, {"/", Op::Divide}, {"//", Op::Divide}, {"%", Op::Modulo}}};

const Operator* find(std::span<const Operator> operators, std::string_view text) {
  const auto found = std::ranges::find(operators, text, &Operator::text);
  return found == operators.end() ? nullptr : &*found;
}

class Parser {
 public:
  explicit Parser(Scanner& scanner) : scanner_(scanner) {}

  Expression choice() {
    const Start from = start();
    Expression chosen = disjunction();
    if (!scanner_.accept("if")) return chosen;
    Expression condition = disjunction();
    scanner_.expect("else");
    return combine(from, Op::Select, std::move(condition), std::move(chosen), nested(&Parser::choice));
  }

  Expression template_argument() {
    const Start from = start();
    return accept_cpp_argument(scanner_) ? finish(from, {.kind = Kind::kSource}) : sum();
  }

 private:
  using Rule = Expression (Parser::*)();

  struct Start {
    size_t position;
    Location where;
  };

  Start start() const { return {scanner_.position(), scanner_.where()}; }

  Expression finish(const Start& from, Expression expression) const {
    expression.text = scanner_.text_since(from.position);
    expression.where = from.where;
    return expression;
  }

  static void check_nesting(const Location& where, int depth) {
    if (depth > kMaxNesting) refuse(where, "this expression is nested more than {} deep", kMaxNesting);
  }

  template <class... Operands>
  Expression combine(const Start& from, Op op, Operands... operands) const {
    Expression applied{.kind = Kind::kApply, .op = op, .height = 1 + std::max({operands.height...})};
    check_nesting(from.where, applied.height);
    (applied.operands.push_back(std::move(operands)), ...);
    return finish(from, std::move(applied));
  }

  Expression nested(Rule rule) {
    check_nesting(scanner_.where(), ++depth_);
    Expression inner = (this->*rule)();
    --depth_;
    return inner;
  }

  const Operator* accept(std::span<const Operator> operators) {
    const Operator* found = find(operators, scanner_.peek().text);
    if (found != nullptr) scanner_.take();
    return found;
  }

  Expression chain(std::span<const Operator> operators, Rule operand) {
    const Start from = start();
    Expression left = (this->*operand)();
    while (const Operator* found = accept(operators)) {
      left = combine(from, found->op, std::move(left), (this->*operand)());
      left.is_slash = found->text == "/";
    }
    return left;
  }

  Expression disjunction() { return chain(kOr, &Parser::conjunction); }
  Expression conjunction() { return chain(kAnd, &Parser::negation); }
  Expression bit_or() { return chain(kBitOr, &Parser::bit_xor); }
  Expression bit_xor() { return chain(kBitXor, &Parser::bit_and); }
  Expression bit_and() { return chain(kBitAnd, &Parser::shift); }
  Expression shift() { return chain(kShifts, &Parser::sum); }
  Expression sum() { return chain(kSums, &Parser::product); }
  Expression product() { return chain(kProducts, &Parser::unary); }

  Expression negation() {
    const Start from = start();
    return scanner_.accept("not") ? combine(from, Op::Not, nested(&Parser::negation)) : comparison();
  }

  Expression comparison() {
    const Start from = start();
    Expression left = bit_or();
    const Operator* found = accept(kComparisons);
    if (found == nullptr) return left;
    Expression right = bit_or();
    if (find(kComparisons, scanner_.peek().text) != nullptr) {
      refuse(scanner_.where(), "comparisons do not chain: join them with `and`");
    }
    if (found->swapped) std::swap(left, right);
    return combine(from, found->op, std::move(left), std::move(right));
  }

  Expression unary() {
    const Start from = start();
    if (scanner_.peek(scanner_.peek().text == "-" ? 1 : 0).kind == Scanner::Kind::kNumber)
      return finish(from, number());
    if (scanner_.accept("-")) return combine(from, Op::Subtract, Expression{}, nested(&Parser::unary));
    if (scanner_.accept("(")) {
      Expression inner = nested(&Parser::choice);
      scanner_.expect(")");
      return inner;
    }
    if (scanner_.peek().kind == Scanner::Kind::kString) {
      const std::string_view quoted = scanner_.take();
      return finish(from, {.kind = Kind::kString, .name = std::string(quoted.substr(1, quoted.size() - 2))});
    }
    if (accept_cpp_name(scanner_)) return finish(from, {.kind = Kind::kSource});
    const std::string name = scanner_.expect_name("an expression");
    if (scanner_.accept("(")) return finish(from, call(from, name));
    if (scanner_.accept(".")) return finish(from, member(name));
    return finish(from, {.kind = Kind::kName, .name = name});
  }

  Expression number() {
    const auto value = scanner_.expect_number();
    if (const auto* real = std::get_if<double>(&value)) return {.kind = Kind::kFloat, .real = *real};
    return {.integer = std::get<int64_t>(value)};
  }

  Expression call(const Start& from, const std::string& name) {
    if (name == "sizeof" || name == "present") {
      Expression term{.kind = name == "sizeof" ? Kind::kSizeof : Kind::kTensor, .op = Op::Present};
      term.name = scanner_.expect_name(name == "sizeof" ? "a dtype" : "a tensor");
      scanner_.expect(")");
      return term;
    }
    std::vector<Op> functions = all_ops();
    const auto name_of = [](Op op) { return info(op).function; };
    std::erase_if(functions, [&](Op op) { return name_of(op).empty(); });
    const auto function = std::ranges::find(functions, name, name_of);
    if (function == functions.end()) {
      refuse(from.where,
             "unknown function `{0}`; the functions are {1}, sizeof and present; a C++ source's own is `::{0}`", name,
             joined(functions, ", ", name_of));
    }
    std::vector<Expression> given;
    scanner_.read_list(")", [&] { given.push_back(nested(&Parser::choice)); });
    const auto wanted = static_cast<size_t>(node_operand_count(*function));
    if (given.size() != wanted)
      refuse(from.where, "{} is given {} arguments, but takes {}", name, given.size(), wanted);
    if (wanted == 1) return combine(from, *function, std::move(given[0]));
    return combine(from, *function, std::move(given[0]), std::move(given[1]));
  }

  Expression member(const std::string& name) {
    if (const Operator* property = name == "device" ? accept(kProperties) : nullptr)
      return {.kind = Kind::kApply, .op = property->op};
    const bool is_extent = name == "block" || name == "grid";
    if (const std::string_view axis = scanner_.peek().text; is_extent && (axis == "x" || axis == "y" || axis == "z")) {
      return {.kind = name == "block" ? Kind::kBlock : Kind::kGrid, .integer = scanner_.take()[0] - 'x'};
    }
    Expression term{.kind = Kind::kTensor, .op = Op::Size, .name = name};
    if (scanner_.accept("size")) return term;
    term.op = scanner_.peek().text == "shape" ? Op::Shape : Op::Stride;
    if (scanner_.accept("tile")) {
      term.kind = Kind::kTile;
    } else if (!scanner_.accept("shape") && !scanner_.accept("stride")) {
      if (name == "device") scanner_.refuse_expecting("`sms`, `capability` or `shared`");
      scanner_.refuse_expecting(is_extent ? "`x`, `y` or `z`" : "`size`, `shape`, `stride` or `tile`");
    }
    scanner_.expect("[");
    term.integer = scanner_.expect_integer();
    scanner_.expect("]");
    return term;
  }

  Scanner& scanner_;
  int depth_ = 0;
};

}  // namespace

Expression parse_expression(Scanner& scanner) { return Parser(scanner).choice(); }

Expression parse_template_argument(Scanner& scanner) { return Parser(scanner).template_argument(); }

Expression parse_expression(const Value& value, std::string_view what) {
  if (const auto* integer = std::get_if<int64_t>(&value.data)) {
    return {.integer = *integer, .text = std::to_string(*integer), .where = value.where};
  }
  if (const auto* real = std::get_if<double>(&value.data)) {
    return {.kind = Kind::kFloat, .real = *real, .text = formatted("{}", *real), .where = value.where};
  }
  if (!std::holds_alternative<std::string>(value.data)) refuse_type(value, what, "an integer or a string");
  Scanner scanner(value, what);
  Expression expression = parse_expression(scanner);
  scanner.expect_end();
  return expression;
}

}  // namespace crosswarp
