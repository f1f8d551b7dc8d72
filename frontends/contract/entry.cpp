#include "frontends/contract/entry.h"

#include <algorithm>

#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Form = EntryArgument::Form;

constexpr int kMaxStructNesting = 16;

void read_scratch(Scanner& scanner, EntryArgument& scratch) {
  scratch.form = Form::kScratch;
  scratch.value = parse_expression(scanner);
  while (scanner.accept(",")) {
    const std::string_view word = scanner.peek().text;
    if (word != "zeroed" && word != "index64") scanner.refuse_expecting("`zeroed` or `index64`");
    (word == "zeroed" ? scratch.zeroed : scratch.index64) = true;
    scanner.take();
  }
  scanner.expect(")");
}

void read_tensor_map(Scanner& scanner, EntryArgument& map) {
  map.form = Form::kTensorMap;
  map.value = parse_expression(scanner);
  while (scanner.accept(",")) {
    if (map.box.empty() && scanner.accept("box")) {
      scanner.expect("=");
      scanner.expect("[");
      scanner.read_list("]", [&] { map.box.push_back(parse_expression(scanner)); });
    } else if (!map.swizzle && scanner.accept("swizzle")) {
      scanner.expect("=");
      map.swizzle = parse_expression(scanner);
    } else {
      scanner.refuse_expecting("`box` or `swizzle`, once each");
    }
  }
  scanner.expect(")");
}

bool accept_call(Scanner& scanner, std::string_view name) {
  return scanner.peek(1).text == "(" && scanner.accept(name) && scanner.accept("(");
}

// A braced list, `scratch(..)`, `tensormap(..)` or an expression.
void read_value(Scanner& scanner, EntryArgument& argument, int depth) {
  if (depth > kMaxStructNesting) refuse(scanner.where(), "structs are nested more than {} deep", kMaxStructNesting);
  const size_t start = scanner.position();
  if (scanner.accept("{")) {
    argument.form = Form::kStruct;
    scanner.read_list("}", [&] {
      argument.members.push_back({.where = scanner.where()});
      read_value(scanner, argument.members.back(), depth + 1);
    });
  } else if (accept_call(scanner, "scratch")) {
    read_scratch(scanner, argument);
  } else if (accept_call(scanner, "tensormap")) {
    read_tensor_map(scanner, argument);
  } else {
    argument.value = parse_expression(scanner);
  }
  argument.text = argument.form == Form::kExpression ? argument.value.text : scanner.text_since(start);
}

EntryArgument read_argument(Scanner& scanner, const std::vector<EntryArgument>& before) {
  EntryArgument argument{.where = scanner.where()};
  if (scanner.peek(1).text == "=") {
    argument.keyword = scanner.expect_name("a parameter's name");
    scanner.expect("=");
    if (std::ranges::count(before, argument.keyword, &EntryArgument::keyword) > 0) {
      refuse(argument.where, "{} is passed twice", argument.keyword);
    }
  } else if (!before.empty() && !before.back().keyword.empty()) {
    refuse(argument.where, "an argument without a name cannot follow `{}=`", before.back().keyword);
  }
  read_value(scanner, argument, 0);
  return argument;
}

}  // namespace

std::string read_qualified_name(Scanner& scanner, std::string_view wanted) {
  std::string name = scanner.expect_name(wanted);
  while (scanner.accept("::")) name += "::" + scanner.expect_name(wanted);
  return name;
}

EntryCall parse_entry(const Value& value, const Signature& signature) {
  Scanner scanner(value, "`entry`");
  EntryCall call{.where = scanner.where()};
  call.function = read_qualified_name(scanner, "a function's name");
  if (scanner.accept("<"))
    scanner.read_list(">", [&] { call.template_arguments.push_back(parse_template_argument(scanner)); });
  if (scanner.accept("(")) {
    scanner.read_list(")", [&] { call.arguments.push_back(read_argument(scanner, call.arguments)); });
  } else {
    call.arguments = implied_entry(signature).arguments;
  }
  scanner.expect_end();
  return call;
}

EntryCall implied_entry(const Signature& signature) {
  EntryCall call{.function = signature.name, .where = signature.where};
  for (const Declaration& parameter : signature.parameters) {
    const Expression name = bare_name(parameter.name, parameter.where);
    call.arguments.push_back({.text = name.text, .where = name.where, .value = name});
  }
  return call;
}

}  // namespace crosswarp
