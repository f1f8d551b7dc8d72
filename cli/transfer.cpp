// `crosswarp push` and `crosswarp pull`.
#include "registry/oci/transfer.h"

#include <iostream>

#include "abi/base/environment.h"
#include "abi/base/error.h"
#include "cli/commands.h"
#include "frontends/support/process.h"
#include "frontends/support/toolchain.h"
#include "registry/lock_file.h"

namespace crosswarp::cli {
namespace {

oci::OrasResult run_oras(std::vector<std::string> arguments, const fs::path& folder) {
  Command command{require_tool(Tool::kOras, "reach a registry"), std::move(arguments), folder};
  if (const std::string login = environment_variable("DOCKER_CONFIG"); !login.empty()) {
    command.environment["DOCKER_CONFIG"] = fs::absolute(login);
  }
  Finished finished = run(command);
  return {finished.status, std::move(finished.output)};
}

void pull_one(const oci::Remote& remote, const oci::Wanted& wanted) {
  const auto [package, is_new] = oci::pull(remote, wanted);
  report(is_new ? "pulled" : "already pulled", package);
}

oci::Wanted wanted_by(const Pin& pin) { return {pin.reference.name, pin.digest, pin.version.text, pin.signer}; }

// A pin that nobody named could otherwise hide why a newer version stays where it is.
std::optional<Pin> announced_local_pin(const Reference& reference) {
  std::optional<Pin> pin = find_local_pin(reference);
  if (pin && reference.kind != Reference::Kind::kExact && reference.kind != Reference::Kind::kDigest) {
    std::cerr << formatted("note: {} pins {} to {}; set CROSSWARP_NO_LOCK=1 for the newest\n", kLocalLockFile,
                           reference.text, pin->version.text);
  }
  return pin;
}

// All of them, so that a mistake in the last is found before anything is done.
std::vector<Reference> parse_all(const std::vector<std::string>& texts) {
  std::vector<Reference> references;
  for (const std::string& text : texts) {
    if (is_path(text)) {
      fail(Code::kUsage, "'{}' is no reference, such as demo@^1.2. To push a file, `crosswarp publish` it first", text);
    }
    references.push_back(parse_reference(text));
  }
  return references;
}

}  // namespace

void push(oci::Remote remote, const std::vector<std::string>& references) {
  check_address(remote);
  remote.run_oras = run_oras;
  const DeferredSignals deferred;
  for (const Reference& reference : parse_all(references)) {
    const Found found = find_in_stores(announced_local_pin(reference) ? locally_pinned(reference) : reference);
    report(oci::push(remote, found, warn) ? "pushed" : "already pushed", found.package);
  }
}

void pull(oci::Remote remote, const std::vector<std::string>& references, const std::optional<std::string>& lock_file) {
  check_address(remote);
  remote.run_oras = run_oras;
  const DeferredSignals deferred;
  for (const Reference& reference : parse_all(references)) {
    const std::optional<Pin> pin = lock_file ? find_pin(*lock_file, reference) : announced_local_pin(reference);
    pull_one(remote, pin ? wanted_by(*pin) : newest_allowed(remote, reference));
  }
  if (!references.empty() || !lock_file) return;
  for (const Pin& pin : read_lock_file(*lock_file)) pull_one(remote, wanted_by(pin));
}

}  // namespace crosswarp::cli
