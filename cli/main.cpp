// The command line's grammar. Each command is a function of commands.h.
#include <sys/prctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <span>
#include <string>

#include "abi/base/environment.h"
#include "cli/commands.h"
#include "frontends/support/toolchain.h"
#include "registry/lock_file.h"

namespace {

namespace cli = crosswarp::cli;

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

struct Arguments {
  std::string project = ".";
  std::string file;
  std::string output;
  std::string depfile;
  std::string name;
  std::string key;
  std::string language;
  bool clear = false;
  bool json = false;
  bool for_python = false;
  std::string kernel;
  std::vector<std::string> assignments;
  std::optional<std::string> device;
  std::optional<std::string> version;
  std::vector<std::string> words;
  std::optional<std::string> reference;
  std::optional<std::string> lock_file;
  crosswarp::oci::Remote remote;
  crosswarp::checking::Request check;

  // The file that FILE is, or refers to.
  std::filesystem::path package() const { return cli::locate(file, lock_file); }
};

std::vector<std::pair<std::string, std::string>> split_assignments(std::span<const std::string> assignments) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw CLI::ValidationError(assignment, "an argument must be NAME=VALUE");
    pairs.emplace_back(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return pairs;
}

DLDevice read_device(const std::string& text) {
  const std::optional<DLDevice> device = cli::parse_device(text);
  if (!device) throw CLI::ValidationError(text, "--device must be cpu, cuda or cuda:N");
  return *device;
}

// The kernel's name may be left out before them.
std::vector<std::pair<std::string, std::string>> read_settings(std::string& kernel,
                                                               std::vector<std::string> assignments) {
  if (kernel.find('=') != std::string::npos) assignments.insert(assignments.begin(), std::exchange(kernel, ""));
  return split_assignments(assignments);
}

cli::RunRequest run_request(const Arguments& arguments) {
  cli::RunRequest request{.kernel = arguments.kernel, .folder = arguments.output};
  request.arguments = split_assignments(arguments.assignments);
  if (arguments.device) request.device = read_device(*arguments.device);
  request.file = arguments.package();
  return request;
}

// Help shows its name, and no type.
CLI::Option* add_positional(CLI::App* command, const char* name, auto& value, const char* summary) {
  return command->add_option(name, value, summary)->type_name("");
}

void add_lock_option(CLI::App& command, const char* summary, Arguments& arguments) {
  // CLI11 takes an empty value for none, so `--lock "$UNSET"` would pin nothing.
  const auto check = [](const std::string& path) { return path.empty() ? "the path is empty" : ""; };
  command.add_option("--lock", arguments.lock_file, summary)->type_name("FILE")->check(check);
}

CLI::App* add_package_command(CLI::App& app, const char* name, const char* summary, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, summary);
  add_positional(command, "FILE", arguments.file, "A .cwk package, or a reference to a stored one")->required();
  add_lock_option(*command, "A lock file, which must pin the reference", arguments);
  return command;
}

void add_store_commands(CLI::App& app, Arguments& arguments) {
  add_package_command(app, "publish", "Put a package in the store, unless it breaks callers of the version before",
                      arguments)
      ->callback([&] { cli::publish(arguments.package()); });

  CLI::App* list = app.add_subcommand("list", "Show the stored packages, their versions and their kernels");
  add_positional(list, "REFERENCE", arguments.reference, "Only this name, or the versions that this allows");
  list->add_flag("--json", arguments.json, "Print JSON");
  list->callback([&] { cli::list(arguments.reference, arguments.json); });

  CLI::App* remove = app.add_subcommand("remove", "Delete one version from the store");
  add_positional(remove, "REFERENCE", arguments.reference, "NAME@=VERSION or NAME@sha256:DIGEST")->required();
  remove->callback([&] { cli::remove(*arguments.reference); });

  CLI::App* lock = app.add_subcommand("lock", "Pin references to the digests that they resolve to now");
  add_positional(lock, "REFERENCES", arguments.words, "To add or update; by default, all in the file");
  add_lock_option(*lock, "The lock file; by default, crosswarp.lock", arguments);
  lock->callback([&] { cli::lock(arguments.words, arguments.lock_file.value_or(crosswarp::kLocalLockFile)); });
}

void add_trust_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* sign = app.add_subcommand("sign", "Sign a package with a minisign key");
  add_positional(sign, "FILE", arguments.file, "A .cwk package, or a reference to a stored one")->required();
  sign->add_option("--key", arguments.key, "The secret key's file")->type_name("KEY")->required();
  sign->callback([&] { cli::sign(arguments.file, arguments.key); });

  CLI::App* trust = app.add_subcommand("trust", "Accept only what a key has signed, or list such keys");
  auto* name = add_positional(trust, "NAME", arguments.reference, "A package's name; by default, list all");
  auto* key = add_positional(trust, "PUBLIC_KEY", arguments.key, "A minisign public key, or its file");
  auto* withdraw = trust->add_flag("--withdraw", "Stop trusting PUBLIC_KEY, which may be its id")->needs(key);
  auto* forget = trust->add_flag("--forget", "Accept NAME from anyone again")->needs(name)->excludes(key);
  trust->callback([=, &arguments] {
    // CLI11 takes an empty value for none, so `trust "$UNSET" KEY` would only list.
    if (*name && !arguments.reference) throw CLI::ValidationError("NAME", "it is empty");
    if (*forget) return cli::forget_keys(*arguments.reference);
    if (!*key) return cli::list_keys(arguments.reference);
    (*withdraw ? cli::withdraw_key : cli::add_key)(*arguments.reference, arguments.key);
  });
}

void add_transfer_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, const char* summary) {
    CLI::App* command = app.add_subcommand(name, summary);
    add_positional(command, "REGISTRY", arguments.remote.address, "HOST[:PORT][/PATH]")->required();
    add_positional(command, "REFERENCES", arguments.words, "Such as demo or demo@^1.2");
    command->add_flag("--plain-http", arguments.remote.plain_http, "For a registry without TLS");
    return command;
  };
  CLI::App* push = add("push", "Copy stored packages to an OCI registry");
  push->get_option("REFERENCES")->required();
  push->callback([&] { cli::push(arguments.remote, arguments.words); });

  CLI::App* pull = add("pull", "Copy packages from an OCI registry into the store");
  add_lock_option(*pull, "Pull what this file pins; by default, all of it", arguments);
  pull->callback([&] {
    if (arguments.words.empty() && !arguments.lock_file) throw CLI::RequiredError("REFERENCES or --lock");
    cli::pull(arguments.remote, arguments.words, arguments.lock_file);
  });
}

void run_check(Arguments& arguments) {
  crosswarp::checking::Request& request = arguments.check;
  const std::filesystem::path file = arguments.package();
  request.settings = read_settings(request.kernel, arguments.assignments);
  using enum cli::CheckOutput;
  if (!cli::check(file, request, arguments.for_python ? kMessages : arguments.json ? kJson : kLines))
    throw CLI::RuntimeError(kRefused);
}

void add_check_command(CLI::App& app, Arguments& arguments) {
  constexpr int kMost = 1'000'000;
  crosswarp::checking::Request& request = arguments.check;
  CLI::App* check = add_package_command(app, "check", "Find memory bugs and races, on made-up inputs", arguments);
  add_positional(check, "KERNEL", request.kernel, "One kernel's name; by default, all");
  add_positional(check, "SETTINGS", arguments.assignments, "Such as n=100, alpha=0..1, ids=0..n or bias=None");
  const auto add_number = [&](const char* name, auto& number, const char* summary, auto least, auto most) {
    check->add_option(name, number, summary)->type_name("N")->check(CLI::Range(least, most).description(""));
  };
  add_number("--variant", request.variant, "Only this variant of KERNEL, as `inspect` numbers them", 0, kMost);
  check->add_option("--target", request.target, "Only the code that this GPU runs; by default, that of all")
      ->type_name("TARGET");
  check->add_option("--excuse", request.excuses, "A kernel or a target that may be left unrun, or `all`")
      ->type_name("NAME")
      ->allow_extra_args(false);
  check->add_flag("--json", arguments.json, "Print JSON");
  add_number("--cases", request.cases, "Ordinary calls of each PTX; by default, 50", 1, kMost);
  add_number("--seed", request.seed, "Chooses the calls and their values; by default, 0", int64_t{0}, INT64_MAX);
  add_number("--timeout", request.timeout, "Seconds after which a launch has failed; by default, 60", 1, kMost);
  // Hidden: only the Python package of the same release passes them.
  check->add_flag("--_messages", arguments.for_python)->group("");
  check->add_flag("--_compare", request.compares)->group("");
  check->callback([&] { run_check(arguments); });
}

void add_tune_command(CLI::App& app, Arguments& arguments) {
  CLI::App* tune =
      add_package_command(app, "tune", "Time a package's variants on this GPU, and record the fastest", arguments);
  add_positional(tune, "KERNEL", arguments.kernel, "One kernel's name; by default, all");
  add_positional(tune, "SIZES", arguments.assignments, "Such as m=512,4096 n=1024 or T=f16");
  tune->add_option("-o,--output", arguments.output, "The package to write, which may be FILE")
      ->type_name("FILE")
      ->required();
  tune->add_option("--version", arguments.version, "A new version for it")->type_name("VERSION");
  tune->add_option("--device", arguments.device, "cuda, cuda:N or cpu; by default, cuda")->type_name("DEVICE");
  tune->callback([&] {
    const auto settings = read_settings(arguments.kernel, arguments.assignments);
    const DLDevice device = read_device(arguments.device.value_or("cuda"));
    cli::tune({arguments.package(), arguments.kernel, settings, device, arguments.output, arguments.version});
  });
}

// Hidden: only the Python package of the same release runs them.
void add_python_commands(CLI::App& app, std::vector<std::string>& words) {
  const auto kernels_from = [&words](size_t first) {
    std::vector<std::pair<std::filesystem::path, std::string>> kernels;
    for (size_t i = first; i < words.size(); i += 2) kernels.emplace_back(words[i], words.at(i + 1));
    return kernels;
  };
  CLI::App* compile = app.add_subcommand("_compile")->group("");
  compile->add_option("PROJECT_SOURCE_OUTPUT_BACKWARD_THEN_FILES_AND_KERNELS", words)->required();
  compile->callback([=, &words] { cli::compile(words.at(0), words.at(1), kernels_from(4), words.at(3), words.at(2)); });

  CLI::App* merge = app.add_subcommand("_merge")->group("");
  merge->add_option("NAME_VERSION_OUTPUT_THEN_FILES_AND_KERNELS", words)->required();
  merge->callback([=, &words] { cli::merge(words.at(0), words.at(1), kernels_from(3), words.at(2)); });
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* create = app.add_subcommand("new", "Write a small project that runs at once");
  add_positional(create, "DIR", arguments.project, "A new or empty folder")->required();
  create->add_option("--language", arguments.language, "That of its kernel")
      ->check(CLI::IsMember({"cuda", "rust", "triton"}))
      ->required();
  create->callback([&] { cli::new_project(arguments.project, arguments.language); });

  CLI::App* build = app.add_subcommand("build", "Compile a project's kernels into one package");
  add_positional(build, "DIR", arguments.project, "The folder that holds crosswarp.toml; by default, this one");
  build->add_option("-o,--output", arguments.output, "The package to write")->type_name("FILE")->required();
  build->add_option("--depfile", arguments.depfile, "List the files that it is built from, for Make or Ninja")
      ->type_name("FILE");
  // Hidden: only the Rust crate of the same release passes it.
  const CLI::Option* for_cargo = build->add_flag("--_cargo")->group("");
  build->callback([=, &arguments] {
    cli::build(arguments.project, arguments.output, arguments.depfile);
    if (*for_cargo) cli::tell_cargo();
  });

  CLI::App* stubs = add_package_command(app, "stubs", "Write typed wrappers for C, C++, Python or Rust", arguments);
  stubs->add_option("-o,--output", arguments.words, "A .h, .hpp, .pyi or .rs file; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->required();
  stubs->add_option("--name", arguments.name, "What C and C++ names begin with; by default, the package's name")
      ->type_name("NAME");
  stubs->callback([&] { cli::write_stubs(arguments.package(), arguments.words, arguments.name); });

  CLI::App* inspect = add_package_command(app, "inspect", "Show a package's kernels, variants and images", arguments);
  inspect->add_flag("--json", arguments.json, "Print JSON");
  inspect->callback([&] { cli::inspect(arguments.package(), arguments.json); });

  add_package_command(app, "verify", "Check every byte of a package", arguments)->callback([&] {
    cli::verify(arguments.package());
  });

  CLI::App* unpack = add_package_command(app, "unpack", "Write out a package's manifest and images", arguments);
  unpack->add_option("-o,--output", arguments.output, "A new or empty folder; by default, named after FILE")
      ->type_name("DIR");
  unpack->callback([&] { cli::unpack(arguments.package(), arguments.output); });

  CLI::App* run = add_package_command(app, "run", "Launch a kernel on numbers and .npy files", arguments);
  add_positional(run, "KERNEL", arguments.kernel, "The kernel's name")->required();
  add_positional(run, "ARGUMENTS", arguments.assignments, "NAME=NUMBER, NAME=FILE.npy or NAME=None");
  run->add_option("--device", arguments.device, "cpu, cuda or cuda:N; by default, a GPU if there is one")
      ->type_name("DEVICE");
  run->add_option("-o,--output", arguments.output, "Save each written tensor as DIR/NAME.npy")->type_name("DIR");
  run->callback([&] { cli::run_kernel(run_request(arguments)); });

  add_check_command(app, arguments);
  add_tune_command(app, arguments);

  CLI::App* cache = app.add_subcommand("cache", "Show the caches of compiled code, or clear them");
  cache->add_flag("--clear", arguments.clear, "Delete all that no running build is using");
  cache->add_flag("--json", arguments.json, "Print JSON");
  cache->callback([&] { cli::cache(arguments.clear, arguments.json); });

  // Hidden: only the Rust crate of the same release runs it.
  app.add_subcommand("_module")->group("")->callback(cli::compile_module);

  app.add_subcommand("doctor", "Show the driver, devices and compilers, and what to do about missing ones")
      ->callback(cli::doctor);
}

// Python names itself, so that a build does not outlive an interpreter that is killed.
void end_with_caller() {
  const std::string caller = crosswarp::environment_variable("CROSSWARP_CALLER");
  if (caller.empty()) return;
  ::unsetenv("CROSSWARP_CALLER");
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (caller != std::to_string(::getppid())) std::raise(SIGTERM);
}

}  // namespace

int main(int argc, char** argv) {
  end_with_caller();
  CLI::App app("Builds, examines and runs packages of GPU kernels.", "crosswarp");
  Arguments arguments;
  app.set_version_flag("--version", "crosswarp " CROSSWARP_VERSION);
  const auto print_cmake_dir = [] {
    std::cout << (crosswarp::product_directory() / "lib/cmake/crosswarp").native() << '\n';
    throw CLI::Success();
  };
  app.add_flag_callback("--cmake-dir", print_cmake_dir, "Print the crosswarp_DIR for CMake's find_package, and exit");
  const auto print_crate_dir = [] {
    std::cout << crosswarp::crate_directory().native() << '\n';
    throw CLI::Success();
  };
  app.add_flag_callback("--crate-dir", print_crate_dir, "Print the folder of the Rust crate, and exit");
  // Requiring one here would hide the name of a mistyped command.
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  add_store_commands(app, arguments);
  add_trust_commands(app, arguments);
  add_transfer_commands(app, arguments);
  add_python_commands(app, arguments.words);
  try {
    app.parse(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return kRefused;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return kWrongUsage;
}
