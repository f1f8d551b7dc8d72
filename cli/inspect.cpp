// `crosswarp inspect` and `crosswarp verify`.
#include <algorithm>
#include <iostream>

#include "abi/base/format.h"
#include "abi/base/printable.h"
#include "abi/contract/devices.h"
#include "abi/contract/features.h"
#include "cli/commands.h"
#include "cli/json.h"

namespace crosswarp::cli {
namespace {

template <class... Args>
void print_line(std::format_string<const Args&...> format, const Args&... arguments) {
  std::cout << printable(formatted(format, arguments...)) << '\n';
}

void print_variant(const Kernel& kernel, size_t index) {
  const Variant& variant = kernel.variants[index];
  print_line("    variant {}{}{}", index, variant.label.empty() ? "" : ": ", variant.label);
  for (const Expr& condition : variant.conditions) print_line("      requires {}", condition.text);
  for (const std::string& extra : describe_extras(kernel, variant)) print_line("      {}", extra);
  for (const Hint& hint : variant.hints) print_line("      {}: {}", hint.key, hint.value);
  for (const std::string& step : describe_steps(variant)) print_line("      {}", step);
  if (!is_operator(variant)) print_line("      entry {}, in images {}", variant.entry, joined(variant.images));
}

bool has_ptx(const Manifest& manifest, const Kernel& kernel) {
  const auto is_ptx = [&](uint32_t image) { return manifest.images[image].kind == ImageKind::Ptx; };
  return std::ranges::any_of(
      kernel.variants, [&](const Variant& it) { return is_operator(it) || std::ranges::any_of(it.images, is_ptx); });
}

void print_kernel(const Manifest& manifest, const Callees& all, const Kernel& kernel) {
  const bool has_steps = std::ranges::any_of(kernel.variants, is_operator);
  print_line("{}{} {}", kernel.is_private ? "private " : "", has_steps ? "operator" : "kernel", kernel.name);
  if (!kernel.backward.empty()) print_line("  backward: {}", kernel.backward);
  for (const Hint& hint : kernel.hints) print_line("  {}: {}", hint.key, hint.value);
  if (!kernel.required_features.empty()) print_line("  features: {}", joined(kernel.required_features));
  if (const auto reason = missing_features(kernel)) return print_line("  {}", *reason);
  for (const Served& served : gpus_served(manifest, all, kernel)) print_line("  runs on {}", describe(served));
  if (!has_ptx(manifest, kernel)) print_line("  cubin only: it does not run on the CPU device");
  for (size_t i = 0; i < kernel.variants.size(); ++i) {
    const Variant& variant = kernel.variants[i];
    if (i == 0 || variant.signature != kernel.variants[i - 1].signature) print_line("  {}", variant.signature);
    print_variant(kernel, i);
  }
  for (const Tuning& tuning : kernel.tunings) {
    print_line("  tuned for {}", tuning.gpu);
    for (const Timing& it : tuning.timings)
      print_line("    {}: variant {}, {:.1f} us", describe_sizes(tuning, it), it.ranking.front(), it.microseconds);
  }
}

void print_package(const Package& package) {
  const Manifest& manifest = package.manifest();
  print_line("package {} {}", manifest.name, manifest.version);
  print_line("  digest: {}", package.digest());
  for (const Hint& hint : manifest.hints) print_line("  {}: {}", hint.key, hint.value);
  for (const Kernel& kernel : manifest.kernels) {
    std::cout << '\n';
    print_kernel(manifest, package.kernels(), kernel);
  }
  std::cout << "\nimages\n";
  for (size_t i = 0; i < manifest.images.size(); ++i) {
    const Image& image = manifest.images[i];
    print_line("  {}: {}, {} bytes", i, image.kind <= ImageKind::Cubin ? describe(image) : "of an unknown kind",
               unpacked_size(image));
  }
}

}  // namespace

void inspect(const fs::path& file, bool as_json) {
  const Package package = Package::read(file);
  if (as_json) {
    std::cout << summary_json(package);
  } else {
    print_package(package);
  }
}

void verify(const fs::path& file) {
  const Package package = Package::read(file);
  package.verify();
  std::cout << formatted("{}: {} {} is intact, {}\n", file.native(), package.manifest().name,
                         package.manifest().version, package.digest());
}

}  // namespace crosswarp::cli
