// write_seeds FOLDER PACKAGE...: cuts packages into pieces that are small enough to mutate well.
// FOLDER/package gets a package for each kernel, and FOLDER/ptx a module for each function.
#include <bit>
#include <utility>

#include "abi/base/format.h"
#include "abi/contract/steps/callees.h"
#include "abi/ptx/edit.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "registry/digest.h"
#include "registry/files.h"
#include "registry/package.h"
#include "registry/package_writer.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHead = ".version 8.0\n.target sm_80\n.address_size 64\n";
constexpr size_t kMostBytes = 4096;
constexpr size_t kMostModuleBytes = size_t{1} << 18;  // Larger ones take long to read, and have few small functions.

void write_seed(const fs::path& folder, std::string_view bytes) {
  fs::create_directories(folder);
  if (bytes.size() <= kMostBytes) write_file_atomically(folder / hex(sha256({bytes})), bytes);
}

// With its first variant alone and those of its callees, and entries without code.
std::string package_of(const Kernel& kernel, const Callees& all) {
  std::vector<Kernel> kernels{kernel};
  for (const auto& [name, callee] : callees_of(kernel, all)) kernels.push_back(*callee);
  std::string ptx(kHead);
  for (Kernel& each : kernels) {
    each.backward.clear();
    each.variants.resize(1);
    Variant& variant = each.variants.front();
    if (is_operator(variant)) continue;
    variant.entry = formatted("k{}", ptx.size());
    variant.images = {0, 1};
    const std::string parameters = joined(variant.entry_parameters, ",", [](const Span& span) {
      return formatted(".param .align {} .b8 p[{}]", 1U << std::countr_zero(span.offset() | 64U), span.size());
    });
    ptx += formatted(".entry {}({}) {{}}", variant.entry, parameters);
  }
  return write_package({.name = "seed",
                        .version = "1.0.0-rc.1",
                        .kernels = kernels,
                        .images = {{.kind = ImageKind::Ptx, .target = "sm_80", .version = 80},
                                   {.kind = ImageKind::Cubin, .target = "sm_90a", .version = 130}}},
                       std::vector<std::string>{ptx, "cubin"});
}

// Each piece has the variables that come before its function.
void write_functions(const fs::path& folder, std::string_view ptx) {
  const ptx::Module head = ptx::parse_module(kHead);
  ptx::Module piece = head;
  for (ptx::Statement& statement : ptx::parse_module(ptx)) {
    if (statement.as<ptx::Directive>() != nullptr) continue;
    ptx::append(piece, std::move(statement));
    const auto* function = piece.back().as<ptx::Function>();
    if (function != nullptr && !function->body.empty())
      write_seed(folder, ptx::write_module(std::exchange(piece, head)));
  }
}

}  // namespace
}  // namespace crosswarp

int main(int count, char** arguments) {
  using namespace crosswarp;
  const fs::path folder = arguments[1];
  for (const char* path : std::span(arguments, count).subspan(2)) {
    const Package package = Package::read(path);
    const Callees kernels = kernels_by_name(package.manifest());
    for (const Kernel& kernel : package.manifest().kernels) write_seed(folder / "package", package_of(kernel, kernels));
    for (size_t i = 0; i < package.manifest().images.size(); ++i) {
      if (package.manifest().images[i].kind != ImageKind::Ptx || package.image(i).size() > kMostModuleBytes) continue;
      write_functions(folder / "ptx", package.image(i));
    }
  }
}
