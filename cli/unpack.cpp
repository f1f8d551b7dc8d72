// `crosswarp unpack`.
#include <iostream>
#include <vector>

#include "abi/base/error.h"
#include "abi/base/target.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "registry/files.h"

namespace crosswarp::cli {
namespace {

// No text from the package goes into it, so it cannot lead out of the folder.
std::string file_name(const Image& image, size_t index) {
  const std::optional<Target> target = parse_target(image.target);
  if (!target || image.kind > ImageKind::Cubin) return formatted("{}.bin", index);
  return formatted("{}.{}.{}", index, name_of(*target), image.kind == ImageKind::Ptx ? "ptx" : "cubin");
}

void make_empty_folder(const fs::path& folder) {
  make_folders(folder);
  if (!fs::is_empty(folder)) fail(Code::kUsage, "{} is not empty; name a new folder with -o", folder.native());
}

}  // namespace

void unpack(const fs::path& file, fs::path folder) {
  const Package package = Package::read(file);
  const std::string manifest = manifest_json(package.manifest());
  std::vector<std::pair<std::string, std::string>> files{{"manifest.json", manifest}};
  for (size_t i = 0; i < package.manifest().images.size(); ++i) {
    files.emplace_back(file_name(package.manifest().images[i], i), package.image(i));
  }

  if (folder.empty()) {
    const bool is_stored = package.digest() == "sha256:" + file.stem().native();
    folder = is_stored ? fs::path(package.manifest().name + "-" + package.manifest().version) : file.stem();
  }
  make_empty_folder(folder);
  for (const auto& [name, bytes] : files) {
    write_file_atomically(folder / name, bytes);
    std::cout << (folder / name).native() << '\n';
  }
}

}  // namespace crosswarp::cli
