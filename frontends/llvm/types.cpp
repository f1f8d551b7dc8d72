// Implements cw_llvm_read_types (interface.h): the layouts of Rust's types, from debugging information, as JSON.
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "frontends/llvm/interface.h"
#include "frontends/llvm/link.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {
namespace {

namespace json = llvm::json;

constexpr int kMaxDepth = 17;  // One more than a contract's braces, for the leaves.

json::Object describe(const llvm::DIType& type, int depth);

llvm::StringRef outermost_namespace(const llvm::DIType& type) {
  llvm::StringRef name;
  for (const llvm::DIScope* scope = type.getScope(); scope != nullptr; scope = scope->getScope()) {
    if (llvm::isa<llvm::DINamespace>(scope)) name = scope->getName();
  }
  return name;
}

void add_members(const llvm::DICompositeType& type, int depth, json::Object& described) {
  json::Array members;
  for (const llvm::DINode* element : type.getElements()) {
    const auto* member = llvm::dyn_cast<llvm::DIDerivedType>(element);
    if (member == nullptr) return;  // An enum's variants.
    members.push_back(json::Object{{"name", member->getName()},
                                   {"offset", member->getOffsetInBits() / 8},
                                   {"public", !member->isPrivate() && !member->isProtected()},
                                   {"type", describe(*member->getBaseType(), depth + 1)}});
  }
  described["members"] = std::move(members);
}

json::Object describe(const llvm::DIType& type, int depth) {
  json::Object described{
      {"name", type.getName()}, {"namespace", outermost_namespace(type)}, {"bytes", type.getSizeInBits() / 8}};
  const auto* pointer = llvm::dyn_cast<llvm::DIDerivedType>(&type);
  if (depth <= 1 && pointer != nullptr && pointer->getBaseType() != nullptr) {
    described["pointee"] = describe(*pointer->getBaseType(), 2);
  }
  const auto* composite = llvm::dyn_cast<llvm::DICompositeType>(&type);
  if (composite == nullptr || depth == kMaxDepth) return described;
  if (type.getTag() == llvm::dwarf::DW_TAG_structure_type) add_members(*composite, depth, described);
  if (type.getTag() == llvm::dwarf::DW_TAG_array_type) {
    described["element"] = describe(*composite->getBaseType(), depth + 1);
  }
  return described;
}

}  // namespace
}  // namespace crosswarp::ir

cw_llvm_status cw_llvm_read_types(const char* bitcode, const char* prefix, cw_llvm_sink sink) {
  namespace ir = crosswarp::ir;
  return ir::run_session(sink, [&](llvm::LLVMContext& context) {
    llvm::Module module("types", context);
    ir::link_whole(module, bitcode);
    for (const llvm::Function& function : module) {
      llvm::StringRef name = function.getName();
      if (!name.consume_front(prefix) || function.getSubprogram() == nullptr) continue;
      const auto types = function.getSubprogram()->getType()->getTypeArray();
      llvm::json::Array parameters;
      for (unsigned i = 1; i < types.size(); ++i) parameters.push_back(ir::describe(*types[i], 0));  // 0 is returned.
      const std::string text = llvm::formatv("{0}", llvm::json::Value(std::move(parameters)));
      sink.put(sink.context, name.str().c_str(), text.data(), text.size());
    }
    return CW_LLVM_OK;
  });
}
