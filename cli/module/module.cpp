#include "cli/module/module.h"

#include <nlohmann/json.hpp>

#include "abi/base/environment.h"
#include "abi/base/names.h"
#include "cli/module/alone.h"
#include "cli/module/dependencies.h"
#include "cli/module/host_build.h"
#include "cli/module/host_libraries.h"
#include "cli/module/launchers.h"
#include "cli/module/slice.h"
#include "cli/module/statics.h"
#include "cli/module/uses.h"
#include "frontends/build/build.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/toml.h"
#include "frontends/rust/cache.h"
#include "frontends/rust/crate.h"
#include "frontends/rust/mirror.h"
#include "frontends/support/inputs.h"
#include "frontends/support/source_text.h"
#include "registry/digest.h"
#include "registry/eviction.h"
#include "registry/package.h"
#include "registry/work_folder.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// The launchers, and what makes Cargo track other files. The user's own items hide these, as they come from a glob.
constexpr std::string_view kItems = R"(
#[allow(unused_imports)]
pub use self::__launchers::*;

#[doc(hidden)]
#[allow(warnings, clippy::all, clippy::pedantic)]
pub mod __launchers {{
    use super::*;

    /// The module's kernels, as the bytes of a package's file. It is empty if none has an instance.
    pub static PACKAGE: &[u8] = $;

    /// Opens the module's kernels.
    pub fn load() -> ::crosswarp::Result<LoadedModule> {{
        if PACKAGE.is_empty() {{
            return ::core::result::Result::Ok(LoadedModule {{ kernels: ::std::vec::Vec::new() }});
        }}
        ::core::convert::TryFrom::try_from(&::crosswarp::Package::from_bytes(PACKAGE)?)
    }}

    {}
    {}
}})";

// The characters of the tokens [begin, end), without documentation, which a macro may be given as attributes.
std::string essence(const Tokens& tokens, size_t begin, size_t end) {
  std::string text;
  for (size_t at = begin; at < end; ++at) {
    const size_t bracket = tokens.is(at + 1, "!") ? at + 2 : at + 1;
    if (tokens.is(at, "#") && tokens.are(bracket, {"[", "doc"})) {
      at = tokens[bracket].partner;
    } else {
      text += tokens[at].text;
    }
  }
  std::erase(text, '\r');
  return text;
}

class ModuleBuild {
 public:
  explicit ModuleBuild(const json& request)
      : request_(request),
        name_(request.at("name")),
        file_(request.at("file").get<std::string>().empty()
                  ? fs::path()
                  : fs::absolute(request.at("file").get<std::string>()).lexically_normal()),
        host_(request.at("compiler").get<std::string>(), request.at("arguments")),
        folder_(
            fs::absolute(fs::path(environment_variable("CARGO_MANIFEST_DIR")) / ".").lexically_normal().parent_path()),
        where_{file_.empty() ? name_ : file_.lexically_proximate(folder_).native(), request.at("line")} {}

  CompiledModule compile() {
    // An editor expands the macro at each keystroke, and is given what the last build wrote.
    const fs::path remembered =
        rust::cached_folder("launchers-" + short_hash({folder_.native(), name_}), {}, [](const fs::path&) {}) / "items";
    if (host_.compiler.filename().native().starts_with("rust-analyzer"))
      return {.items = is_missing(remembered) ? "" : read_file(remembered, kMaxSourceBytes)};
    find_module();
    if (!has_host()) return {};
    if (is_alone_) refuse_outside_influence(*items_, host_.root, folder_, where_);
    CompiledModule compiled;
    try {
      compiled = build();
    } catch (const BuildError& error) {
      throw BuildError(dependencies_.explained(demands_.explained(error.what())));
    }
    if (!HostBuild::is_discovery()) write_file_atomically(remembered, compiled.items);
    return compiled;
  }

 private:
  // In its crate, or else in its own file. One that a macro wrote or changed is taken alone.
  void find_module() {
    const std::string body = request_.at("body");
    for (const fs::path& root : {host_.root, file_}) {
      if (std::error_code ignored; file_.empty() || !fs::is_regular_file(root, ignored)) continue;
      const File* file = items_.emplace(root).file_at(file_);
      if (root != host_.root && looks_above_root(*items_)) continue;
      for (size_t at = 0; file != nullptr && at < file->tokens.size(); ++at) {
        const Token& token = file->tokens[at];
        if (token.line != request_.at("line") || token.column != request_.at("column")) continue;
        const Tokens given(body);
        if (essence(file->tokens, at + 2, file->tokens[at + 1].partner) != essence(given, 0, given.size())) break;
        module_ = items_->module_named_at(*file, at);
        if (module_ != nullptr) return;
      }
    }
    items_.emplace(folder_ / formatted("{}.expanded.rs", name_), formatted("mod {} {{\n{}\n}}", name_, body));
    module_ = items_->root().items.front().module;
    is_alone_ = true;
  }

  // A crate of kernels alone has none.
  bool has_host() {
    const auto& items = items_->root().items;
    return std::ranges::none_of(
        items, [](const Item& it) { return it.kind == Item::Kind::kInnerAttribute && it.name == "no_std"; });
  }

  Project project() const {
    std::string name = name_;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const std::string version = environment_variable("CARGO_PKG_VERSION");
    Project project =
        parse_project(formatted("[package]\nname = \"{}\"\nversion = \"{}\"\n[[kernel]]\nsource = \".\"",
                                is_package_name(name) ? name : "kernels", is_version(version) ? version : "0.0.0"));
    Listing& listing = project.listings.front();
    listing.where = listing.table = where_;
    std::string written = request_.at("settings");
    std::ranges::replace(written, '\n', ' ');
    written.erase(written.find_last_not_of(", ") + 1);
    try {
      const Value settings = parse_toml("settings = {" + written + "}", "");
      const Value::Table& table = as_table(std::get<Value::Table>(settings.data).front().value, "");
      check_keys(table, {"targets", "ptx"});
      listing.settings = parse_settings(table, listing.settings);
    } catch (const Refusal& refusal) {
      fail_at(where_, "#[cuda_module]: {}", refusal.reason);
    } catch (const BuildError&) {
      fail_at(where_, R"(#[cuda_module] takes settings such as `targets = ["sm_90"]`, and not `{}`)", written);
    }
    // That run needs only the kernels' signatures.
    if (HostBuild::is_discovery() && listing.settings.has_default_targets)
      listing.settings.targets = {{kFirstWithClusters}};
    return project;
  }

  // Writes the slice into the cache, where rustc's results can be kept for it.
  SourceFile source_of(const Slice& slice, const std::vector<OpenKernel>& open) {
    const std::map<fs::path, std::string>& files = slice.files();
    std::string whole;
    std::vector<fs::path> paths;
    for (const auto& [path, text] : files) {
      whole += path.native() + '\0' + text + '\0';
      paths.push_back(path.relative_path());
    }
    const rust::Mirror mirror(rust::cached_folder("module-" + short_hash({whole}), paths, [&](const fs::path& folder) {
      for (const auto& [path, text] : files) rust::Mirror(folder).write(path, text);
    }));
    const fs::path& root = items_->root().file->path;
    const bool is_inside = !root.lexically_relative(folder_).native().starts_with("..");
    rust::Hosted hosted{.root = mirror.of(root),
                        .folder = mirror.of(is_inside ? folder_ : root.parent_path()),
                        .flags = {"--edition=" + host_.edition, "--cap-lints=allow"}};
    if (const fs::path rustc = host_.compiler.parent_path() / "rustc"; !is_missing(rustc)) hosted.rustc = rustc;
    for (const std::string& cfg : demands_.conditions.hosts()) hosted.flags.push_back("--cfg=" + cfg);
    const fs::path manifest = folder_ / "Cargo.toml";
    const std::string listed = is_missing(manifest) ? "" : read_file(manifest, kMaxSourceBytes);
    for (const std::string_view name : slice.outside()) {
      // The host's compiler is not told of those that only the GPU's build has.
      const bool may_be_gpus = listed.find("nvptx64") != std::string::npos &&
                               listed.find(name.substr(0, name.find('_'))) != std::string::npos;
      if (name != "crosswarp" && !listed.empty() && (host_.externs.contains(name) || may_be_gpus))
        hosted.dependencies.emplace(name, dependencies_.features_of(name));
    }
    hosted.profile = host_.profile();
    dependencies_.watch(hosted);
    hosted.note_static = [this](rust::ReachedStatic reached) { statics_.push_back(std::move(reached)); };
    for (const OpenKernel& kernel : open)
      hosted.instances[kernel.kernel.name].assign(kernel.instances.begin(), kernel.instances.end());
    has_dependencies_ = !hosted.dependencies.empty();
    return {.path = fs::canonical(folder_),
            .shown = describe(where_),
            .project = fs::canonical(folder_),
            .work = work_.path(),
            .features = host_.features,
            .has_default_features = false,
            .hosted = std::make_shared<rust::Hosted>(std::move(hosted))};
  }

  // Each failure leaves out more of the host's code, until none of what fails can be left out.
  void compile_slice(const std::vector<OpenKernel>& open, const LlvmStage& stage, SourceFile& source,
                     std::optional<rust::Crate>& crate) {
    const auto library = [this](std::string_view name) -> const Library* {
      const auto found = host_.externs.find(name);
      return found == host_.externs.end() || name == "crosswarp"
                 ? nullptr
                 : &libraries_.try_emplace(found->first, found->second).first->second;
    };
    while (true) {
      Slice slice(*items_, *module_, folder_, demands_, library);
      if (slice.reject_doubted_conditions()) continue;
      source = source_of(slice, open);
      try {
        // Only this tells which dependencies there are, and so what macros.
        crate.emplace(source, stage);
        if (!slice.reject_doubted_conditions()) return;
      } catch (const rust::RustcError& error) {
        if (!dependencies_.do_without_failed(error.what()) && !slice.reject(error.what())) throw;
      } catch (const BuildError& error) {
        if (!dependencies_.do_without_failed(error.what())) throw;
      }
    }
  }

  CompiledModule build() {
    const Project settings = project();
    const LlvmStage stage(where_);
    demands_.conditions = host_.conditions();
    for (const File& file : items_->files()) demands_.conditions.add_macros(file.tokens, true);
    SourceFile source;
    std::optional<rust::Crate> crate;
    compile_slice({}, stage, source, crate);
    const std::string module =
        formatted("{}{}", rust::kRootCrate, module_->path().substr(std::string_view("crate").size()));
    std::vector<OpenKernel> open = open_kernels(crate->records(), module);
    const std::string marker =
        formatted("__crosswarp_uses_{}_", short_hash({file_.native(), std::to_string(where_.line), name_}));

    std::string failure;
    if (!open.empty() && host_.makes_code && !HostBuild::is_discovery()) {
      LlvmStage::Pairs uses;
      try {
        uses = host_.discover(stage, marker);
      } catch (const BuildError& error) {
        // The host's own build is about to report the same, and better.
        failure = formatted("#[cuda_module] could not find which generic kernels are launched:\n{}", error.what());
      }
      add_uses(uses, host_.crate, folder_, *items_, *module_, demands_, open);
    }
    if (!open.empty()) compile_slice(open, stage, source, crate);

    CompiledModule compiled;
    Manifest manifest{.name = settings.name};
    const auto has_none = [](const OpenKernel& it) { return it.instances.empty(); };
    if (static_cast<size_t>(std::ranges::count_if(open, has_none)) < crate->records().kernels.size()) {
      BuiltPackage built = build_listed(settings, source);
      manifest = Package(built.bytes, where_.file).manifest();
      std::erase_if(manifest.kernels, std::mem_fn(&Kernel::is_private));
      compiled = {.package = std::move(built.bytes), .notes = std::move(built.notes)};
    }
    const auto entries = entries_of(open, *crate);
    const Launchers launchers{
        manifest, crate->records(), module, host_.crate, open, entries, HostBuild::is_discovery() ? marker : "",
        failure};
    compiled.items = formatted(kItems, launchers.text(), tracked_files() + check_statics(stage));
    return compiled;
  }

  // If the host's crate cannot be built, its own build is about to say why, and better. In case it does not, this gives
  // an item that fails after all of its checks.
  std::string check_statics(const LlvmStage& stage) {
    if (statics_.empty() || !host_.makes_code || HostBuild::is_discovery()) return "";
    refuse_statics_between_modules(statics_, name_, host_.root);
    std::vector<std::string> symbols;
    try {
      symbols = host_.live_variables(stage);
    } catch (const BuildError& error) {
      const std::string failure =
          formatted("#[cuda_module] could not find which statics the host uses:\n{}", error.what());
      return formatted(R"(const _: () = {{ fn fail<T>() {{ const {{ ::core::panic!("{{}}", {}) }} }} )"
                       R"(#[used] static FAIL: fn() = fail::<()>; }};)",
                       literal(failure));
    }
    refuse_shared_statics(statics_, symbols, host_, host_libraries_, dependencies_.names());
    return "";
  }

  // Of the instances whose launchers follow their functions.
  static std::map<std::string, const rust::Entry*> entries_of(const std::vector<OpenKernel>& open, rust::Crate& crate) {
    rust::Instances instances;
    std::map<std::string, std::string> names;
    for (const OpenKernel& kernel : open) {
      for (const Instance& instance : kernel.contract ? std::vector<Instance>{} : kernel.instances) {
        Request request{.kernel = instance.name, .function = kernel.kernel.name, .where = kernel.kernel.where};
        for (const Row& row : {instance.generics, kernel.given}) {
          for (const NamedConstant& constant : row) request.constants.emplace(constant.name, constant.value);
        }
        names[instance.name] = instances.add(kernel.kernel, request);
      }
    }
    crate.instantiate(instances.all());
    std::map<std::string, const rust::Entry*> entries;
    for (const auto& [name, entry] : names) entries[name] = &crate.records().entries.at(entry);
    return entries;
  }

  // Cargo knows the host's own inputs, but not those of a dependency that is built only for the GPU.
  std::string tracked_files() const {
    std::string text;
    const std::string cache = fs::weakly_canonical(cache_directory());
    for (const fs::path& path : has_dependencies_ ? noted_inputs() : std::set<fs::path>{}) {
      if (path.native().starts_with(cache) || (path.extension() != ".rs" && path.extension() != ".toml")) continue;
      text += formatted("const _: &[u8] = ::core::include_bytes!({});\n", literal(path));
    }
    return text;
  }

  const json& request_;
  std::string name_;
  fs::path file_;  // Empty if the module is in none.
  HostBuild host_;
  HostLibraries host_libraries_{host_};
  fs::path folder_;  // Of its Cargo package.
  Location where_;
  WorkFolder work_;
  std::optional<CrateItems> items_;
  Module* module_ = nullptr;
  bool is_alone_ = false;
  Demands demands_;
  std::map<std::string, Library> libraries_;
  std::vector<rust::ReachedStatic> statics_;
  Dependencies dependencies_{host_libraries_, demands_};
  bool has_dependencies_ = false;
};

}  // namespace

CompiledModule compile_module(std::string_view request) {
  const json parsed = json::parse(request);
  if (parsed.at("version") != CROSSWARP_VERSION) {
    throw BuildError(formatted("the crate crosswarp is {}, but the command is {}: they must be the same",
                               parsed.at("version").get<std::string>(), CROSSWARP_VERSION));
  }
  return ModuleBuild(parsed).compile();
}

}  // namespace crosswarp::hosting
