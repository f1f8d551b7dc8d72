#include "frontends/build/variables.h"

#include <algorithm>
#include <map>

#include "frontends/support/cpp_spelling.h"
#include "registry/digest.h"

namespace crosswarp {
namespace {

constexpr size_t kTagDigits = 8;
constexpr size_t kPrefixSize = kTagDigits + 2;  // With a `$` on each side.

bool is_qualified(std::string_view symbol) {
  return symbol.size() > kPrefixSize && symbol[0] == '$' && symbol[kPrefixSize - 1] == '$';
}

int oldest_gpu(const VariableUse& use) {
  int oldest = kLaterGpus;
  for (const auto& file : use.images) oldest = std::min(oldest, target_of(file->image).capability);
  return oldest;
}

// On the GPUs that both serve. The runtime loads equal images once.
bool have_same_images(const VariableUse& a, const VariableUse& b) {
  const int oldest = std::max(oldest_gpu(a), oldest_gpu(b));
  const auto contents = [&](const VariableUse& use) {
    std::set<std::string_view> all;
    for (const auto& file : use.images) {
      if (target_of(file->image).capability >= oldest) all.insert(file->bytes);
    }
    return all;
  };
  return a.images == b.images || contents(a) == contents(b);
}

}  // namespace

std::string qualified_name(const std::string& source, std::string_view symbol) {
  return formatted("${}${}", hex(sha256({source})).substr(0, kTagDigits), symbol);
}

void add_variable_use(const std::string& source, const Variant& variant, const Symbols& symbols,
                      const std::set<std::string_view>& written, VariableUse& use) {
  for (const std::string_view name : reachable_from({variant.entry}, symbols)) {
    if (!symbols.at(name).is_variable()) continue;
    const std::string qualified = is_qualified(name) ? std::string(name) : qualified_name(source, name);
    if (std::ranges::count(variant.globals, name, &Global::symbol) == 0) use.kept.insert(qualified);
    if (written.contains(name)) use.written.insert(qualified);
  }
  for (const Global& global : variant.globals) use.filled.insert(qualified_name(source, global.symbol));
}

void check_shared_variables(std::span<const VariableUse> uses) {
  // Of each variable, one kernel for each set of images that writes it.
  std::map<std::string_view, std::vector<const VariableUse*>> writers;
  std::map<std::string_view, const VariableUse*> fillers;
  for (const VariableUse& use : uses) {
    for (const std::string& name : use.filled) fillers.try_emplace(name, &use);
    for (const std::string& name : use.written) {
      std::vector<const VariableUse*>& known = writers[name];
      const auto is_like = [&](const VariableUse* other) { return have_same_images(use, *other); };
      if (known.size() < 2 && std::ranges::none_of(known, is_like)) known.push_back(&use);
    }
  }
  for (const VariableUse& use : uses) {
    for (const std::string& name : use.kept) {
      const std::string shown = function_name(demangled(name.substr(kPrefixSize)));
      if (const auto filler = fillers.find(name); filler != fillers.end()) {
        fail_at(use.where,
                "{}: it uses the variable {}, which {} fills through `globals`, so it would see what that kernel was "
                "last passed: fill it here too",
                use.kernel, shown, filler->second->kernel);
      }
      for (const VariableUse* writer : writers[name]) {
        if (have_same_images(use, *writer)) continue;
        fail_at(use.where,
                "{}: it shares the variable {} with {}, but the two are compiled apart, so each would have a copy of "
                "its own: give them the same `source`, `targets`, `options` and `link`, or pass a tensor in its place",
                use.kernel, shown, writer->kernel);
      }
    }
  }
}

}  // namespace crosswarp
