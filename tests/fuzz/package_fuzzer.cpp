// Opens its input as a package, and again with the digests put right, as a forger would have them.
#include <cstring>

#include "abi/base/error.h"
#include "abi/contract/calls/dry_run.h"
#include "registry/package.h"
#include "registry/package_header.h"
#include "registry/package_writer.h"

namespace crosswarp {
namespace {

void seal_images(std::span<char> manifest, std::string_view images) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(manifest.data()), manifest.size());
  if (!fb::VerifyManifestBuffer(verifier) || fb::GetManifest(manifest.data())->images() == nullptr) return;
  // All are found before any is written, since a digest may lie on top of the tables.
  std::vector<std::pair<const Digest*, Digest>> digests;
  for (const fb::Image* image : *fb::GetManifest(manifest.data())->images()) {
    const std::string_view contents = images.substr(0, image->size());
    const Digest* place = image->unpacked_size() == 0 ? image->digest() : image->packed_digest();
    if (place != nullptr) digests.emplace_back(place, sha256({contents}));
    images.remove_prefix(contents.size());
  }
  for (const auto& [place, digest] : digests) *const_cast<Digest*>(place) = digest;
}

std::string sealed(std::string bytes) {
  PackageHeader header;
  if (bytes.size() < sizeof header) return bytes;
  std::memcpy(&header, bytes.data(), sizeof header);
  header = {.file_size = bytes.size(), .manifest_size = std::min(header.manifest_size, bytes.size() - sizeof header)};
  const std::span<char> manifest = std::span(bytes).subspan(sizeof header, header.manifest_size);
  seal_images(manifest, std::string_view(bytes).substr(sizeof header + manifest.size()));
  header.digest = digest_of(header, {manifest.data(), manifest.size()});
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

// Takes each operator's steps, for a call whose sizes and scalars are all 2.
void expand_operators(const Manifest& manifest) {
  std::array<int64_t, kMaxRank> shape;
  shape.fill(2);
  const DeviceLimits gpu{"a GPU", {INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 1024, 1 << 16, 4, 90};
  const Callees kernels = kernels_by_name(manifest);
  for (const Kernel& kernel : manifest.kernels) {
    const Variant& variant = kernel.variants.front();
    if (!is_operator(variant)) continue;
    std::vector<DLTensor> views(kernel.parameters.size());
    std::vector<cw_arg> args;
    for (size_t i = 0; i < views.size(); ++i) {
      const Argument& wanted = variant.arguments[i];
      views[i] = {reinterpret_cast<void*>((i + 1) << 40),
                  {kDLCPU, 0},
                  static_cast<int32_t>(wanted.dims.size()),
                  info(wanted.dtype).dlpack,
                  shape.data()};
      args.push_back(is_tensor(kernel.parameters[i]) ? cw_arg_view(&views[i]) : cw_arg_int(2));
    }
    calls::dry_run(kernel, std::array{&variant}, kernels, args, gpu, gpu.sms, true);
  }
}

void open(std::string bytes) {
  std::string copy;
  try {
    const Package package(std::move(bytes), "input");
    package.verify();
    expand_operators(package.manifest());
    std::vector<std::string> images;
    for (size_t i = 0; i < package.manifest().images.size(); ++i) images.emplace_back(package.image(i));
    copy = write_package(package.manifest(), images);
  } catch (const Error&) {
    return;
  }
  // What was accepted once must be again, when it is written out as merging does.
  Package(std::move(copy), "copy").verify();
}

}  // namespace
}  // namespace crosswarp

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  crosswarp::open({data, size});
  crosswarp::open(crosswarp::sealed({data, size}));
  return 0;
}
