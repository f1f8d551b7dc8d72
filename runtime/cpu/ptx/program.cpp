#include "runtime/cpu/ptx/program.h"

#include <bit>
#include <cstring>
#include <ranges>

#include "abi/base/align.h"
#include "abi/base/format.h"
#include "abi/ptx/operands.h"
#include "abi/ptx/parser.h"

namespace crosswarp::ptx {
namespace {

// After each variable, so that an overrun can be told from an access to the next.
constexpr uint64_t kGap = 256;
constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 32;  // Of one variable, and of all of a module's.
constexpr uint64_t kMaxVariableAlignment = 1 << 16;

void check_limits(const Variable& variable) {
  if (!std::has_single_bit(variable.alignment) || variable.alignment > kMaxVariableAlignment) {
    fail_at(variable.line, "alignment {} is not a power of two up to {}", variable.alignment, kMaxVariableAlignment);
  }
  if (variable.bytes() > kMaxVariableBytes) {
    fail_at(variable.line, "{} is larger than {} bytes", variable.name, kMaxVariableBytes);
  }
}

// Textures, samplers and surfaces are dropped, so that only an instruction that uses one is refused.
void check_supported(Statement& statement) {
  statement.require_understood();
  if (auto* declaration = statement.as<Declaration>()) {
    std::erase_if(declaration->variables, [](const Variable& variable) { return variable.type_name.empty(); });
    std::ranges::for_each(declaration->variables, check_limits);
  } else if (const auto* function = statement.as<Function>()) {
    for (const auto* list : {&function->results, &function->parameters}) {
      for (const Variable& parameter : *list) {
        if (parameter.type_name.empty()) fail_at(parameter.line, "a parameter's type is not supported");
        check_limits(parameter);
      }
    }
  }
}

template <class T>
const T* find_in(const std::map<std::string_view, const T*>& symbols, std::string_view name) {
  const auto found = symbols.find(name);
  return found == symbols.end() ? nullptr : found->second;
}

}  // namespace

Body supported_body(const Function& function) {
  Body body = parse_body(function);
  size_t open_scopes = 0;
  for (Statement& statement : body) {
    check_supported(statement);
    const Brace* brace = statement.as<Brace>();
    if (brace != nullptr && brace->opens) check_nesting(statement.line, open_scopes++);
    if (brace != nullptr && !brace->opens) --open_scopes;
  }
  return body;
}

Program::Program(std::string source)
    : source_(std::move(source)), module_(parse_module(source_, Bodies::kDefer)), by_name_(functions_by_name(module_)) {
  for (Statement& statement : module_) {
    check_supported(statement);
    if (const auto* function = statement.as<Function>()) {
      if (find_function(function->name) == function) functions_.push_back(function);
    } else if (const auto* declaration = statement.as<Declaration>()) {
      for (const Variable& variable : declaration->variables) {
        // The only extern variable that has memory here is dynamic shared memory.
        if (!variable.is_extern || variable.space == Space::kShared) variables_[variable.name] = &variable;
      }
    }
  }
  for (const char* word : kTellingWords) mentioned_[word] = source_.find(word) != std::string::npos;
  lay_out(Space::kConst);
  const_bytes_ = variable_bytes_;
  lay_out(Space::kGlobal);
}

const SourceLines& Program::lines() const {
  std::call_once(lines_read_, [&] { lines_.emplace(module_); });
  return *lines_;
}

std::string Program::source_line(int ptx_line) const {
  const std::vector<std::string> chain = lines().chain_at(ptx_line);
  return chain.size() == 1 ? chain[0] : formatted("{} (inlined at {})", chain[0], joined(std::span(chain).subspan(1)));
}

const Function* Program::find_function(std::string_view name) const { return find_in(by_name_, name); }

const Variable* Program::find_variable(std::string_view name) const { return find_in(variables_, name); }

const Variable* Program::variable_before(uint64_t offset) const {
  const auto after = by_offset_.upper_bound(offset);
  return after == by_offset_.begin() ? nullptr : std::prev(after)->second;
}

void Program::lay_out(Space space) {
  const auto place = [&](const Variable& variable) {
    if (variable.is_extern) return;
    const uint64_t offset = align_up(variable_bytes_, variable.alignment);
    if (!offsets_.try_emplace(variable.name.data(), offset).second) return;
    by_offset_[offset] = &variable;
    variable_bytes_ = offset + variable.bytes() + kGap;
    variable_alignment_ = std::max(variable_alignment_, variable.alignment);
    if (variable_bytes_ > kMaxVariableBytes)
      fail_at(variable.line, "the variables take more than {} bytes", kMaxVariableBytes);
  };
  for_each_statement(module_, [&](Statement& statement) {
    auto* declaration = statement.as<Declaration>();
    if (declaration == nullptr || declaration->variables.empty() || declaration->variables[0].space != space) return;
    check_supported(statement);
    for (const Variable& variable : declaration->variables) place(variable);
  });
}

uint64_t Program::resolve(const Operand& address, const std::byte* block, int line) const {
  if (const Function* function = find_function(address.name)) return address_of(*function);
  const Variable* variable = find_variable(address.name);
  if (variable == nullptr || !offsets_.contains(variable->name.data()))
    fail_at(line, "{} is no function, and no .global or .const variable", address.name);
  const bool is_offset = variable->space == Space::kConst && !address.generic;
  return (is_offset ? 0 : reinterpret_cast<uint64_t>(block)) + offset_of(*variable) + displacement(address, *variable);
}

void Program::initialise(std::byte* block) const {
  for (const auto& [offset, variable] : by_offset_) {
    for (const auto& [place, run] : variable->initial) std::memcpy(block + offset + place, run.data(), run.size());
    for (const auto& [place, address] : variable->addresses) {
      const auto is_namesake = [&](const Variable* it) {
        return it->name == address.name && it != find_variable(it->name);
      };
      if (variable != find_variable(variable->name) &&
          std::ranges::any_of(std::views::values(by_offset_), is_namesake)) {
        fail_at(variable->line, "{} is initialised with {}, which a function declares; declare it outside",
                variable->name, address.name);
      }
      uint64_t bits = resolve(address, block, variable->line);
      if (address.byte_mask != 0) bits = (bits & address.byte_mask) >> std::countr_zero(address.byte_mask);
      std::memcpy(block + offset + place, &bits, std::min<size_t>(variable->type.bytes(), sizeof bits));
    }
  }
}

}  // namespace crosswarp::ptx
