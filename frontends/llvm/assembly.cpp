#include "frontends/llvm/assembly.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

#include "frontends/llvm/session.h"
#include "frontends/llvm/shared_memory.h"

namespace crosswarp::ir {
namespace {

constexpr llvm::StringLiteral kAsmPrefix = "crosswarp.asm.";

// One parameter of the declaration.
struct AsmOperand {
  llvm::Value* argument = nullptr;
  std::string letter;
  bool is_read = true;
  bool is_written = false;
  bool is_in_memory = false;
  unsigned length = 1;
  std::optional<std::string> text;  // Of a `C` operand.
  unsigned first = 0;               // Its first register's number in LLVM's template, where the outputs come first.
};

AsmOperand operand_of(llvm::StringRef constraint, llvm::Value* argument) {
  if (constraint.consume_front("C:")) return {.is_read = false, .length = 0, .text = llvm::fromHex(constraint)};
  AsmOperand operand{.argument = argument, .is_read = !constraint.consume_front("=")};
  operand.is_written = !operand.is_read || constraint.consume_front("+");
  const auto [letter, length] = constraint.split('*');
  operand.letter = letter;
  operand.is_in_memory = !length.getAsInteger(10, operand.length) || operand.is_written;
  return operand;
}

llvm::Type* register_type(llvm::IRBuilder<>& builder, const std::string& letter) {
  if (letter == "f") return builder.getFloatTy();
  if (letter == "d") return builder.getDoubleTy();
  if (letter == "b") return builder.getInt1Ty();
  if (letter == "h") return builder.getInt16Ty();
  if (letter == "r") return builder.getInt32Ty();
  if (letter == "l") return builder.getInt64Ty();
  fail("inline PTX has no register of the kind `" + letter + "`");
}

std::string template_for(llvm::StringRef text, llvm::ArrayRef<AsmOperand> operands) {
  std::string result;
  while (!text.empty()) {
    unsigned number = 0;
    if (text.consume_front("%%")) {
      result += '%';
    } else if (text.size() > 1 && llvm::isDigit(text[1]) && text.consume_front("%")) {
      if (text.consumeInteger(10, number) || number >= operands.size())
        fail("inline PTX names %" + llvm::Twine(number) + ", but has " + llvm::Twine(operands.size()) + " operands");
      result += template_for(operands[number].text.value_or(""), {});
      for (unsigned i = 0; i < operands[number].length; ++i)
        result += (i == 0 ? "${" : ", ${") + std::to_string(operands[number].first + i) + "}";
    } else {
      result.append(text.front() == '$' ? 2 : 1, text.front());
      text = text.drop_front();
    }
  }
  return result;
}

void define_one(llvm::Function& function, llvm::StringRef name) {
  const auto [listed, rest] = name.split('|');
  const auto [kind, text] = rest.split('|');
  llvm::SmallVector<llvm::StringRef> written;
  listed.split(written, ',', -1, false);
  if (written.size() != function.arg_size()) fail("inline PTX needs a constraint for each operand: " + name);
  std::vector<AsmOperand> operands;
  for (llvm::Argument& argument : function.args())
    operands.push_back(operand_of(written[argument.getArgNo()], &argument));

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
  std::vector<std::string> constraints;
  std::vector<llvm::Type*> results;
  std::vector<llvm::Value*> destinations;
  for (AsmOperand& operand : operands) {
    if (operand.is_written) operand.first = results.size();
    for (unsigned i = 0; operand.is_written && i < operand.length; ++i) {
      constraints.push_back("=" + operand.letter);
      results.push_back(register_type(builder, operand.letter));
      destinations.push_back(builder.CreateConstGEP1_32(results.back(), operand.argument, i));
    }
  }
  std::vector<llvm::Value*> inputs;
  for (AsmOperand& operand : operands) {
    if (operand.letter == "s") {
      llvm::Value* shared = builder.CreateAddrSpaceCast(operand.argument, builder.getPtrTy(kSharedSpace));
      operand = {.argument = builder.CreatePtrToInt(shared, builder.getInt32Ty()), .letter = "r"};
    }
    if (!operand.is_written) operand.first = constraints.size();
    for (unsigned i = 0; operand.is_read && i < operand.length; ++i) {
      constraints.push_back(operand.is_written ? std::to_string(operand.first + i) : operand.letter);
      llvm::Type* type = operand.is_in_memory ? register_type(builder, operand.letter) : nullptr;
      inputs.push_back(type != nullptr ? builder.CreateLoad(type, builder.CreateConstGEP1_32(type, operand.argument, i))
                                       : operand.argument);
    }
  }
  if (kind == "memory") constraints.emplace_back("~{memory}");

  llvm::Type* result = results.empty()       ? builder.getVoidTy()
                       : results.size() == 1 ? results.front()
                                             : llvm::StructType::get(function.getContext(), results);
  const auto types = llvm::map_to_vector(inputs, [](const llvm::Value* input) { return input->getType(); });
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), template_for(text, operands),
                           llvm::join(constraints, ","), kind != "pure"),
      inputs);
  call->setDoesNotThrow();
  if (kind == "pure") {
    call->setDoesNotAccessMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
  } else {
    call->setConvergent();
    if (kind == "volatile") call->setOnlyAccessesInaccessibleMemory();
  }
  for (const auto [i, destination] : llvm::enumerate(destinations)) {
    llvm::Value* value = results.size() == 1 ? call : builder.CreateExtractValue(call, i);
    if (value->getType()->isIntegerTy(1)) value = builder.CreateZExt(value, builder.getInt8Ty());
    builder.CreateStore(value, destination);
  }
  builder.CreateRetVoid();
}

// Sends each call that has `C` operands to a declaration whose name holds their text, as `C:HEX`.
void name_texts(llvm::Function& function, llvm::StringRef name) {
  const auto [listed, rest] = name.split('|');
  const auto constraints = llvm::to_vector(llvm::split(listed, ','));
  if (!llvm::is_contained(constraints, "C")) return;
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    std::string named = kAsmPrefix.str();
    for (const auto [constraint, argument] : llvm::zip(constraints, call->args())) {
      llvm::StringRef text;
      if (constraint == "C" && !llvm::getConstantStringInfo(argument, text))
        fail("a \"C\" operand of inline PTX must be a constant byte string");
      named += constraint == "C" ? "C:" + llvm::toHex(text) + "," : constraint.str() + ",";
    }
    call->setCalledFunction(
        function.getParent()->getOrInsertFunction(named + "|" + rest.str(), function.getFunctionType()));
  }
}

}  // namespace

void define_assembly(llvm::Module& module) {
  // What name_texts declares is added at the end, and so is reached too.
  for (llvm::Function& function : module) {
    llvm::StringRef name = function.getName();
    if (!function.isDeclaration() || !name.consume_front(kAsmPrefix)) continue;
    name_texts(function, name);
    if (function.use_empty()) continue;
    define_one(function, name);
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace crosswarp::ir
