// `crosswarp doctor`: what is installed, and what to do about each thing that is not.
#include <dlfcn.h>

#include <iostream>
#include <sstream>
#include <vector>

#include "abi/base/error.h"
#include "abi/base/target.h"
#include "cli/commands.h"
#include "frontends/llvm/stage.h"
#include "frontends/rust/toolchain.h"
#include "frontends/support/diagnostic.h"
#include "frontends/support/process.h"
#include "frontends/support/toolchain.h"
#include "runtime/cuda/driver.h"

namespace crosswarp::cli {
namespace {

void print_row(std::string_view what, std::string_view found) { std::cout << formatted("{:<12}{}\n", what, found); }

void report_missing(std::string_view what, std::string_view reason, std::string_view advice) {
  print_row(what, formatted("missing: {}", reason));
  print_row("", advice);
}

// The first line of what the program prints that holds `mark`. Nothing if it fails.
std::optional<std::string> ask(const fs::path& program, std::vector<std::string> arguments, std::string_view mark) {
  Finished finished;
  try {
    // From the root, so that Python imports nothing from the working folder.
    finished = run({program, std::move(arguments), "/"});
  } catch (const BuildError&) {
    return std::nullopt;
  }
  std::istringstream lines(finished.status == 0 ? finished.output : "");
  for (std::string line; std::getline(lines, line);) {
    if (const size_t at = line.find(mark); at != std::string::npos) return line.substr(at);
  }
  return std::nullopt;
}

void check_driver() {
  try {
    const cuda::Driver& cu = cuda::driver();  // No context is made, so this takes no GPU memory.
    print_row("driver", "CUDA " + dotted(cu.version));
    if (cu.device_count == 0)
      report_missing("GPU", "the driver sees none", "Check CUDA_VISIBLE_DEVICES and nvidia-smi.");
    for (CUdevice gpu = 0; gpu < cu.device_count; ++gpu) {  // A CUdevice is its ordinal.
      size_t bytes = 0;
      cu.check(cu.DeviceTotalMem(&bytes, gpu), "describe a device");
      print_row(formatted("GPU {}", gpu),
                formatted("{}, sm_{}, {} MiB", cu.name(gpu), cu.capability(gpu), bytes >> 20));
    }
  } catch (const Error& error) {
    report_missing("driver", error.message, "Packages can be built, examined and run on the CPU without one.");
  }
}

void check_cpu() {
  const fs::path library = product_directory() / "lib/libcrosswarp_llvm.so";
  if (::dlopen(library.c_str(), RTLD_NOW) != nullptr) return print_row("CPU", "available, through " + library.native());
  report_missing("CPU", ::dlerror(), "Install a Crosswarp that was built with CROSSWARP_LLVM=ON. Rust needs it too.");
}

// Its path, if it runs. `mark` begins its version in what it prints.
std::optional<fs::path> check_program(Tool tool, std::string_view mark, std::string_view purpose,
                                      const std::string& question = "--version") {
  std::optional<fs::path> path = find_tool(tool);
  if (const auto version = path ? ask(*path, {question}, mark) : std::nullopt) {
    print_row(name_of(tool), formatted("{} at {}", *version, path->native()));
    return path;
  }
  const std::string cause = path ? formatted("{} does not run; ", path->native()) : "";
  report_missing(name_of(tool), formatted("{}needed for {}", cause, purpose), install_advice(tool));
  return std::nullopt;
}

void check_libdevice() {
  if (const auto path = find_tool(Tool::kLibdevice)) return print_row("libdevice", fs::canonical(*path).native());
  report_missing("libdevice", "needed for maths functions in Rust", install_advice(Tool::kLibdevice));
}

// The Rust that builds kernels may not be the first on PATH.
void check_rust_target(const fs::path& rustc) {
  try {
    const rust::Toolchain found = rust::find_toolchain({.shown = "Rust"}, LlvmStage({"Rust"}).major_version());
    print_row("nvptx", formatted("{}{}",
                                 rust::libraries_in(found.sysroot).empty() ? "built from rust-src on first use"
                                                                           : "the target is installed",
                                 found.rustc == rustc ? "" : ", for " + found.rustc.native()));
  } catch (const BuildError& error) {
    report_missing("nvptx", "needed for Rust", error.what());
  }
}

// It is imported, since one that is installed may yet not fit the rest.
bool check_python_package(const fs::path& python, const std::string& name, const std::string& module,
                          std::string_view purpose) {
  const std::string script =
      "import importlib, importlib.metadata, sys\n"
      "importlib.import_module(sys.argv[2])\n"
      "print('version', importlib.metadata.version(sys.argv[1]))";
  if (const auto version = ask(python, {"-c", script, name, module}, "version ")) {
    print_row(name, *version);
    return true;
  }
  report_missing(
      name, formatted("needed for {}", purpose),
      formatted("Run `{} -m pip install {}`, and check that `import {}` works.", python.native(), name, module));
  return false;
}

// cuTile has its own way to find it.
void check_tileiras(const fs::path& python) {
  const std::string script =
      "from cuda.tile._compile import _find_compiler_bin as find, _get_compiler_version_string as version\n"
      "print(*(line for line in version().splitlines() if 'release' in line), 'at', find().path)";
  if (const auto found = ask(python, {"-c", script}, "release ")) return print_row("tileiras", *found);
  report_missing("tileiras", "needed for cuTile kernels",
                 "Put the one from CUDA 13.3 or later on PATH, or run `pip install 'crosswarp[cutile]'`.");
}

}  // namespace

void doctor() {
  print_row("crosswarp", CROSSWARP_VERSION);
  check_driver();
  check_cpu();
  check_program(Tool::kNvcc, "release ", "CUDA C++");
  check_program(Tool::kPtxas, "release ", "cubins");
  check_libdevice();
  if (const auto rustc = check_program(Tool::kRustc, "rustc ", "Rust")) check_rust_target(*rustc);
  print_row("crate", crate_directory().native());
  if (const auto python = check_program(Tool::kPython, "Python ", "Triton, Numba and cuTile")) {
    check_python_package(*python, "triton", "triton", "Triton kernels");
    check_python_package(*python, "numba-cuda", "numba.cuda", "Numba kernels");
    if (check_python_package(*python, "cuda-tile", "cuda.tile", "cuTile kernels")) check_tileiras(*python);
  }
  check_program(Tool::kOras, "1.", "push and pull", "version");
}

}  // namespace crosswarp::cli
