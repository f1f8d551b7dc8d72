#include "runtime/check/codes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "abi/base/hash.h"
#include "abi/contract/devices.h"
#include "abi/ptx/loaded.h"
#include "abi/ptx/opcodes.h"
#include "abi/ptx/operands.h"
#include "abi/ptx/parser.h"

namespace crosswarp::checking {
namespace {

constexpr size_t kMaxComparands = 8;  // Of each kind.
// A larger bound may be that of a loop, which would take too long.
constexpr int64_t kLargestBound = 1 << 16;

size_t hash_of(const ptx::Statement& statement) {
  size_t hash = 0;
  const std::span whole(&statement, 1);
  ptx::for_each_statement(
      whole, [&](const ptx::Statement& each) { hash = mix(hash, std::hash<std::string_view>()(each.text)); });
  return hash;
}

// An inequality is tried on each side.
void add_comparand(const ptx::Instruction& comparison, const ptx::Operand& number, calls::Comparands& comparands) {
  const std::optional<ptx::Type> type = ptx::parse_type(comparison.modifiers.back());
  if (!type || type->lanes > 1) return;
  const uint64_t bits = ptx::bits_as(number, *type);
  if (type->is_float()) {
    if (type->bits < 32 || comparands.floats.size() >= kMaxComparands) return;
    const double value =
        type->bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
    if (std::isfinite(value)) comparands.floats.insert(value);
    return;
  }
  if (!type->is_integer() || type->bits > 64 || comparands.integers.size() >= kMaxComparands) return;
  const unsigned unused = 64 - type->bits;
  const int64_t value = static_cast<int64_t>(bits << unused) >> unused;
  if (comparison.has("eq") || comparison.has("ne")) {
    comparands.integers.insert({value, static_cast<int64_t>(bits << unused >> unused)});
  } else if (value >= -kLargestBound && value <= kLargestBound) {
    comparands.integers.insert({value - 1, value, value + 1});
  }
}

void add_use(const ptx::Function& function, DataUse& use) {
  const ptx::Body body = ptx::parse_body(function);
  const ptx::LoadedValues loaded(body, function.is_entry);
  for (const ptx::Statement& statement : body) {
    const auto* instruction = statement.as<ptx::Instruction>();
    if (instruction == nullptr) continue;
    const ptx::Effect effect = ptx::effect_of(instruction->opcode);
    const bool only_computes = (effect == ptx::Effect::kCompute && !instruction->is_one_of({"bar", "barrier"})) ||
                               effect == ptx::Effect::kCompare;
    // Tensor memory's own address comes through shared memory.
    const auto is_steered = [&](const ptx::Operand& it) {
      return (it.kind == ptx::Operand::Kind::kAddress || instruction->opcode == "brx") &&
             instruction->opcode != "tcgen05" && loaded.depends(it);
    };
    use.steers |= !only_computes && ((instruction->guard && loaded.depends(*instruction->guard)) ||
                                     std::ranges::any_of(instruction->operands, is_steered));
    if (!instruction->is_one_of({"setp", "set"}) || instruction->operands.size() < 3 || instruction->modifiers.empty())
      continue;
    for (const size_t side : {1, 2}) {
      if (instruction->operands[side].is_number() && loaded.is_element(instruction->operands[3 - side]))
        add_comparand(*instruction, instruction->operands[side], use.comparands);
    }
  }
}

}  // namespace

const Codes::Module& Codes::module_of(const Variant& variant, uint32_t image) {
  const auto [place, is_new] = modules_.try_emplace(image);
  Module& module = place->second;
  if (!is_new) return module;
  module.statements = ptx::parse_module(package_.code_for(variant, image).bytes, ptx::Bodies::kDefer);
  for (const ptx::Statement& statement : module.statements) {
    const auto* function = statement.as<ptx::Function>();
    if (function != nullptr && function->is_entry) {
      module.entry_hashes[function->name] = hash_of(statement);
    } else if (!statement.is_directive(".version") && !statement.is_directive(".target")) {
      module.shared_hash = mix(module.shared_hash, hash_of(statement));
    }
  }
  return module;
}

std::vector<GpuCode> Codes::of(const Kernel& kernel, const Variant& variant, std::optional<int> capability) {
  const Manifest& manifest = package_.manifest();
  const Kernel alone{.name = kernel.name, .variants = {variant}};
  const Callees callees = callees_of(alone, kernels_);
  std::vector<const Variant*> all{&variant};
  for (const auto& [name, callee] : callees) {
    for (const Variant& its : callee->variants) all.push_back(&its);
  }
  const bool reads_capability = std::ranges::any_of(
      all, [](const Variant* it) { return std::ranges::count(it->program, Op::DeviceCapability, &Node::op) != 0; });

  std::vector<GpuCode> codes;
  for (const int gpu : capability ? std::set{*capability} : capabilities_for(manifest)) {
    DeviceCode device(manifest, callees, {gpu, kAnyDriver});
    if (device.variants_of(alone).empty()) continue;
    GpuCode code{gpu};
    Target newest;
    std::set<size_t> hashes;
    for (const Variant* each : all) {
      const std::optional<uint32_t> image = ptx_for(manifest, *each, gpu);
      if (!image) continue;
      const Module& module = module_of(*each, *image);
      const auto entry = module.entry_hashes.find(each->entry);
      hashes.insert(mix(module.shared_hash, entry != module.entry_hashes.end() ? entry->second : 0));
      newest = std::max(newest, target_of(manifest.images[*image]));
      code.entries.emplace_back(each, *image);
    }
    code.identity = joined(hashes);
    const std::string target = name_of(newest.capability != 0 ? newest : Target{gpu});
    auto same = reads_capability && !code.entries.empty() ? codes.end()
                                                          : std::ranges::find(codes, code.identity, &GpuCode::identity);
    if (same == codes.end()) same = codes.insert(same, std::move(code));
    if (gpu != kLaterGpus && std::ranges::count(same->targets, target) == 0) same->targets.push_back(target);
    if (same->targets.empty()) same->targets.push_back(target);
  }
  return codes;
}

DataUse Codes::data_use(const GpuCode& code) {
  DataUse use;
  std::set<const ptx::Function*> seen;
  for (const auto& [variant, image] : code.entries) {
    for (const ptx::Statement& statement : module_of(*variant, image).statements) {
      const auto* function = statement.as<ptx::Function>();
      if (function != nullptr && !function->body.empty() && (!function->is_entry || function->name == variant->entry) &&
          seen.insert(function).second)
        add_use(*function, use);
    }
  }
  return use;
}

}  // namespace crosswarp::checking
