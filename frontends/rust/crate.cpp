#include "frontends/rust/crate.h"

#include "frontends/llvm/interface.h"

namespace crosswarp::rust {

Crate::Crate(const SourceFile& source, const LlvmStage& stage)
    : source_(source), stage_(stage), plan_(plan_for(source, stage.major_version())) {
  compile("");
}

void Crate::instantiate(std::span<const Instance> instances) {
  const std::string listing = listing_of(instances);
  if (listing == listing_) return;
  try {
    compile(listing);
  } catch (const RustcError& error) {
    blame(instances, error.what());
  }
}

void Crate::compile(const std::string& listing) {
  program_ = compile_to_bitcode(source_, plan_, {.instances = listing});
  std::map<std::string, std::string> types;
  const auto types_of = [&](const std::string& entry) {
    if (types.empty()) {
      const IrProgram described = compile_to_bitcode(source_, plan_, {.instances = listing, .describes_types = true});
      for (const auto& [name, text] : stage_.read_types(described.files.front(), kTypesPrefix)) types[name] = text;
    }
    return types.at(entry);
  };
  records_ =
      read_records(stage_.read_constants(program_.files.front(), kRecordPrefix), shown_folder(source_), types_of);
  listing_ = listing;
  if (records_.constants.empty()) return;
  for (const auto& [function, symbol] : stage_.read_constant_uses(program_.files.front())) {
    const auto entry = records_.entries.find(function);
    const auto constant = records_.constants.find(symbol.substr(std::string_view(kConstantPrefix).size()));
    if (entry != records_.entries.end() && constant != records_.constants.end())
      entry->second.constants.insert(*constant);
  }
}

// rustc's messages do not say which contract asked for an instance, so bisect to find the first that fails.
void Crate::blame(std::span<const Instance> instances, std::string error) const {
  const auto failure_of = [&](std::span<const Instance> some) -> std::string {
    try {
      compile_to_bitcode(source_, plan_, {.instances = listing_of(some)});
      return "";
    } catch (const RustcError& failure) {
      return failure.what();
    }
  };
  bool is_its_own = true;
  while (instances.size() > 1) {
    const size_t half = instances.size() / 2;
    std::string failure = failure_of(instances.first(half));
    is_its_own = !failure.empty();
    instances = is_its_own ? instances.first(half) : instances.subspan(half);
    if (is_its_own) error = std::move(failure);
  }
  if (std::string own = is_its_own ? "" : failure_of(instances); !own.empty()) error = std::move(own);
  const Instance& culprit = instances.front();
  fail_at(culprit.where, "{}: cannot compile {}<{}>\n{}", culprit.kernel, culprit.function, joined(culprit.arguments),
          error);
}

}  // namespace crosswarp::rust
