// Each command prints its result, or throws the reason for its refusal.
#pragma once

#include <dlpack/dlpack.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "registry/oci/repository.h"
#include "runtime/check/check.h"

namespace crosswarp::cli {

namespace fs = std::filesystem;

// `language` is cuda, rust or triton.
void new_project(const fs::path& folder, const std::string& language);
// `depfile` may be empty.
void build(const fs::path& project, const fs::path& output, const fs::path& depfile);
// Prints the lines by which a build script tells Cargo what the builds so far have read.
void tell_cargo();
// These two serve Python's `compile` and `save`, and are no part of the public command line.
void compile(const fs::path& project_file, const fs::path& source,
             const std::vector<std::pair<fs::path, std::string>>& kernels, const std::string& backward,
             const fs::path& output);
void merge(const std::string& name, const std::string& version,
           const std::vector<std::pair<fs::path, std::string>>& kernels, const fs::path& output);
// Serves Rust's `#[cuda_module]`: it reads the request, and writes the items, a null, and the package.
void compile_module();
void inspect(const fs::path& file, bool as_json);
void verify(const fs::path& file);
// An empty `folder` is the file's name without its extension, in the working folder.
void unpack(const fs::path& file, fs::path folder);
// An empty `name` is the package's.
void write_stubs(const fs::path& file, const std::vector<std::string>& outputs, const std::string& name);
void doctor();
// The messages are for Python.
enum class CheckOutput : uint8_t { kLines, kJson, kMessages };
// Whether every variant passed, or was excused.
bool check(const fs::path& file, checking::Request request, CheckOutput output);

struct RunRequest {
  fs::path file;
  std::string kernel;
  std::vector<std::pair<std::string, std::string>> arguments;  // Names and values.
  std::optional<DLDevice> device;                              // By default the first GPU, or else the CPU.
  fs::path folder;                                             // For results, unless it is empty.
};

// "cpu", "cuda" or "cuda:1".
std::optional<DLDevice> parse_device(std::string_view text);
void run_kernel(const RunRequest& request);

struct TuneRequest {
  fs::path file;
  std::string kernel;                                         // Or empty.
  std::vector<std::pair<std::string, std::string>> settings;  // Names and values.
  DLDevice device;
  fs::path output;
  std::optional<std::string> version;
};

void tune(const TuneRequest& request);

// So that a result is not computed only to be lost.
void check_writable(const fs::path& file);
// Prints it to standard error.
void warn(const std::string& text);
// Prints "OUTCOME NAME VERSION DIGEST".
void report(std::string_view outcome, const Package& package);

// The package's file, whether `text` is a path or a reference.
fs::path locate(const std::string& text, const std::optional<std::string>& lock_file);

void publish(const fs::path& file);
// Everything, or all versions of a name, or what a reference allows.
void list(const std::optional<std::string>& reference, bool as_json);
void remove(const std::string& reference);
// Pins each of `references` afresh, or with none, all that the file has.
void lock(const std::vector<std::string>& references, const fs::path& file);

// A file gets FILE.minisig, and a reference's package a signature in the store.
void sign(const std::string& text, const fs::path& key);
// Of every name, or of one.
void list_keys(const std::optional<std::string>& only);
// `text` is a public key or its file. To withdraw a key, its id will do.
void add_key(const std::string& name, const std::string& text);
void withdraw_key(const std::string& name, const std::string& text);
void forget_keys(const std::string& name);

// Shows the cache, after it has evicted what is past its limits, or with `clear` all that is not in use.
void cache(bool clear, bool as_json);

void push(oci::Remote remote, const std::vector<std::string>& references);
// With a lock file, what it pins for `references`; or with none of those, all that it pins.
void pull(oci::Remote remote, const std::vector<std::string>& references, const std::optional<std::string>& lock_file);

}  // namespace crosswarp::cli
