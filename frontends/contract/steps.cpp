#include "frontends/contract/steps.h"

#include <algorithm>

#include "abi/base/limits.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// The scanner takes `::` for one token.
WrittenView read_subscript(Scanner& scanner) {
  WrittenView view{.kind = ViewKind::Slice, .where = scanner.where()};
  const auto read_part = [&] {
    const std::string_view next = scanner.peek().text;
    const bool is_missing = next == ":" || next == "::" || next == "," || next == "]";
    view.operands.push_back(is_missing ? std::nullopt : std::optional(parse_expression(scanner)));
  };
  read_part();
  if (scanner.accept("::")) {
    view.operands.emplace_back();
    read_part();
  }
  while (view.operands.size() < 3 && scanner.accept(":")) read_part();
  if (view.operands.size() > 1) {
    view.operands.resize(3);
  } else if (view.operands.front()) {
    view.kind = ViewKind::Index;
  } else {
    scanner.refuse_expecting("an index or a slice");
  }
  return view;
}

// An index takes its axis away. After `...`, axes count from the end.
void read_subscripts(Scanner& scanner, std::vector<WrittenView>& views) {
  int32_t axis = 0;
  std::optional<size_t> dots;
  scanner.read_list("]", [&] {
    if (!dots && scanner.accept("...")) {
      dots = views.size();
      return;
    }
    WrittenView& view = views.emplace_back(read_subscript(scanner));
    view.axis = axis;
    if (view.kind == ViewKind::Slice) ++axis;
  });
  for (size_t i = dots.value_or(views.size()); i < views.size(); ++i)
    views[i].axis = -static_cast<int32_t>(views.size() - i);
}

std::optional<ViewKind> accept_view_function(Scanner& scanner) {
  if (scanner.peek(1).text != "(") return std::nullopt;
  if (scanner.accept("reshape")) return ViewKind::Reshape;
  if (scanner.accept("transpose")) return ViewKind::Transpose;
  return scanner.accept("expand") ? std::optional(ViewKind::Expand) : std::nullopt;
}

void read_passed(Scanner& scanner, WrittenArgument& argument, size_t depth) {
  const Location where = scanner.where();
  const auto check_count = [&](size_t count) {
    if (count > kMaxViewOps) refuse(where, "this takes more than {} views of one tensor", kMaxViewOps);
  };
  check_count(depth);
  if (const std::optional<ViewKind> kind = accept_view_function(scanner)) {
    scanner.expect("(");
    read_passed(scanner, argument, depth + 1);
    WrittenView view{.kind = *kind, .where = where};
    if (scanner.peek().text != ")") scanner.expect(",");
    scanner.read_list(")", [&] { view.operands.emplace_back(parse_expression(scanner)); });
    if (kind == ViewKind::Transpose && view.operands.size() != 2)
      refuse(where, "transpose takes a tensor and two axes");
    if (view.operands.size() > kMaxRank) refuse(where, "this has more than {} sizes", kMaxRank);
    argument.views.push_back(std::move(view));
  } else if (depth > 0 || scanner.peek(1).text == "[") {
    argument.value = bare_name(scanner.expect_name("a tensor"), where);
  } else {
    argument.value = parse_expression(scanner);
    return;
  }
  while (scanner.accept("[")) read_subscripts(scanner, argument.views);
  check_count(argument.views.size());
}

WrittenStep read_call(const Value& value) {
  Scanner scanner(value, "a step");
  WrittenStep step{.where = scanner.where()};
  step.is_built_in = scanner.accept("::");
  step.name = scanner.expect_name("the name of a kernel");
  scanner.expect("(");
  scanner.read_list(")", [&] {
    WrittenArgument argument{.where = scanner.where()};
    if (scanner.peek(1).text == "=") {
      argument.keyword = scanner.expect_name("a parameter's name");
      scanner.expect("=");
    } else if (!step.arguments.empty() && !step.arguments.back().keyword.empty()) {
      refuse(argument.where, "an argument without a name cannot follow `{}=`", step.arguments.back().keyword);
    }
    const size_t start = scanner.position();
    read_passed(scanner, argument, 0);
    argument.text = scanner.text_since(start);
    step.arguments.push_back(std::move(argument));
  });
  scanner.expect_end();
  step.text = scanner.text_since(0);
  return step;
}

// The scanner would take "0..n" for a number, so each side of the dots is scanned alone.
WrittenStep read_loop(const Value& value) {
  const std::string& text = as_string(value, "`for`");
  const size_t dots = text.find("..");
  if (dots == std::string::npos) refuse(value.where, R"(`for` takes a counter and a range, as in "i in 0..n")");
  const Value head{text.substr(0, dots), value.where};
  Value tail{text.substr(dots + 2), value.where};
  if (tail.where.column != 0) tail.where.column += static_cast<int>(dots + 2);
  Scanner scanner(head, "`for`");
  WrittenStep step{.kind = StepKind::For, .where = value.where, .name = scanner.expect_name("a counter's name")};
  scanner.expect("in");
  step.expressions = {parse_expression(scanner), parse_expression(tail, "`for`")};
  scanner.expect_end();
  step.text = formatted("{} in {}..{}", step.name, step.expressions[0].text, step.expressions[1].text);
  return step;
}

void read_steps(const Value& list, size_t depth, std::vector<WrittenStep>& steps) {
  if (one_or_many(list).empty()) refuse(list.where, "`steps` is empty");
  if (depth > kMaxStepNesting) refuse(list.where, "`if` and `for` are nested more than {} deep", kMaxStepNesting);
  for (const Value& item : one_or_many(list)) {
    if (steps.size() == kMaxSteps) refuse(item.where, "it has more than {} steps", kMaxSteps);
    const auto* table = std::get_if<Value::Table>(&item.data);
    if (table == nullptr) {
      steps.push_back(read_call(item));
      continue;
    }
    check_keys(*table, {"if", "for", "steps"});
    const Value* inner = find_key(*table, "steps");
    if (inner == nullptr || table->size() != 2)
      refuse(item.where, "a table among the steps has `steps`, and either `if` or `for`");
    const size_t at = steps.size();
    if (const Value* condition = find_key(*table, "if")) {
      const Expression holds = parse_expression(*condition, "`if`");
      steps.push_back({.kind = StepKind::If, .text = holds.text, .where = holds.where, .expressions = {holds}});
    } else {
      steps.push_back(read_loop(*find_key(*table, "for")));
    }
    read_steps(*inner, depth + 1, steps);
    steps[at].body = steps.size() - at - 1;
  }
}

}  // namespace

std::vector<WrittenStep> parse_steps(const Value& value) {
  std::vector<WrittenStep> steps;
  read_steps(value, 0, steps);
  return steps;
}

}  // namespace crosswarp
