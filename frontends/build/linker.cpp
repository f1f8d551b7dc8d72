#include "frontends/build/linker.h"

#include <algorithm>
#include <ranges>

#include "abi/base/error.h"
#include "abi/contract/hints.h"
#include "abi/ptx/cubin.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/build/number_use.h"
#include "frontends/build/resources.h"
#include "frontends/contract/fields.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/lower.h"
#include "frontends/contract/request.h"
#include "frontends/passes/early_start.h"
#include "frontends/passes/held_factors.h"
#include "frontends/support/parallel.h"

namespace crosswarp {
namespace {

// A first launch verifies and loads a whole cubin, which takes about 10 us for each entry in it.
constexpr size_t kEntriesInCubin = 16;

std::shared_ptr<const ImageFile> image_file(ImageKind kind, Target target, int version, std::string bytes) {
  Image image{.kind = kind, .target = name_of(target), .version = static_cast<uint32_t>(version)};
  return std::make_shared<ImageFile>(std::move(image), std::move(bytes));
}

// The target to assemble for. It is the module's own where that is more specific than `wanted`, or cannot run on it.
Target cubin_target(const Module& module, Target wanted) {
  const bool serves = runs_on(module.target, wanted.capability);
  return serves && module.cubin.empty() ? std::max(module.target, wanted) : module.target;
}

}  // namespace

void Linker::assemble_ahead(std::span<const Request> requests, std::span<const std::vector<CompiledEntry>> compiled) {
  std::vector<decltype(cubins_)::iterator> jobs;
  for (size_t i = 0; i < compiled.size(); ++i) {
    for (size_t k = 0; k < compiled[i].size(); ++k) {
      const CompiledEntry& entry = compiled[i][k];
      if (!entry.module || !entry.module->cubin.empty()) continue;
      const auto [job, added] = cubins_.try_emplace(batch_of(entry, requests[i].targets.at(k)));
      if (added) jobs.push_back(job);
    }
  }
  try {
    for (const auto& job : jobs) assembler_of(*job->first.module);
    in_parallel(jobs.size(), [&](size_t i) { make(jobs[i]->first, jobs[i]->second); });
  } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): a mistake in the contract may explain it better.
  }
}

TargetCode Linker::examine(const Contract& contract, const Row& row, const Request& request,
                           const CompiledEntry& entry) {
  if (!request.questions.empty()) {
    Row answered = row;
    for (size_t i = 0; i < request.questions.size(); ++i)
      answered.push_back({request.questions[i].text, request.questions[i].where, entry.answers.at(i), true});
    return examine(contract, answered, make_request(contract, answered), entry);
  }
  const Products& products = products_of(entry.module);
  TargetCode code{.variant = lower(contract, row, request, entry, products.outline, products.symbols)};
  code.inputs = check_inputs(contract, row, products.code.get(), code.variant);
  std::optional<Trace> trace;
  if (const proof::Routine* routine = products.code ? products.code->entry_of(code.variant) : nullptr) {
    proof::Regions tensors;
    for (size_t i = 0; i < code.variant.arguments.size(); ++i) tensors[i] = is_tensor(contract.signature.parameters[i]);
    trace.emplace(*products.code, *routine, code.variant, tensors);
  }
  if (typing_ == Typing::kWidth && trace) check_untyped_bits(contract, row, code.variant, *trace);
  if (typing_ == Typing::kFromCall) check_quotients(contract, row, code.variant, trace ? &*trace : nullptr);
  find_tensor_use(trace ? &*trace : nullptr, code);
  return code;
}

std::vector<LinkedVariant> Linker::link(const Contract& contract, const Row& row, const Request& request,
                                        const std::vector<CompiledEntry>& entries, const Probe& probe) {
  std::vector<TargetCode> targets;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].module) continue;
    TargetCode& code = targets.emplace_back(examine(contract, row, request, entries[i]));
    code.place = i;
    code.target = request.targets.at(i);
  }
  proof::Regions written_elsewhere;
  if (probe && ignores_an_output(contract, targets)) {
    for (const CompiledEntry& entry : probe()) {
      try {
        if (entry.module) written_elsewhere |= examine(contract, row, request, entry).writes.seen;
      } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): the contract need not suit that architecture.
      }
    }
  }
  check_outputs(contract, row, targets, written_elsewhere, dropped_);
  if (request.has_default_targets) drop_unassembled(request, entries, targets);

  std::vector<LinkedVariant> variants;
  VariableUse use{variant_name(contract, row), contract.entry.where};
  const Variant* previous = nullptr;
  for (const TargetCode& code : targets) {
    const CompiledEntry& entry = entries[code.place];
    const Products& products = products_of(entry.module);
    // Only neighbours merge, or a lower target's code would be tried before a nearer one's.
    if (previous == nullptr || *previous != code.variant) variants.push_back({code.variant});
    previous = &code.variant;
    auto& [variant, images] = variants.back();
    const Cubin& made = cubin_of(batch_of(entry, code.target));
    const std::shared_ptr<const ImageFile>& cubin = made.file;
    if (!cubin && !request.ships_ptx) {
      fail_at(request.where, "{}: `ptx` is false, but ptxas does not know {}, so nothing would ship for it",
              request.kernel, name_of(code.target));
    }
    if (products.ptx && request.ships_ptx) images.push_back(products.ptx);
    if (cubin) images.push_back(cubin);
    record_findings(contract, code, variant);
    record_resources(contract, row, made, variant);
    // A load from a `__constant__` variable is not held back either.
    if (cubin && products.early_entries.contains(entry.name) && variant.globals.empty())
      variant.hints.push_back(early_hint(cubin->image));
    add_variable_use(source_, code.variant, products.symbols, code.writes.variables, use);
    use.images.insert(images.begin(), images.end());
    if (std::optional<Variant> plain = without_implied_maps(contract, entry, variant)) {
      variants.insert(std::prev(variants.end()), LinkedVariant{std::move(*plain), images});
      previous = nullptr;
    }
  }
  if (!use.kept.empty() || !use.written.empty() || !use.filled.empty()) variable_uses_.push_back(std::move(use));
  std::ranges::reverse(variants);
  return variants;
}

// Such as code that has too little room for its registers on one GPU.
void Linker::drop_unassembled(const Request& request, const std::vector<CompiledEntry>& entries,
                              std::vector<TargetCode>& targets) {
  const auto failure_of = [&](const TargetCode& code) -> std::string {
    const Cubin& cubin = attempt(batch_of(entries[code.place], code.target));
    const bool ships_nothing = cubin.failure.empty() && !cubin.file && !request.ships_ptx;
    return ships_nothing ? "`ptx` is false, and ptxas does not know that target" : cubin.failure;
  };
  const auto has_failed = [&](const TargetCode& code) { return !failure_of(code).empty(); };
  if (std::ranges::all_of(targets, has_failed)) return;
  for (const TargetCode& code : targets) {
    if (has_failed(code)) dropped_.add(request.kernel, code.target, failure_of(code));
  }
  std::erase_if(targets, has_failed);
}

const Linker::Products& Linker::products_of(const std::shared_ptr<const Module>& module) {
  if (const auto found = products_.find(module); found != products_.end()) return found->second;
  Products products;
  if (module->ptx.empty()) {
    products.outline = ptx::Outline(read_cubin_entries(module->cubin));
  } else {
    products.outline = within([&] { return source_ + ": its PTX"; }, [&] { return ptx::read_outline(module->ptx); });
    ptx::Module tree = ptx::parse_module(module->ptx);
    products.symbols = read_symbols(tree);
    products.code = std::make_unique<proof::Code>(tree);
    products.ptx = image_file(ImageKind::Ptx, products.outline.target, products.outline.version,
                              hold_factors(tree) ? ptx::write_module(tree) : module->ptx);
    products.early_entries = find_early_entries(tree, products.outline.target, *products.code);
    if (products.outline.entries().size() > kEntriesInCubin && !has_state(products.symbols)) {
      products.slices = std::make_unique<ModuleSlices>(std::move(tree), products.symbols);
    } else {
      products.ptx_to_assemble = ptx::write_module(tree);
    }
  }
  Products& kept = products_[module] = std::move(products);
  for (const ptx::Entry& entry : kept.outline.entries()) kept.symbols.try_emplace(entry.name, Symbol{.has_body = true});
  return kept;
}

Linker::Batch Linker::batch_of(const CompiledEntry& entry, Target wanted) {
  Batch batch{entry.module, cubin_target(*entry.module, wanted)};
  const Products& products = products_of(entry.module);
  const std::span<const ptx::Entry> all = products.outline.entries();
  if (!products.slices) return batch;
  const size_t place = products.outline.find(entry.name) - all.data();
  const auto neighbours = all.subspan(place - (place % kEntriesInCubin)) | std::views::take(kEntriesInCubin);
  batch.entries = joined(neighbours, ",", [](const ptx::Entry& neighbour) { return neighbour.name; });
  return batch;
}

const Assembler& Linker::assembler_of(const Module& module) {
  return assemblers_.try_emplace(module.assembler, module.assembler).first->second;
}

void Linker::make(const Batch& batch, Cubin& cubin) const {
  const auto& [module, target, entries] = batch;
  int toolkit = module->cubin_toolkit;
  if (module->cubin.empty()) {
    const Assembler& assembler = assemblers_.at(module->assembler);
    toolkit = assembler.toolkit();
    const Products& products = products_.at(module);
    std::set<std::string_view> roots;
    for (const auto& name : std::views::split(entries, ',')) roots.emplace(name.begin(), name.end());
    const std::string slice = products.slices ? products.slices->slice(std::move(roots)) : "";
    try {
      cubin.assembled = assembler.assemble(products.slices ? slice : products.ptx_to_assemble, target, entries,
                                           module->assembler_options, source_);
    } catch (const BuildError& error) {
      cubin.failure = error.what();
    }
  } else {
    cubin.assembled = {.cubin = module->cubin};
  }
  if (cubin.assembled) cubin.file = image_file(ImageKind::Cubin, target, toolkit, cubin.assembled->cubin);
  cubin.is_made = true;
}

const Linker::Cubin& Linker::attempt(const Batch& batch) {
  Cubin& cubin = cubins_[batch];
  if (batch.module->cubin.empty()) assembler_of(*batch.module);
  if (!cubin.is_made) make(batch, cubin);
  return cubin;
}

const Linker::Cubin& Linker::cubin_of(const Batch& batch) {
  const Cubin& cubin = attempt(batch);
  if (!cubin.failure.empty()) throw BuildError(cubin.failure);
  if (!cubin.file) {
    notes_.insert(formatted("{}: ptxas {} does not know {}, so that target ships as PTX alone", source_,
                            dotted(assembler_of(*batch.module).toolkit()), name_of(batch.target)));
  }
  return cubin;
}

void Linker::record_resources(const Contract& contract, const Row& row, const Cubin& cubin, Variant& variant) {
  if (!cubin.assembled) return;
  const Resources resources = resources_of(*cubin.assembled, variant.entry);
  const Hint hint = resources_hint(resources, cubin.file->image, variant);
  if (!has_hint(variant, hint)) variant.hints.push_back(hint);
  const int64_t bytes = resources.spilled_bytes.value_or(0);
  // Few kernels are written for the oldest GPU, whose spills would hide those of the others.
  const bool is_aside =
      contract.settings.has_default_targets && target_of(cubin.file->image).capability < kFirstWithPipelines;
  if (bytes == 0 || is_aside || bytes <= spills_[contract.signature.name].bytes) return;
  spills_[contract.signature.name] = {
      bytes, formatted("{}: its code for {} has {} registers, and spills {} bytes to local memory",
                       variant_name(contract, row), hint.key, resources.registers, bytes)};
}

std::set<std::string> Linker::notes() const {
  std::set<std::string> notes = notes_;
  for (const auto& [kernel, spill] : spills_) notes.insert(spill.note);
  return notes;
}

}  // namespace crosswarp
