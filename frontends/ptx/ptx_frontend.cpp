// The front end for a .ptx file from any compiler. The file is tidied and shipped as it is, and each parameter is
// described from the entry's prototype alone.
#include <algorithm>
#include <utility>

#include "abi/base/dtype.h"
#include "abi/base/error.h"
#include "abi/ptx/edit.h"
#include "abi/ptx/lines.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/frontend.h"
#include "frontends/passes/tidy.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/options.h"
#include "frontends/support/source_text.h"

namespace crosswarp {
namespace {

constexpr int kOldestVersion = 70;
constexpr int kOldestCapability = 70;

SourceParameter describe_parameter(const ptx::EntryParameter& declared, size_t index) {
  SourceParameter parameter{.name = declared.name, .spelling = "." + declared.type};
  const char family = declared.type.front();
  const auto dtype = declared.type == "bf16" ? DType::BF16
                                             : dtype_named(formatted("{}{}",
                                                                     family == 's'   ? 'i'
                                                                     : family == 'b' ? 'u'
                                                                                     : family,
                                                                     declared.type.substr(1)));
  if (declared.is_array || !dtype) {
    parameter.kind = SourceParameter::Kind::kBytes;
    parameter.words = {{.role = Word::Role::kZero, .parameter = index}};
    parameter.bytes = declared.size;
    parameter.alignment = declared.alignment;
    parameter.spelling += formatted(" of {} bytes", declared.size);
    return parameter;
  }
  // Compilers write .u32 for an int and .b32 for a float, so those say only how wide it is. An .s64 may be an
  // address too.
  if ((is_signed(*dtype) && dtype != DType::I64) || is_float(*dtype)) parameter.dtype = dtype;
  parameter.words.push_back({.dtype = *dtype, .parameter = index});
  return parameter;
}

std::string show_entry(const ptx::Entry* entry) {
  const std::string readable = demangled(entry->name);
  return readable == entry->name ? readable : formatted("{}, which is {}", entry->name, readable);
}

// Whether `wanted` is the entry's C++ name, with or without its namespaces and template arguments.
bool has_cpp_name(const ptx::Entry& entry, std::string wanted) {
  std::string name = function_name(demangled(entry.name));
  std::erase(name, ' ');
  std::erase(wanted, ' ');
  if (!wanted.ends_with('>')) name.resize(std::min(name.find('<'), name.size()));
  return name == wanted || name.ends_with("::" + wanted);
}

class PtxFrontend final : public Frontend {
 public:
  explicit PtxFrontend(SourceFile source) : source_(std::move(source)) {}

  std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) override {
    read();
    std::vector<std::vector<CompiledEntry>> compiled;
    for (const Request& request : requests) compiled.push_back(entries_for(request));
    return compiled;
  }

 private:
  void read() {
    const std::string text = read_source(source_);
    try {
      ptx::Module tree = parse_and_tidy(text, [](const std::string& /*path*/) { return std::nullopt; });
      // Tidying leaves the files last. Without any, messages name lines of the PTX file itself.
      if (tree.empty() || tree.back().as<ptx::File>() == nullptr) {
        ptx::append(tree, ptx::parse_statement(".file 1 " + ptx::quote_path(source_.shown)));
      }
      std::string ptx = ptx::write_module(tree);
      outline_ = ptx::read_outline(ptx);
      module_ = std::make_shared<Module>(Module{.target = outline_.target, .ptx = std::move(ptx)});
    } catch (const Error& error) {
      throw BuildError(formatted("{}:{}", source_.shown, error.message.substr(std::string_view("line ").size())));
    }
    if (outline_.version < kOldestVersion || outline_.target.capability < kOldestCapability) {
      fail_at({source_.shown}, "this is PTX {} for {}, but the oldest supported is PTX {} for sm_{}",
              dotted(outline_.version), name_of(outline_.target), dotted(kOldestVersion), kOldestCapability);
    }
  }

  const ptx::Entry& find_entry(const Request& request) const {
    const std::string wanted = cpp_name(request);
    if (const ptx::Entry* exact = outline_.find(wanted)) return *exact;
    std::vector<const ptx::Entry*> all;
    std::vector<const ptx::Entry*> matches;
    for (const ptx::Entry& entry : outline_.entries()) {
      all.push_back(&entry);
      if (has_cpp_name(entry, wanted)) matches.push_back(&entry);
    }
    if (matches.size() == 1) return *matches.front();
    if (all.empty()) fail_at(request.where, "{}: {} has no .entry at all", request.kernel, source_.shown);
    if (matches.empty()) {
      fail_at(request.where, "{}: {} has no entry named {}. Its entries are:\n  {}", request.kernel, source_.shown,
              wanted, joined(all, "\n  ", show_entry));
    }
    fail_at(request.where, "{}: {} has {} entries named {}. Use the mangled name of one:\n  {}", request.kernel,
            source_.shown, matches.size(), wanted, joined(matches, "\n  ", show_entry));
  }

  std::vector<CompiledEntry> entries_for(const Request& request) const {
    const Options options(request, "PTX", {});
    const ptx::Entry& entry = find_entry(request);
    CompiledEntry compiled{.name = entry.name, .host_fills_variables = true};
    for (const ptx::EntryParameter& declared : entry.parameters) {
      compiled.parameters.push_back(describe_parameter(declared, compiled.parameters.size()));
    }
    std::vector<CompiledEntry> entries;
    for (const Target target : request.targets) {
      entries.emplace_back(compiled).module = runs_on(module_->target, target.capability) ? module_ : nullptr;
    }
    // A file for none of the targets is still built, for its own.
    if (std::ranges::none_of(entries, [](const CompiledEntry& each) { return each.module != nullptr; })) {
      entries.front().module = module_;
    }
    return entries;
  }

  SourceFile source_;
  ptx::Outline outline_;
  std::shared_ptr<const Module> module_;
};

}  // namespace

std::unique_ptr<Frontend> make_ptx_frontend(SourceFile source) {
  return std::make_unique<PtxFrontend>(std::move(source));
}

}  // namespace crosswarp
