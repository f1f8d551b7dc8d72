#include "registry/package_writer.h"

#include <algorithm>

#include "abi/contract/features.h"
#include "abi/contract/steps/callees.h"
#include "registry/package_header.h"

namespace crosswarp {
namespace {

void add_features(const std::vector<std::string>& features, Kernel& kernel) {
  for (const std::string& feature : features) {
    if (std::ranges::count(kernel.required_features, feature) == 0) kernel.required_features.push_back(feature);
  }
}

void require_features(Manifest& manifest) {
  for (Kernel& kernel : manifest.kernels) add_features(features_used(kernel), kernel);
  const Callees kernels = kernels_by_name(manifest);
  for (Kernel& kernel : manifest.kernels) {
    for (const auto& [name, callee] : callees_of(kernel, kernels)) {
      std::vector<std::string> features = callee->required_features;
      std::erase(features, kPrivateFeature);
      add_features(features, kernel);
    }
  }
}

}  // namespace

std::string write_package(Manifest manifest, std::span<const std::string> images) {
  PackageHeader header;
  for (size_t i = 0; i < images.size(); ++i) {
    manifest.images.at(i).size = images[i].size();
    manifest.images.at(i).digest = sha256({images[i]});
    header.file_size += images[i].size();
  }
  require_features(manifest);

  flatbuffers::FlatBufferBuilder builder;
  fb::FinishManifestBuffer(builder, fb::Manifest::Pack(builder, &manifest));
  const std::string_view encoded(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
  header.manifest_size = encoded.size();
  header.file_size += sizeof header + encoded.size();
  header.digest = digest_of(header, encoded);

  std::string file;
  file.reserve(header.file_size);
  file.append(bytes_of(header)).append(encoded);
  for (const std::string& image : images) file += image;
  return file;
}

}  // namespace crosswarp
