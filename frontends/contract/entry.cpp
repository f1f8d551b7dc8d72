#include "frontends/contract/entry.h"

#include <algorithm>

#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

Expression read_value(Scanner& scanner) {
  const std::string_view first = scanner.peek().text;
  if (first == "{") refuse_unsupported(scanner.where(), "passing a struct");
  if ((first == "scratch" || first == "tensormap") && scanner.peek(1).text == "(") {
    refuse_unsupported(scanner.where(), formatted("`{}`", first));
  }
  return parse_expression(scanner);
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
  argument.value = read_value(scanner);
  return argument;
}

}  // namespace

EntryCall parse_entry(const Value& value, const Signature& signature) {
  Scanner scanner(value, "`entry`");
  EntryCall call{.where = scanner.where()};
  call.function = scanner.expect_name("a function's name");
  while (scanner.accept("::")) call.function += "::" + scanner.expect_name("a function's name");
  if (scanner.accept("<")) scanner.read_list(">", [&] { call.template_arguments.push_back(parse_sum(scanner)); });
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
    Expression name{
        .kind = Expression::Kind::kName, .name = parameter.name, .text = parameter.name, .where = parameter.where};
    call.arguments.push_back({.where = parameter.where, .value = std::move(name)});
  }
  return call;
}

}  // namespace crosswarp
