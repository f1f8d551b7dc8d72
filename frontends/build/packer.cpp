#include "frontends/build/packer.h"

#include <algorithm>

#include "abi/base/limits.h"
#include "frontends/contract/project.h"
#include "frontends/operators/backward.h"
#include "registry/package.h"
#include "registry/package_writer.h"

namespace crosswarp {
namespace {

void check_agreement(const Signature& first, const Signature& later) {
  const auto same = [](const Parameter& a, const Parameter& b) { return a == b; };
  const auto [in_first, in_later] = std::ranges::mismatch(first.parameters, later.parameters, same);
  const bool later_ended = in_later == later.parameters.end();
  if (later_ended && in_first == first.parameters.end()) return;
  fail_at(later_ended ? later.where : in_later->where,
          "{}: overloads must agree on names, modes, `?` and defaults, but differ at {}\n  {}\n  {} (at {})",
          later.name, later_ended ? in_first->name : in_later->name, later.text, first.text, describe(first.where));
}

bool uses_scalar(const Variant& variant, size_t index) {
  const auto reads = [&](const Node& node) { return reads_parameter(node.op()) && node.a() == index; };
  const auto passes = [&](const Field& field) { return field.source == Source::Scalar && field.index == index; };
  const auto names_it = [&](const StepArgument& it) { return it.kind == Passing::Scalar && it.index == index; };
  return std::ranges::any_of(variant.steps,
                             [&](const OperatorStep& it) { return std::ranges::any_of(it.arguments, names_it); }) ||
         std::ranges::any_of(variant.program, reads) || std::ranges::any_of(variant.fields, passes) ||
         std::ranges::count(variant.globals, index, &Global::parameter) > 0;
}

// Refuses a scalar that no variant uses, since callers would assume that its value matters.
void check_scalars_are_used(const Kernel& kernel, const Signature& signature) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Declaration& declared = signature.parameters[i];
    const auto uses_it = [&](const Variant& variant) { return uses_scalar(variant, i); };
    if (is_tensor(declared) || std::ranges::any_of(kernel.variants, uses_it)) continue;
    fail_at(declared.where,
            "{0}: nothing uses the scalar {1}, so its value would be ignored: pass it in {2}, choose a variant by "
            "it in `requires`, or take it out of the signature",
            kernel.name, declared.name, is_operator(kernel.variants.front()) ? "a step" : "`entry`");
  }
}

// An overload that passes `null` for an optional tensor serves the calls that leave it out. A call that passes the
// tensor, and that the other overloads refuse, must not reach that one, so it gets the condition that it is absent.
void keep_optional_tensors(Kernel& kernel) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& tensor = kernel.parameters[i];
    const auto passes = [&](const Variant& variant) { return is_passed(variant, i); };
    const bool is_checked = tensor.mode == Mode::Out;  // Each variant has been held to writing it.
    if (!tensor.optional || is_checked || std::ranges::none_of(kernel.variants, passes)) continue;
    for (Variant& variant : kernel.variants) {
      const auto asks = [&](const Expr& condition) {
        const Node& node = variant.program[condition.node];
        const Node& asked = node.op() == Op::Not ? variant.program[node.a()] : node;
        return asked.op() == Op::Present && asked.a() == i;
      };
      if (passes(variant) || std::ranges::any_of(variant.conditions, asks)) continue;
      require_absent(tensor, static_cast<uint16_t>(i), "this overload would ignore it", variant);
    }
  }
}

}  // namespace

Packer::Packer(std::string name, std::string version, Gatherer gathered)
    : manifest_(std::move(gathered.manifest)), images_(std::move(gathered.images)) {
  for (const Kernel& kernel : manifest_.kernels) gathered_names_.insert(kernel.name);
  manifest_.name = std::move(name);
  manifest_.version = std::move(version);
  manifest_.hints = {{.key = "crosswarp", .value = CROSSWARP_VERSION}};
}

void Packer::add(const Overload& overload) {
  const Signature& signature = overload.signature;
  const auto [first, added] = kernels_.try_emplace(signature.name, manifest_.kernels.size(), signature);
  if (added) {
    if (gathered_names_.contains(signature.name))
      fail_at(signature.where, "{}: one of the kernels that it is made of has that name too", signature.name);
    manifest_.kernels.push_back({.name = signature.name,
                                 .parameters = {signature.parameters.begin(), signature.parameters.end()},
                                 .is_private = overload.is_private});
  }
  check_agreement(first->second.signature, signature);

  Kernel& kernel = manifest_.kernels[first->second.kernel];
  if (kernel.backward.empty()) kernel.backward = overload.backward;
  if (kernel.is_private != overload.is_private || (!overload.backward.empty() && kernel.backward != overload.backward))
    fail_at(signature.where, "{}: overloads must agree on `private` and `backward`", kernel.name);
  for (const Hint& hint : overload.hints) {
    if (std::ranges::count(kernel.hints, hint) == 0) kernel.hints.push_back(hint);
  }
  const int number = kernel.variants.empty() ? 1 : kernel.variants.back().overload + 1;
  for (const LinkedVariant& linked : overload.variants) {
    kernel.variants.emplace_back(linked.variant).overload = static_cast<uint16_t>(number);
    std::vector<uint32_t>& images = kernel.variants.back().images;
    for (const auto& file : linked.images) {
      if (const uint32_t index = place(file); std::ranges::count(images, index) == 0) images.push_back(index);
    }
  }
  if (kernel.variants.size() > kMaxVariants) {
    fail_at(signature.where, "{}: it has {} variants, but the limit is {}", kernel.name, kernel.variants.size(),
            kMaxVariants);
  }
}

uint32_t Packer::place(const std::shared_ptr<const ImageFile>& file) {
  if (const auto found = places_.find(file); found != places_.end()) return found->second;
  const auto [known, is_new] = by_contents_.try_emplace({describe(file->image), file->bytes}, images_.size());
  if (is_new) {
    manifest_.images.push_back(file->image);
    images_.push_back(file->bytes);
  }
  return places_[file] = known->second;
}

void Packer::check_backward(const Kernel& kernel) const {
  const Location& where = kernels_.at(kernel.name).signature.where;
  const auto own = kernels_.find(kernel.backward);
  const auto backward = own != kernels_.end() ? manifest_.kernels.begin() + static_cast<ptrdiff_t>(own->second.kernel)
                                              : std::ranges::find(manifest_.kernels, kernel.backward, &Kernel::name);
  if (backward == manifest_.kernels.end() || backward->is_private)
    fail_at(where, "{}: its backward, `{}`, is no public kernel or operator of this package", kernel.name,
            kernel.backward);
  if (const auto problem = find_backward_mismatch(kernel, *backward))
    fail_at(where, "{}, as the backward of {}: {}", backward->name, kernel.name, *problem);
}

std::string Packer::finish() const {
  if (std::ranges::all_of(manifest_.kernels, &Kernel::is_private))
    fail_at({std::string(kProjectFile)}, "every kernel is private, so nothing could be called");
  Manifest manifest = manifest_;
  for (Kernel& kernel : manifest.kernels) {
    if (!kernels_.contains(kernel.name)) continue;
    check_scalars_are_used(kernel, kernels_.at(kernel.name).signature);
    if (!kernel.backward.empty()) check_backward(kernel);
    keep_optional_tensors(kernel);
  }
  const Package package(write_package(std::move(manifest), images_), "the new package");
  package.verify();
  return std::string(package.bytes());
}

}  // namespace crosswarp
