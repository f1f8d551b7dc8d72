// The commands of the store: `publish`, `list`, `remove` and `lock`.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "abi/base/error.h"
#include "abi/base/printable.h"
#include "cli/commands.h"
#include "registry/compatibility/siblings.h"
#include "registry/files.h"
#include "registry/lock_file.h"
#include "registry/store.h"

namespace crosswarp::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Listed {
  Stored stored;
  std::vector<std::string> kernels;
  std::optional<std::string> signer;   // The trusted key that signed it.
  std::optional<std::string> refusal;  // Why trust does not accept it.
  std::vector<std::string> signatures;
};

Listed listing_of(const Stored& stored) {
  const Package package = open_stored(stored);
  Listed listed{stored};
  for (const Kernel* kernel : package.public_kernels()) listed.kernels.push_back(kernel->name);
  const Signatures signatures = read_signatures(stored.file());
  for (const FileSignature& signature : signatures) listed.signatures.push_back(name_of(signature.key));
  try {
    if (const std::optional<PublicKey> key = check_signers(package, signatures)) listed.signer = name_of(key->id);
  } catch (const Error& error) {
    listed.refusal = error.message;
  }
  return listed;
}

bool is_still_stored(const Stored& stored) {
  return std::ranges::any_of(stored_versions(stored.name), [&](const Stored& it) {
    return it.digest == stored.digest && it.home == stored.home && !it.removed;
  });
}

// What cannot be read goes to `errors`, so that one damaged file does not hide the rest.
void gather(const Reference& wanted, std::vector<Listed>& listed, std::vector<std::string>& errors) try {
  for (const Stored& stored : stored_versions(wanted.name)) {
    const bool is_wanted = wanted.kind == Reference::Kind::kLatest || wanted.allows(stored.version, stored.digest);
    if (stored.removed || !is_wanted) continue;
    try {
      listed.push_back(listing_of(stored));
    } catch (const Error& error) {
      if (is_still_stored(stored)) errors.push_back(error.message);
    }
  }
} catch (const Error& error) {
  errors.push_back(error.message);
}

void print_json(const std::vector<Listed>& listed) {
  Json all = Json::array();
  for (const auto& [stored, kernels, signer, refusal, signatures] : listed) {
    all.push_back({{"name", stored.name},
                   {"version", stored.version.text},
                   {"digest", stored.digest},
                   {"kernels", kernels},
                   {"file", stored.file().native()}});
    if (!signatures.empty()) all.back()["signatures"] = signatures;
    if (signer) all.back()["signer"] = *signer;
    if (refusal) all.back()["refusal"] = *refusal;
  }
  std::cout << all.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void print_text(const std::vector<Listed>& listed) {
  for (const auto& [stored, kernels, signer, refusal, signatures] : listed) {
    const std::string place = stored.is_writable() ? "" : formatted(" (in {})", stored.home.native());
    std::cout << formatted("{} {} {}{}\n  {}\n", stored.name, stored.version.text, stored.digest, place,
                           joined(kernels));
    if (signer) {
      std::cout << formatted("  signed by the trusted key {}\n", *signer);
    } else if (refusal) {
      std::cout << formatted("  refused: {}\n", printable(*refusal));
    } else if (!signatures.empty()) {
      std::cout << formatted("  not verified: it has a signature that names key {}\n", joined(signatures, " and "));
    }
  }
}

// Another machine's store may hold its own build of a version.
void check_same_bytes(std::span<const Pin> pins, const Stored& stored, const fs::path& file) {
  for (const Pin& pin : pins) {
    if (pin.reference.name != stored.name || pin.version != stored.version || pin.digest == stored.digest) continue;
    fail(Code::kPackage,
         "{} pins {} {} as {}, but in {} it is {}. A published version never changes: to take these bytes all the "
         "same, delete that pin's line",
         file.native(), stored.name, pin.version.text, pin.digest, stored.home.native(), stored.digest);
  }
}

// A reference keeps its own signer, and a new one takes that of another pin of its name.
std::optional<PinnedSigner> recorded_signer(std::span<const Pin> pins, const Reference& reference) {
  std::optional<PinnedSigner> signer;
  for (const Pin& pin : pins) {
    if (pin.reference.name == reference.name && pin.signer && (!signer || pin.reference.text == reference.text))
      signer = pin.signer;
  }
  return signer;
}

}  // namespace

void warn(const std::string& text) { std::cerr << "warning: " << printable(text) << '\n'; }

void report(std::string_view outcome, const Package& package) {
  const Manifest& manifest = package.manifest();
  std::cout << formatted("{} {} {} {}\n", outcome, manifest.name, manifest.version, package.digest()) << std::flush;
}

fs::path locate(const std::string& text, const std::optional<std::string>& lock_file) {
  if (is_path(text)) {
    if (lock_file) fail(Code::kUsage, "a lock file pins references, but {} is a path", text);
    return text;
  }
  const Reference reference = parse_reference(text);
  return find_in_stores(lock_file ? pinned(*lock_file, reference) : locally_pinned(reference)).stored.file();
}

void publish(const fs::path& file) {
  const Package package = Package::read(file);
  package.verify();
  const std::string& name = package.manifest().name;
  const bool changed = crosswarp::publish(package, read_signatures(file), [&] {
    check_against_siblings(package, compatibility::stored_siblings(name), warn);
  });
  report(changed ? "published" : "already published", package);
}

void list(const std::optional<std::string>& reference, bool as_json) {
  std::vector<Listed> listed;
  std::vector<std::string> errors;
  for (const std::string& wanted : reference ? std::vector{*reference} : stored_names()) {
    gather(parse_reference(wanted), listed, errors);
  }
  as_json ? print_json(listed) : print_text(listed);
  if (!errors.empty()) fail(Code::kPackage, "{}", joined(errors, "\nerror: ", printable));
}

void remove(const std::string& reference) {
  const Stored removed = remove_from_store(parse_reference(reference));
  std::cout << formatted("removed {} {} {}\n", removed.name, removed.version.text, removed.digest);
}

void lock(const std::vector<std::string>& references, const fs::path& file) {
  // Projects may share one file through links.
  const ExclusiveLock turn(followed(file).parent_path() / ".");
  std::vector<Pin> pins = references.empty() || fs::exists(file) ? read_lock_file(file) : std::vector<Pin>();
  std::vector<std::string> wanted = references;
  if (wanted.empty()) {
    for (const Pin& pin : pins) wanted.push_back(pin.reference.text);
  }
  std::string report;
  for (const std::string& text : wanted) {
    Reference reference = parse_reference(text);
    reference.signer = recorded_signer(pins, reference);
    const auto [stored, package, signer] = find_in_stores(reference);
    check_same_bytes(pins, stored, file);
    if (const std::optional<Trust> trust = trust_in(stored.name);
        trust && signer && std::ranges::count(trust->keys, *signer) == 0) {
      warn(formatted(
          "{} still records key {} for {}, which is not trusted here; delete that key from the file to record "
          "a trusted one",
          file.native(), name_of(signer->id), text));
    }
    const auto old = std::ranges::find_if(pins, [&](const Pin& pin) { return pin.reference.text == text; });
    const bool moved = old != pins.end() && old->digest != stored.digest;
    report += formatted("{} {} {}{}{}\n", text, stored.version.text, stored.digest,
                        signer ? " " + text_of(*signer) : "", moved ? formatted(" (was {})", old->version.text) : "");
    Pin& pin = old != pins.end() ? *old : pins.emplace_back();
    pin = {reference, stored.version, stored.digest};
    if (signer) pin.signer = {*signer, file.native()};
  }
  write_lock_file(file, pins);
  std::cout << report;
}

}  // namespace crosswarp::cli
