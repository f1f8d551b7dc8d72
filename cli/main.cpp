#include <CLI/CLI.hpp>
#include <iostream>
#include <string>

#include "cli/commands.h"

namespace {

namespace cli = crosswarp::cli;

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

struct Arguments {
  std::string project = ".";
  std::string file;
  std::string output;
  bool json = false;
};

CLI::App* add_package_command(CLI::App& app, const char* name, const char* summary, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("FILE", arguments.file, "A .cwk package")->type_name("")->required();
  return command;
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* build = app.add_subcommand("build", "Compile a project's kernels into one package");
  build->add_option("DIR", arguments.project, "The folder that holds crosswarp.toml; by default, this one")
      ->type_name("");
  build->add_option("-o,--output", arguments.output, "The package to write")->type_name("FILE")->required();
  build->callback([&] { cli::build(arguments.project, arguments.output); });

  CLI::App* inspect = add_package_command(app, "inspect", "Show a package's kernels, variants and images", arguments);
  inspect->add_flag("--json", arguments.json, "Print JSON");
  inspect->callback([&] { cli::inspect(arguments.file, arguments.json); });

  add_package_command(app, "verify", "Check every byte of a package", arguments)->callback([&] {
    cli::verify(arguments.file);
  });

  CLI::App* unpack = add_package_command(app, "unpack", "Write out a package's manifest and images", arguments);
  unpack->add_option("-o,--output", arguments.output, "A new or empty folder; by default, named after FILE")
      ->type_name("DIR");
  unpack->callback([&] { cli::unpack(arguments.file, arguments.output); });

  app.add_subcommand("doctor", "Show the driver, devices and compilers, and what to do about missing ones")
      ->callback(cli::doctor);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Builds and examines packages of GPU kernels.", "crosswarp");
  Arguments arguments;
  app.set_version_flag("--version", "crosswarp " CROSSWARP_VERSION);
  // Requiring one here would hide the name of a mistyped command.
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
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
