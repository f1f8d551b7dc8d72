// Also implements cw_llvm_read_variables (interface.h), which gives the host's.
#include "frontends/llvm/variables.h"

#include <llvm/IR/Instructions.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Regex.h>

#include "abi/base/panic.h"
#include "frontends/llvm/interface.h"
#include "frontends/llvm/lower.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {
namespace {

// It may be used through other constants and variables.
std::string place_of_use(const llvm::GlobalVariable& variable, const llvm::SetVector<const llvm::Constant*>& reached) {
  llvm::SetVector<const llvm::User*> users(variable.user_begin(), variable.user_end());
  for (size_t next = 0; next < users.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    const llvm::User* user = users[next];
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    if (instruction == nullptr) {
      users.insert(user->user_begin(), user->user_end());
    } else if (std::string place = place_of(*instruction);
               !place.empty() && reached.contains(instruction->getFunction())) {
      return place;
    }
  }
  return "";
}

}  // namespace

std::vector<std::string> variable_markers(const llvm::Function& kernel) {
  std::vector<std::string> markers;
  const llvm::SetVector<const llvm::Constant*> reached = reached_from(kernel);
  for (const llvm::Constant* constant : reached) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(constant);
    if (variable == nullptr || variable->isConstant() || variable->isDeclaration() || variable->getAddressSpace() != 0)
      continue;
    const std::string name = shown_name(variable->getName());
    if (!name.starts_with("crosswarp::") && name != kPanicVariable)
      markers.push_back("variable." + name + place_of_use(*variable, reached));
  }
  return markers;
}

}  // namespace crosswarp::ir

cw_llvm_status cw_llvm_read_variables(const char* object, cw_llvm_sink sink) {
  namespace ir = crosswarp::ir;
  return ir::run_session(sink, [&](llvm::LLVMContext&) {
    const std::string reading = std::string("read ") + object;
    const auto file = ir::value_of(llvm::object::ObjectFile::createObjectFile(object), reading);
    const llvm::Regex suffixes(R"((\.llvm|\.[0-9]+)+$)");  // The optimiser's, for what it splits or exports.
    for (const llvm::object::SymbolRef& symbol : file.getBinary()->symbols()) {
      if (ir::value_of(symbol.getType(), reading) != llvm::object::SymbolRef::ST_Data) continue;
      sink.put(sink.context, ir::shown_name(suffixes.sub("", ir::value_of(symbol.getName(), reading))).c_str(), "", 0);
    }
    return CW_LLVM_OK;
  });
}
