#include "registry/package_writer.h"

#include <zstd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "abi/base/limits.h"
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

// Higher levels save a tenth of the bytes, for several times the time.
constexpr int kCompressionLevel = 7;

// Gives what to store of each image, and notes it in the manifest. One kernel's code for several targets lies side by
// side and is much alike, so each image is packed against the last of its kind.
std::vector<std::string> compress(std::span<const std::string> images, Manifest& manifest) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  std::map<ImageKind, std::vector<size_t>> chains;
  std::vector<std::string> stored;
  for (size_t i = 0; i < images.size(); ++i) {
    const std::string& bytes = images[i];
    Image& image = manifest.images.at(i);
    std::vector<size_t>& chain = chains[image.kind];
    if (chain.size() > kMaxPrefixDepth) chain.clear();
    const std::string_view prefix = chain.empty() ? std::string_view() : images[chain.back()];
    ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);
    ZSTD_CCtx_refPrefix(context.get(), prefix.data(), prefix.size());
    std::string frame(bytes.size(), '\0');
    const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
    const bool is_smaller = ZSTD_isError(size) == 0;
    stored.push_back(is_smaller ? frame.substr(0, size) : bytes);
    image.size = stored.back().size();
    image.digest = sha256({bytes});
    image.unpacked_size = is_smaller ? bytes.size() : 0;
    image.packed_digest = is_smaller ? sha256({stored.back()}) : Digest();
    image.prefix = is_smaller && !chain.empty() ? static_cast<uint32_t>(i - chain.back()) : 0;
    chain.push_back(i);
  }
  return stored;
}

void require_features(Manifest& manifest) {
  const auto is_packed = [&](uint32_t it) {
    return it < manifest.images.size() && manifest.images[it].unpacked_size != 0;
  };
  for (Kernel& kernel : manifest.kernels) {
    add_features(features_used(kernel), kernel);
    if (std::ranges::any_of(kernel.variants,
                            [&](const Variant& it) { return std::ranges::any_of(it.images, is_packed); }))
      add_features({std::string(kZstdFeature)}, kernel);
  }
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
  const std::vector<std::string> stored = compress(images, manifest);
  for (const std::string& image : stored) header.file_size += image.size();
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
  for (const std::string& image : stored) file += image;
  return file;
}

}  // namespace crosswarp
