#include "frontends/passes/early_start.h"

#include "abi/ptx/parser.h"
#include "frontends/passes/proof/ordering.h"

namespace crosswarp {

std::set<std::string> find_early_entries(ptx::Module& module, Target target, const proof::Code& code) {
  constexpr int kFirstWithWaits = 90;
  std::set<std::string> entries;
  if (target.capability < kFirstWithWaits) return entries;
  for (ptx::Statement& statement : module) {
    auto* function = statement.as<ptx::Function>();
    if (function == nullptr || !function->is_entry || function->body.empty()) continue;
    const auto routine = code.routines.find(function->name);
    if (routine == code.routines.end() || !respects_a_wait(code, *routine->second)) continue;
    if (!waits_first(*routine->second)) {
      ptx::Body& body = function->body;
      body.insert(body.begin() + 1, ptx::parse_statement("griddepcontrol.wait;", body.front().line));
    }
    entries.emplace(function->name);
  }
  return entries;
}

}  // namespace crosswarp
