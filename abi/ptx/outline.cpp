#include "abi/ptx/outline.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "abi/base/align.h"
#include "abi/base/limits.h"
#include "abi/ptx/declarations.h"

namespace crosswarp::ptx {
namespace {

int read_version(Lexer& lexer) {
  lexer.expect(".version");
  const std::string_view text = lexer.peek().text;
  const size_t dot = text.find('.');
  const auto major = parse_integer(text.substr(0, dot));
  const auto minor = parse_integer(text.substr(dot + 1));
  if (dot == std::string_view::npos || !major || !minor || *major > 99 || *minor > 9) {
    lexer.fail_expecting("a version such as 8.0");
  }
  lexer.take();
  return static_cast<int>((*major * 10) + *minor);
}

Target read_target(Lexer& lexer) {
  const int line = lexer.peek().line;
  lexer.expect(".target");
  std::optional<Target> target;
  do {
    if (const auto named = parse_target(lexer.expect_name())) target = named;
  } while (lexer.accept(","));
  if (!target) fail_at(line, ".target names no architecture such as sm_80");
  return *target;
}

// Places it in the parameter buffer, whose first `used` bytes are taken.
EntryParameter lay_out(const Variable& declared, uint64_t used) {
  const auto& [name, line, alignment] = std::tie(declared.name, declared.line, declared.alignment);
  const std::string_view type = declared.unknown_qualifier.empty() ? declared.type_name : declared.unknown_qualifier;
  if (type.empty()) fail_at(line, "parameter {} has no type", name);
  if (!size_of_type(type)) fail_at(line, "a parameter of type .{} is not supported", type);
  if (!std::has_single_bit(alignment) || alignment > kMaxAlignment) {
    fail_at(line, "parameter {} has alignment {}, but it must be a power of two up to {}", name, alignment,
            kMaxAlignment);
  }
  const uint64_t offset = align_up(used, alignment);
  if (offset + declared.bytes() > kMaxEntryBytes) {
    fail_at(line, "parameter {} ends past the {} bytes that an entry may take", name, kMaxEntryBytes);
  }
  return {std::string(name),
          std::string(type),
          declared.is_array || declared.vector > 1,
          static_cast<uint32_t>(offset),
          static_cast<uint32_t>(declared.bytes()),
          static_cast<uint32_t>(alignment)};
}

Entry entry_of(const Prototype& head) {
  Entry entry{std::string(head.name), head.line, {}, head.required_block, head.max_block, head.required_cluster};
  uint64_t used = 0;
  for (const Variable& declared : head.parameters) {
    const EntryParameter& parameter = entry.parameters.emplace_back(lay_out(declared, used));
    used = parameter.offset + parameter.size;
  }
  return entry;
}

}  // namespace

Outline::Outline(std::vector<Entry> entries) : entries_(std::move(entries)) {
  for (size_t i = 0; i < entries_.size(); ++i) places_.try_emplace(entries_[i].name, i);
}

const Entry* Outline::find(std::string_view name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? nullptr : &entries_[found->second];
}

Outline read_outline(std::string_view source) {
  Lexer lexer(source);
  const int version = read_version(lexer);
  const Target target = read_target(lexer);
  std::vector<Entry> entries;
  const int line = lexer.peek().line;
  if (!lexer.accept(".address_size") || lexer.expect_integer() != 64) {
    fail_at(line, "addresses are 32-bit, but '.address_size 64' is required");
  }
  while (!lexer.at_end()) {
    if (lexer.peek().text == ".entry") {
      Prototype prototype;
      parse_prototype(lexer, prototype);
      Entry entry = entry_of(prototype);
      if (lexer.accept(";")) continue;
      if (lexer.at_end()) lexer.fail_expecting("'{'");
      entries.push_back(std::move(entry));
    }
    if (lexer.take().text == "{") lexer.skip_group("{", "}");
  }
  Outline outline(std::move(entries));
  outline.version = version;
  outline.target = target;
  return outline;
}

}  // namespace crosswarp::ptx
