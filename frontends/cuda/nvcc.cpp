// nvcc pastes its arguments into shell commands, so the only text of the user's on its command line is flags that have
// been checked. Folders are reached through symbolic links with plain names, and defines go through a response file.
// The links also keep the user's folder out of __FILE__.
#include "frontends/cuda/nvcc.h"

#include <charconv>
#include <ranges>
#include <set>

#include "abi/base/error.h"
#include "abi/ptx/edit.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/cuda/headers.h"
#include "frontends/cuda/layouts.h"
#include "frontends/cuda/nvcc_cache.h"
#include "frontends/passes/tidy.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/process.h"
#include "frontends/support/toolchain.h"
#include "registry/files.h"

namespace crosswarp::cuda {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxOutputBytes = size_t{1} << 30;
constexpr std::string_view kSourceLink = "crosswarp-source/";

std::string include_link(size_t index) { return formatted("crosswarp-include-{}/", index); }

void link_folder(const fs::path& target, const fs::path& link) {
  fs::create_directory_symlink(target, link.parent_path());  // Without the trailing slash.
}

// The host preprocessor's flags. Every character of a define is escaped, so that none is read as syntax.
std::string response_file(const Settings& settings) {
  std::string text = formatted("{}\n-fmacro-prefix-map={}=\n", kListSearchPath, kSourceLink);
  for (size_t i = 0; i < settings.includes.size(); ++i) text += formatted("-fmacro-prefix-map={}=\n", include_link(i));
  for (const std::string& define : settings.defines) {
    text += "-D";
    for (const char c : define) text += {'\\', c};
    text += '\n';
  }
  return text;
}

// Creates the run's folder, with its links, its response file and unit.cu.
void lay_out(const SourceFile& source, const Job& job, const fs::path& folder) {
  const std::string name = source.path.filename();
  if (name.find_first_of("\"\r\n") != std::string::npos) {
    fail_at({source.shown}, "C++ cannot include a file whose name holds a double quote or a line break; rename it");
  }
  if (folder.native().find_first_of("\"$`\\") != std::string::npos) {
    fail_at({source.shown}, "nvcc cannot work in {}, whose path holds one of \" $ ` \\; set TMPDIR to another folder",
            source.work.native());
  }
  fs::create_directory(folder);
  link_folder(source.path.parent_path(), folder / kSourceLink);
  for (size_t i = 0; i < job.settings.includes.size(); ++i) {
    link_folder(job.settings.includes[i], folder / include_link(i));
  }
  for (const char* header : {"probe.cuh", "members.cuh", "functions.cuh", "wrappers.cuh"}) {
    fs::create_symlink(product_directory() / "share/crosswarp/cuda" / header, folder / header);
  }
  write_file_atomically(folder / "defines", response_file(job.settings));
  write_file_atomically(folder / "unit.cu",
                        write_probes(formatted("{}{}", kSourceLink, name), job.requests, job.settings.halves) +
                            write_function_probes(job.functions));
}

// The run for the code keeps source lines. The one `for_layouts` has all of the debugging information.
Finished compile_in(const fs::path& folder, const SourceFile& source, const Job& job, bool for_layouts) {
  Command command{.program = require_tool(Tool::kNvcc, "compile " + source.shown),
                  .arguments = {"-ptx", "-arch=" + name_of(job.target), "--keep", for_layouts ? "-G" : "-lineinfo",
                                "-Xcompiler=@defines", "--expt-relaxed-constexpr", "unit.cu", "-o", "unit.ptx"},
                  .directory = folder,
                  .environment = {{"TMPDIR", folder}}};
  for (size_t i = 0; i < job.settings.includes.size(); ++i) command.arguments.push_back("-I" + include_link(i));
  command.arguments.insert(command.arguments.end(), job.settings.flags.begin(), job.settings.flags.end());
  if (for_layouts) command.arguments.push_back(formatted("-D{}", kLayoutsMacro));
  lay_out(source, job, folder);
  return run_nvcc_cached(source, command);
}

std::string preprocessed_in(const fs::path& folder) { return read_file(folder / "unit.cpp1.ii", kMaxOutputBytes); }

// Maps a path in nvcc's output to the user's file, or to nothing if it is not behind one of the links. The part before
// the link is ignored, since cached output has an earlier build's folder there.
std::optional<std::string> users_path(const std::string& path, const SourceFile& source, const Settings& settings) {
  for (size_t i = 0; i <= settings.includes.size(); ++i) {
    const std::string link = i == 0 ? std::string(kSourceLink) : include_link(i - 1);
    const fs::path folder = i == 0 ? source.path.parent_path() : settings.includes[i - 1];
    if (const size_t at = path.rfind(link); at != std::string::npos) {
      return path_in_project(source, folder / path.substr(at + link.size()));
    }
  }
  return std::nullopt;
}

// Names with internal linkage hold eight hexadecimal digits that hash the unit's path. Zero
// them, for reproducible builds.
std::optional<std::string> without_path_hashes(const ptx::Token& token) {
  constexpr std::string_view kAfterHash = "_7_unit_cu_";
  constexpr size_t kDigits = 8;
  std::optional<std::string> name;
  for (size_t at = kDigits; (at = token.text.find(kAfterHash, at)) != std::string::npos; at += kAfterHash.size()) {
    name = name.value_or(std::string(token.text)).replace(at - kDigits, kDigits, kDigits, '0');
  }
  return name;
}

// nvcc's words, with each place as the user knows it: "kernels/scale.cu:12:" for "crosswarp-source/scale.cu(12):".
std::string in_users_terms(std::string_view output, const SourceFile& source, const Settings& settings) {
  std::string text;
  for (const auto& part : std::views::split(output, '\n')) {
    std::string line(part.begin(), part.end());
    if (line.empty() || line.find("unit.cu") != std::string::npos) continue;
    const size_t close = line.find("): ");
    const size_t open = line.rfind('(', close);
    if (line[0] != ' ' && close != std::string::npos && open != std::string::npos &&
        line.find_first_not_of("0123456789", open + 1) == close) {
      line.erase(close, 1)[open] = ':';
    }
    replace_all(line, kSourceLink, (fs::path(source.shown).parent_path() / "").native());
    for (size_t i = 0; i < settings.includes.size(); ++i) {
      replace_all(line, include_link(i), (settings.includes[i] / "").native());
    }
    text += "\n" + line;
  }
  return text;
}

// `error` is nvcc's first line about the request's probe.
[[noreturn]] void fail_to_find(const SourceFile& source, const Request& request, std::string_view error,
                               const std::vector<Declaration>& declarations) {
  std::set<std::string_view> kernels;
  for (const Declaration& declaration : declarations) kernels.insert(declaration.name);
  if (!kernels.contains(unqualified(request.function))) {
    fail_at(request.where, "{}: {} has no __global__ function named {}; it has {}", request.kernel, source.shown,
            request.function, kernels.empty() ? "none at all" : joined(kernels));
  }
  if (error.find("cw_choose_") == std::string_view::npos) {
    fail_at(request.where, "{}: cannot use {} of {}, whose namespaces must be written out: {}", request.kernel,
            cpp_name(request), source.shown, error);
  }
  fail_at(request.where,
          "{}: {} is not one function of {}. Give a template its arguments, as in {}<f32, 4>(...); "
          "overloads must differ in their number of parameters, or in the type of a tensor or a scalar that is passed",
          request.kernel, cpp_name(request), source.shown, request.function);
}

// Explains a failed run. The file that the first error is in tells whose fault it is: the source's, or a contract's.
[[noreturn]] void fail_to_compile(const SourceFile& source, const Job& job, const fs::path& folder,
                                  const Finished& finished) {
  const std::string said = without_search_path(finished.output);
  const std::string_view output = said;
  if (output.find("host compiler properties") != std::string_view::npos) {
    fail_at({source.shown},
            "nvcc needs a host C++ compiler, and could not run one. Install g++ (`apt install g++`, or `conda install "
            "-c conda-forge gxx`), or set NVCC_CCBIN to its path. nvcc said:{}",
            in_users_terms(output, source, job.settings));
  }
  constexpr std::string_view kError = "): error: ";
  const size_t error = output.find(kError);
  const std::string_view from_place = output.substr(output.rfind('\n', error) + 1);
  if (error != std::string_view::npos && from_place.starts_with(kMembersFile)) {
    fail_at({source.shown},
            "a struct that `entry` passes cannot be taken apart. That needs C++17, and no bit-field or anonymous "
            "union among its members: declare whole integers, and give the union a name. nvcc said:{}",
            in_users_terms(output, source, job.settings));
  }
  const bool in_probe = error != std::string_view::npos && from_place.starts_with(kProbeFile);
  if (in_probe && (from_place.starts_with(kEndFile) || output.find("At end of source") != std::string_view::npos)) {
    fail_at({source.shown}, "it ends in the middle of a declaration: a '}}' or a ';' is missing");
  }
  if (in_probe) {
    size_t index = 0;
    size_t line = 0;
    const char* end = std::to_address(from_place.end());
    std::from_chars(std::from_chars(&from_place[kProbeFile.size()], end, index).ptr + 1, end, line);
    const Request& request = *job.requests.at(index);
    const std::string_view rest = output.substr(error + kError.size());
    const std::string_view reason = rest.substr(0, rest.find('\n'));
    if (line < kFirstGlobalLine) fail_to_find(source, request, reason, read_declarations(preprocessed_in(folder)));
    if (line >= kFirstQuestionLine) {
      const Question& question = request.questions.at(line - kFirstQuestionLine);
      if (!question.complaint.empty() && reason.ends_with("is undefined"))
        fail_at(question.where, "{}: {}", request.kernel, question.complaint);
      fail_at(question.where, "{}: `{}` is no constant number of {}: {}", request.kernel, question.text, source.shown,
              reason);
    }
    fail_at(request.where, "{}: `globals` names {}, which is no __constant__ or __device__ variable of {}: {}",
            request.kernel, request.globals.at(line - kFirstGlobalLine), source.shown, reason);
  }
  // Errors in a probe only echo the user's own.
  const std::string_view users = output.substr(0, output.find(formatted("\n{}", kProbeFile)));
  fail_at({source.shown}, "nvcc failed for {}, with status {}:{}", name_of(job.target), finished.status,
          in_users_terms(users, source, job.settings));
}

// -G changes the generated code, so the layouts come from a separate run, whose code is discarded.
void describe_opaque_types(const SourceFile& source, const Job& job, const fs::path& folder,
                           std::vector<Probe>& probes) {
  const auto refuse = [&](std::string_view reason) {
    fail_at({source.shown},
            "a kernel or variable has a class whose members only `nvcc -G` can tell, but {}\nUse a plain struct, and "
            "for a pointer to one, void*",
            reason);
  };
  if (const Finished finished = compile_in(folder, source, job, true); finished.status != 0) {
    refuse("that failed:" + in_users_terms(without_search_path(finished.output), source, job.settings));
  }
  const std::string ptx = read_file(folder / "unit.ptx", kMaxOutputBytes);
  ptx::Module module = ptx::parse_module(ptx, ptx::Bodies::kDefer);
  std::vector<Probe> described = take_probes(module, job.requests);
  try {
    add_layouts(described, module);
  } catch (const Error& error) {
    refuse("what that wrote cannot be read: " + error.message);
  }
  for (size_t i = 0; i < probes.size(); ++i) {
    probes[i].parameters = std::move(described[i].parameters);
    for (size_t k = 0; k < probes[i].globals.size(); ++k) {
      probes[i].globals[k].parameters = std::move(described[i].globals[k].parameters);
    }
  }
}

}  // namespace

Compiled run_nvcc(const SourceFile& source, const Job& job, const fs::path& folder) {
  const Finished finished = compile_in(folder, source, job, false);
  if (finished.status != 0) fail_to_compile(source, job, folder, finished);
  const auto users = [&](const std::string& path) { return users_path(path, source, job.settings); };
  const std::string written = read_file(folder / "unit.ptx", kMaxOutputBytes);
  ptx::Module module = parse_and_tidy(written, users);
  for (ptx::Statement& statement : module) ptx::respell(statement, without_path_hashes);
  Compiled compiled{.probes = take_probes(module, job.requests),
                    .functions = take_function_probes(module, job.functions.size()),
                    .preprocessed = preprocessed_in(folder)};
  compiled.ptx = ptx::write_module(module);
  if (needs_layouts(compiled.probes)) describe_opaque_types(source, job, folder.native() + "-layouts", compiled.probes);
  return compiled;
}

}  // namespace crosswarp::cuda
