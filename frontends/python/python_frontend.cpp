// The Python front end: Triton, Numba and cuTile. One run of compile_kernels.py, in the user's Python, compiles all of
// a source's requests (protocol.h). This side checks what comes back against the PTX, and tidies it.
#include <algorithm>
#include <ranges>
#include <utility>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/ptx/cubin.h"
#include "abi/ptx/edit.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/passes/tidy.h"
#include "frontends/python/protocol.h"
#include "frontends/python/script_cache.h"
#include "frontends/support/process.h"
#include "frontends/support/source_text.h"
#include "frontends/support/toolchain.h"
#include "registry/files.h"

namespace crosswarp {
namespace python {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxResultBytes = size_t{1} << 31;
constexpr size_t kMaxPrinted = size_t{1} << 16;

// A compiler took the interpreter down with it, as LLVM does for an instruction that a target lacks.
struct Crash : BuildError {
  using BuildError::BuildError;
};

ScriptResult run_script(const SourceFile& source, std::span<const Request> requests,
                        const std::set<std::string>& tuned = {}) {
  read_source(source);
  for (const fs::directory_entry& earlier : fs::directory_iterator(source.work)) fs::remove_all(earlier);
  const fs::path python = require_tool(Tool::kPython, "compile " + source.shown);
  const fs::path project = fs::absolute(source.project / "");
  write_file_atomically(source.work / "job.json", write_job(source, requests, tuned));
  const Finished finished = run_script_cached(
      source,
      {.program = python,
       .arguments = {product_directory() / "share/crosswarp/python/compile_kernels.py", source.work, source.path},
       .directory = project,
       // A fixed hash seed fixes the iteration order of sets, and so makes the generated code reproducible.
       .environment = {{"PYTHONDONTWRITEBYTECODE", "1"}, {"PYTHONHASHSEED", "0"}, {"PYTHONSAFEPATH", ""}}});
  if (!fs::exists(source.work / "result.json")) {
    throw Crash(formatted("{}: {} ended with status {} before it had compiled the kernels:\n{}", source.shown,
                          python.native(), finished.status, finished.output));
  }
  // Triton's later passes print their diagnostics instead of raising them.
  const std::string printed =
      finished.output.empty() ? "" : "\nPython printed:\n" + finished.output.substr(0, kMaxPrinted);
  try {
    ScriptResult result = read_result(read_file(source.work / "result.json", kMaxResultBytes));
    for (ScriptEntry& it : result.entries | std::views::join) {
      if (!it.entry.obstacle.empty()) it.entry.obstacle += printed;
    }
    return result;
  } catch (const BuildError& error) {
    throw BuildError(error.what() + printed);
  }
}

// A compiler's parameter layout is not part of its interface, and changes between versions. So compare the sizes that
// the script predicted with the entry's own, and refuse a version that differs.
void check_layout(const Request& request, const ScriptEntry& compiled, const ptx::Entry& entry) {
  std::vector<size_t> expected;
  for (const SourceParameter& parameter : compiled.entry.parameters) {
    for (const Word& word : parameter.words) {
      expected.push_back(word.role == Word::Role::kTensorMap ? kTensorMapBytes : size_of(word.dtype));
    }
  }
  if (std::ranges::equal(expected, entry.parameters, {}, {}, &ptx::EntryParameter::size)) return;
  const auto size = [](const ptx::EntryParameter& parameter) { return std::to_string(parameter.size); };
  fail_at(request.where, "{}: {} is not supported: it gave {} parameters of [{}] bytes, where [{}] were expected",
          request.kernel, compiled.compiler, request.function, joined(entry.parameters, ", ", size), joined(expected));
}

ptx::Outline outline_of(const Module& module) {
  if (!module.ptx.empty()) return ptx::read_outline(module.ptx);
  ptx::Outline outline(read_cubin_entries(module.cubin));
  outline.target = module.target;
  return outline;
}

std::string amended(ptx::Module module, const ScriptEntry& wanted) {
  const ptx::Module library = ptx::parse_module(wanted.library);
  std::string entry;
  bool is_linked = false;
  for (ptx::Statement& statement : module) {
    const auto* function = statement.as<ptx::Function>();
    if (function == nullptr) continue;
    if (function->is_entry) {
      entry = function->name;
      if (wanted.max_registers == 0) continue;
      ptx::rewrite(statement, formatted("{} .maxnreg {}", statement.text, wanted.max_registers));
    } else if (!library.empty() && function->name == library.back().as<ptx::Function>()->name) {
      ptx::rewrite(statement, formatted("{};", library.back().text));
      is_linked = true;
    }
  }
  for (size_t i = 0; is_linked && i < library.size(); ++i) ptx::append(module, library[i]);
  const auto renamed = [&](const ptx::Token& token) -> std::optional<std::string> {
    const size_t at = wanted.name.empty() ? std::string::npos : token.text.find(entry);
    if (at == std::string::npos) return std::nullopt;
    return std::string(token.text).replace(at, entry.size(), wanted.name);
  };
  for (ptx::Statement& statement : module) ptx::respell(statement, renamed);
  return ptx::write_module(module);
}

CompiledEntry finish(const SourceFile& source, const Request& request, ScriptEntry compiled) {
  if (!compiled.entry.obstacle.empty()) return std::move(compiled.entry);
  // A Triton assertion names its file as the package does, relative to the project.
  const auto users = [&](const std::string& path) { return path_in_project(source, source.project / path); };
  Module& module = compiled.module;
  if (!module.ptx.empty()) module.ptx = amended(parse_and_tidy(module.ptx, users), compiled);
  for (std::string& library : module.libraries) library = ptx::write_module(parse_and_tidy(library, users));
  if (!compiled.cubin_file.empty()) module.cubin = read_file(source.work / compiled.cubin_file, kMaxResultBytes);
  const ptx::Outline outline = outline_of(module);
  if (outline.entries().size() != 1) {
    fail_at(request.where, "{}: {} made {} entries of {}, where one was expected", request.kernel, compiled.compiler,
            outline.entries().size(), request.function);
  }
  check_layout(request, compiled, outline.entries().front());
  module.target = outline.target;
  compiled.entry.module = std::make_shared<const Module>(std::move(module));
  compiled.entry.name = outline.entries().front().name;
  return std::move(compiled.entry);
}

class PythonFrontend final : public Frontend {
 public:
  explicit PythonFrontend(SourceFile source) : source_(std::move(source)) {}

  std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) override {
    try {
      return compile_together(requests);
    } catch (const Crash&) {
      if (std::ranges::none_of(requests, &Request::has_default_targets)) throw;
      return compile_by_target(requests);
    }
  }

  std::map<std::string, std::vector<Configuration>> configurations(const std::set<std::string>& functions) override {
    if (configurations_.empty()) configurations_ = run_script(source_, {}, functions).configurations;
    return configurations_;
  }

  Linkage linkage(const std::set<std::string>& /*names*/, const Request& /*request*/, Target /*target*/) override {
    return {.functions = declarations_};
  }

 private:
  std::vector<std::vector<CompiledEntry>> compile_together(std::span<const Request> requests) {
    ScriptResult result = run_script(source_, requests);
    if (!result.open_requests.empty()) {
      configurations_ = std::move(result.configurations);
      throw OpenChoices(std::move(result.open_requests));
    }
    std::vector<std::vector<CompiledEntry>> compiled(requests.size());
    for (size_t i = 0; i < requests.size(); ++i) {
      for (ScriptEntry& entry : result.entries.at(i))
        compiled[i].push_back(finish(source_, requests[i], std::move(entry)));
    }
    declarations_ = std::move(result.declarations);
    return compiled;
  }

  std::vector<std::vector<CompiledEntry>> compile_by_target(std::span<const Request> requests) {
    std::map<Target, std::vector<size_t>> askers;
    for (size_t i = 0; i < requests.size(); ++i) {
      for (const Target target : requests[i].targets) askers[target].push_back(i);
    }
    std::vector<std::vector<CompiledEntry>> compiled(requests.size());
    for (const auto& [target, places] : askers) {
      std::vector<Request> some;
      for (const size_t place : places) some.emplace_back(requests[place]).targets = {target};
      try {
        std::vector<std::vector<CompiledEntry>> made = compile_together(some);
        for (size_t i = 0; i < places.size(); ++i) compiled[places[i]].push_back(std::move(made[i].at(0)));
      } catch (const Crash& crash) {
        for (const size_t place : places) compiled[place].push_back({.obstacle = crash.what()});
      }
    }
    return compiled;
  }

  SourceFile source_;
  std::vector<ForeignFunction> declarations_;
  std::map<std::string, std::vector<Configuration>> configurations_;
};

}  // namespace
}  // namespace python

std::unique_ptr<Frontend> make_python_frontend(SourceFile source) {
  return std::make_unique<python::PythonFrontend>(std::move(source));
}

}  // namespace crosswarp
