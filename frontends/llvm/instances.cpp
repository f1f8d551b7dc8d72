// Implements cw_llvm_read_instances (interface.h): the generic arguments that a Rust host gives its launchers.
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "frontends/llvm/interface.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::DWARFDie;

llvm::StringRef name_of(DWARFDie entry) { return dwarf::toStringRef(entry.find(dwarf::DW_AT_name)); }
DWARFDie type_of(DWARFDie entry) { return entry.getAttributeValueAsReferencedDie(dwarf::DW_AT_type); }

llvm::json::Object describe_capture(DWARFDie type) {
  llvm::json::Object described{{"name", name_of(type)}, {"bytes", type.getTypeSize(sizeof(void*)).value_or(0)}};
  if (type.getTag() == dwarf::DW_TAG_pointer_type || type.getTag() == dwarf::DW_TAG_array_type)
    described["element"] = describe_capture(type_of(type));
  return described;
}

// The type is "{closure_env#N}", and its code is a function "{closure#N}" beside it. There may be several, since a test
// and its harness share a namespace.
llvm::json::Object describe_closure(DWARFDie type) {
  llvm::json::Array captures;
  for (const DWARFDie member : type.children()) {
    if (member.getTag() != dwarf::DW_TAG_member) continue;
    captures.push_back(
        llvm::json::Object{{"name", name_of(member)},
                           {"offset", dwarf::toUnsigned(member.find(dwarf::DW_AT_data_member_location), 0)},
                           {"type", describe_capture(type_of(member))}});
  }
  llvm::json::Array places;
  const std::string function = ("{closure" + name_of(type).drop_until([](char c) { return c == '#'; })).str();
  for (const DWARFDie sibling : type.getParent().children()) {
    if (sibling.getTag() != dwarf::DW_TAG_subprogram || name_of(sibling) != function) continue;
    places.push_back(llvm::json::Array{
        sibling.getDeclFile(llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath), sibling.getDeclLine()});
  }
  return llvm::json::Object{{"name", name_of(type)},
                            {"bytes", dwarf::toUnsigned(type.find(dwarf::DW_AT_byte_size), 0)},
                            {"captures", std::move(captures)},
                            {"places", std::move(places)}};
}

}  // namespace
}  // namespace crosswarp::ir

cw_llvm_status cw_llvm_read_instances(const char* object, const char* prefix, cw_llvm_sink sink) {
  namespace ir = crosswarp::ir;
  return ir::run_session(sink, [&](llvm::LLVMContext&) {
    const auto file = ir::value_of(llvm::object::ObjectFile::createObjectFile(object), llvm::Twine("read ") + object);
    const auto context = llvm::DWARFContext::create(*file.getBinary());
    for (const auto& unit : context->compile_units()) {
      for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
        const llvm::DWARFDie function(unit.get(), &entry);
        llvm::StringRef name = function.getTag() == llvm::dwarf::DW_TAG_subprogram ? ir::name_of(function) : "";
        if (!name.consume_front(prefix)) continue;
        llvm::json::Object closures;
        for (const llvm::DWARFDie generic : function.children()) {
          if (generic.getTag() != llvm::dwarf::DW_TAG_template_type_parameter) continue;
          if (ir::name_of(ir::type_of(generic)).starts_with("{closure_env#"))
            closures[ir::name_of(generic)] = ir::describe_closure(ir::type_of(generic));
        }
        const std::string text = llvm::formatv("{0}", llvm::json::Value(std::move(closures)));
        sink.put(sink.context, name.str().c_str(), text.data(), text.size());
      }
    }
    return CW_LLVM_OK;
  });
}
