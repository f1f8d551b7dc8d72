#include "frontends/python/protocol.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "abi/base/dtype.h"
#include "abi/ptx/parser.h"
#include "frontends/support/options.h"

namespace crosswarp::python {
namespace {

using Json = nlohmann::json;

// Each in the order of its enum.
constexpr std::array<std::string_view, 10> kPassedKinds{"tensor", "scalar",  "integer",    "real",   "constant",
                                                        "null",   "scratch", "tensor_map", "struct", "global"};
constexpr std::array<std::string_view, 7> kParameterKinds{"scalar",      "tensor",     "compile_time", "hidden",
                                                          "unsupported", "tensor_map", "tuple"};
constexpr std::array<std::string_view, 9> kRoles{"value",        "address",   "size", "shape",     "stride",
                                                 "stride_bytes", "item_size", "zero", "tensor_map"};
constexpr std::array<std::string_view, 3> kForeignKinds{"void", "value", "pointer"};

struct IntegerOption {
  std::string_view key;
  int64_t min;
  int64_t max;
};

// Of all three languages together: only the script knows which of them a function is written in.
constexpr std::array<IntegerOption, 5> kIntegerOptions{
    {{"num_warps", 1, 32}, {"num_stages", 0, 32}, {"maxnreg", 1, 255}, {"num_ctas", 1, 16}, {"occupancy", 1, 32}}};
constexpr std::array<std::string_view, 2> kBooleanOptions{"enable_fp_fusion", "fastmath"};

// JSON has no infinities, so a float goes as text.
struct ConstantWriter {
  Json operator()(double real) const { return {{"float", formatted("{}", real)}}; }
  Json operator()(DType dtype) const { return {{"dtype", name_of(dtype)}}; }
  Json operator()(const auto& value) const { return value; }
};

Json write_options(const Request& request) {
  std::vector<std::string_view> known;
  std::ranges::transform(kIntegerOptions, std::back_inserter(known), &IntegerOption::key);
  known.insert(known.end(), kBooleanOptions.begin(), kBooleanOptions.end());
  const Options options(request, "a Python source", known);
  Json written = Json::object();
  const auto write = [&](std::string_view key, const auto& value) {
    if (value) written[key] = {{"value", *value}, {"where", describe(options.find(key)->where)}};
  };
  for (const auto& [key, min, max] : kIntegerOptions) write(key, options.integer(key, min, max));
  for (const std::string_view key : kBooleanOptions) write(key, options.boolean(key));
  return written;
}

Json write_passed(const Passed& passed) {
  Json axes = Json::array();
  for (const auto& [size, size_divisor, stride_divisor] : passed.axes) {
    axes.push_back(
        {{"size", size ? Json(*size) : Json()}, {"size_divisor", size_divisor}, {"stride_divisor", stride_divisor}});
  }
  Json members = Json::array();
  for (const Passed& member : passed.members) members.push_back(write_passed(member));
  return {{"kind", kPassedKinds.at(static_cast<size_t>(passed.kind))},
          {"keyword", passed.keyword},
          {"text", passed.text},
          {"where", describe(passed.where)},
          {"dtype", name_of(passed.dtype)},
          {"constant", std::visit(ConstantWriter{}, passed.constant)},
          {"fixed", passed.fixed ? Json(*passed.fixed) : Json()},
          {"members", members},
          {"divisor", passed.divisor},
          {"written", is_written(passed.mode)},
          {"overwritten", passed.mode == Mode::Out},
          {"zeroed", passed.zeroed},
          {"contiguous", passed.layout == Layout::Contiguous},
          {"strided", passed.layout == Layout::Strided},
          {"aliased", passed.aliased},
          {"axes", axes},
          {"rank", passed.rank},
          {"batch", passed.batch},
          {"optional", passed.optional},
          {"box", passed.box},
          {"swizzle", passed.swizzle ? Json(*passed.swizzle) : Json()}};
}

Json write_request(const Request& request) {
  if (!request.template_arguments.empty()) {
    fail_at(request.where, "{}: {} is a Python function, which takes no template arguments", request.kernel,
            request.function);
  }
  Json written{{"kernel", request.kernel},          {"function", request.function}, {"where", describe(request.where)},
               {"options", write_options(request)}, {"arguments", Json::array()},   {"constants", Json::object()}};
  for (const Passed& passed : request.arguments) written["arguments"].push_back(write_passed(passed));
  for (const Target target : request.targets) written["capabilities"].push_back(target.capability);
  for (const auto& [name, value] : request.constants) written["constants"][name] = std::visit(ConstantWriter{}, value);
  written["is_configured"] = request.is_configured;
  written["has_default_targets"] = request.has_default_targets;
  written["names"] = Json::object();
  for (const auto& [name, named] : request.names) written["names"][name] = write_passed(named);
  return written;
}

template <class Enum>
Enum read_enum(const auto& names, const Json& name) {
  return static_cast<Enum>(std::ranges::find(names, name.get<std::string>()) - names.begin());
}

std::optional<DType> read_dtype(const Json& name) {
  return name.is_null() ? std::nullopt : dtype_named(name.get<std::string>());
}

Constant read_constant(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_object()) return value.get<int64_t>();
  if (value.contains("dtype")) return read_dtype(value.at("dtype")).value();
  return std::strtod(value.at("float").get_ref<const std::string&>().c_str(), nullptr);
}

SourceParameter read_parameter(const Json& fields, size_t& next_word) {
  SourceParameter parameter{.kind = read_enum<SourceParameter::Kind>(kParameterKinds, fields.at("kind")),
                            .name = fields.at("name"),
                            .spelling = fields.at("spelling"),
                            .dtype = read_dtype(fields.at("dtype")),
                            .has_default = fields.at("has_default"),
                            .writable = fields.at("writable"),
                            .contiguous = fields.at("contiguous"),
                            .forwards = fields.at("forwards"),
                            .alignment = fields.at("alignment"),
                            .box = fields.at("box"),
                            .scratch_per_block = fields.at("scratch_per_block"),
                            .computed = fields.at("computed")};
  for (const Json& member : fields.at("members")) {
    parameter.members.push_back(read_parameter(member, next_word));
    std::ranges::copy(parameter.members.back().words, std::back_inserter(parameter.words));
  }
  if (const Json& swizzle = fields.at("swizzle"); !swizzle.is_null()) parameter.swizzle = swizzle.get<uint32_t>();
  if (const Json& value = fields.at("default"); !value.is_null()) {
    parameter.fallback = std::make_shared<const Passed>(Passed{
        .kind = Passed::Kind::kConstant, .text = "the default of " + parameter.name, .constant = read_constant(value)});
  }
  for (const Json& word : fields.at("words")) {
    parameter.words.push_back({.role = read_enum<Word::Role>(kRoles, word.at("role")),
                               .dtype = read_dtype(word.at("dtype")).value(),
                               .axis = word.at("axis"),
                               .parameter = next_word++});
  }
  return parameter;
}

// What the code does, whatever its names and parameters are.
std::vector<std::string> opcodes_of(const std::string& ptx) {
  std::vector<std::string> opcodes;
  const ptx::Module module = ptx::parse_module(ptx);
  ptx::for_each_statement(module, [&](const ptx::Statement& statement) {
    if (const auto* it = statement.as<ptx::Instruction>()) opcodes.push_back(joined(it->modifiers).append(it->opcode));
  });
  return opcodes;
}

ScriptEntry read_entry(const Json& fields) {
  CompiledEntry entry{.obstacle = fields.at("obstacle")};
  if (!entry.obstacle.empty()) return {.entry = std::move(entry)};
  if (const Json& bytes = fields.at("shared_bytes"); !bytes.is_null()) entry.shared_bytes = bytes.get<int64_t>();
  for (const Json& assumption : fields.at("assumptions")) {
    entry.assumptions.push_back({assumption.at("condition"), assumption.at("reason")});
  }
  size_t next_word = 0;
  for (const Json& parameter : fields.at("parameters"))
    entry.parameters.push_back(read_parameter(parameter, next_word));
  Module module{.may_widen = fields.at("may_widen"),
                .ptx = fields.at("ptx"),
                .libraries = fields.at("modules"),
                .assembler = fields.at("assembler").get<std::string>(),
                .assembler_options = fields.at("assembler_options"),
                .cubin_toolkit = fields.at("cubin_toolkit")};
  if (module.ptx.empty()) module.target = parse_target(fields.at("cubin_target").get<std::string>()).value();
  for (const Json& pair : fields.at("same_code")) {
    if (opcodes_of(pair.at("first")) != opcodes_of(pair.at("second"))) throw BuildError(pair.at("refusal"));
  }
  return {fields.at("compiler"), std::move(entry),           std::move(module),   fields.at("cubin_file"),
          fields.at("name"),     fields.at("max_registers"), fields.at("library")};
}

Configuration read_configuration(const Json& pairs) {
  Configuration configuration;
  for (const Json& pair : pairs) configuration.emplace_back(pair.at(0), read_constant(pair.at(1)));
  return configuration;
}

ForeignType read_foreign_type(const Json& fields) {
  return {read_enum<ForeignType::Kind>(kForeignKinds, fields.at("kind")), read_dtype(fields.at("dtype"))};
}

ForeignFunction read_declaration(const Json& fields) {
  ForeignFunction function{.name = fields.at("name"),
                           .where = {fields.at("place")},
                           .result = read_foreign_type(fields.at("result")),
                           .note = fields.at("note")};
  std::ranges::transform(fields.at("parameters"), std::back_inserter(function.parameters), read_foreign_type);
  return function;
}

}  // namespace

std::string write_job(const SourceFile& source, std::span<const Request> requests, const std::set<std::string>& tuned) {
  Json job{{"shown", source.shown}, {"tuned", tuned}, {"requests", Json::array()}};
  for (const Request& request : requests) job["requests"].push_back(write_request(request));
  return job.dump(-1, ' ', false, Json::error_handler_t::replace);
}

ScriptResult read_result(std::string_view text) {
  const Json fields = Json::parse(text);
  if (fields.contains("error")) throw BuildError(fields.at("error").get<std::string>());
  ScriptResult result;
  if (fields.contains("configurations")) {
    for (const auto& [function, listed] : fields.at("configurations").items())
      std::ranges::transform(listed, std::back_inserter(result.configurations[function]), read_configuration);
    fields.at("open_requests").get_to(result.open_requests);
    return result;
  }
  for (const Json& request : fields.at("entries")) {
    std::ranges::transform(request, std::back_inserter(result.entries.emplace_back()), read_entry);
  }
  std::ranges::transform(fields.at("declarations"), std::back_inserter(result.declarations), read_declaration);
  return result;
}

}  // namespace crosswarp::python
