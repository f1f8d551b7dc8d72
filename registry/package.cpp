#include "registry/package.h"

#include <flatbuffers/minireflect.h>
#include <zstd.h>

#include <cstring>
#include <utility>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/contract/features.h"
#include "abi/contract/validate.h"
#include "registry/files.h"
#include "registry/package_header.h"

namespace crosswarp {
namespace {

// Checks all that can be checked before hashing, and tells a truncated, mangled or newer file from a foreign one.
PackageHeader read_header(std::string_view bytes) {
  const std::string_view magic(kPackageMagic.data(), kPackageMagic.size());
  if (bytes.empty()) fail(Code::kPackage, "it is empty");
  if (!magic.starts_with(bytes.substr(0, magic.size()))) {
    if (bytes.substr(0, 16).find("CWK") == std::string_view::npos)
      fail(Code::kPackage, "it is not a Crosswarp package");
    fail(Code::kPackage, "its first bytes are damaged, as when a binary file is copied as text");
  }
  PackageHeader header;
  if (bytes.size() < sizeof header)
    fail(Code::kPackage, "it is truncated: {} bytes do not hold a header", bytes.size());
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.format_version != kFormatVersion || header.reserved != 0) {
    fail(Code::kPackage, "it has format version {}, but Crosswarp {} reads version {}; it is newer, or damaged",
         header.format_version | (uint64_t{header.reserved} << 32), CROSSWARP_VERSION, kFormatVersion);
  }
  if (header.file_size != bytes.size()) {
    fail(Code::kPackage, "it is {}: it has {} bytes, but its header says {}",
         bytes.size() < header.file_size ? "truncated" : "damaged", bytes.size(), header.file_size);
  }
  if (header.manifest_size > std::min(kMaxManifestBytes, bytes.size() - sizeof header)) {
    fail(Code::kPackage, "its manifest claims {} bytes, but the file has {} and the limit is {}", header.manifest_size,
         bytes.size(), kMaxManifestBytes);
  }
  return header;
}

// FlatBuffers lets many offsets point to one object, so a small buffer could unpack into a huge model. This adds up a
// lower bound on the manifest's size with nothing shared, and refuses one that exceeds its buffer.
// Our writer shares nothing.
class SharingGuard : public flatbuffers::IterationVisitor {
 public:
  explicit SharingGuard(size_t size) : left_(size) {}

  void String(const flatbuffers::String* text) override { spend(text->size()); }
  void Element(size_t, flatbuffers::ElementaryType type, const flatbuffers::TypeTable*, const uint8_t*) override {
    spend(type >= flatbuffers::ET_STRING ? 4 : 1);
  }

 private:
  void spend(size_t bytes) {
    if (bytes > left_) fail(Code::kPackage, "its manifest unpacks to more than its own size");
    left_ -= bytes;
  }

  size_t left_;
};

// FlatBuffers' verifier checks only that a vector's 4-byte length is aligned, but its Nodes need more than that.
bool has_aligned_programs(const fb::Manifest& manifest) {
  if (manifest.kernels() == nullptr) return true;
  for (const fb::Kernel* kernel : *manifest.kernels()) {
    if (kernel->variants() == nullptr) continue;
    for (const fb::Variant* variant : *kernel->variants()) {
      const auto* program = variant->program();
      if (flatbuffers::VectorLength(program) > 0 && reinterpret_cast<uintptr_t>(program->Data()) % alignof(Node) != 0)
        return false;
    }
  }
  return true;
}

// Verifies the FlatBuffer's structure, and unpacks it. `validate` then checks its meaning.
Manifest decode_manifest(std::string_view encoded) {
  const auto* data = reinterpret_cast<const uint8_t*>(encoded.data());
  flatbuffers::Verifier::Options options;
  options.max_tables = static_cast<flatbuffers::uoffset_t>(encoded.size() / 4);
  flatbuffers::Verifier verifier(data, encoded.size(), options);
  if (!fb::VerifyManifestBuffer(verifier) || !has_aligned_programs(*fb::GetManifest(data)))
    fail(Code::kPackage, "its manifest is malformed");
  SharingGuard guard(encoded.size());
  flatbuffers::IterateFlatBuffer(data, fb::ManifestTypeTable(), &guard);
  Manifest manifest;
  fb::GetManifest(data)->UnPackTo(&manifest);
  return manifest;
}

std::string decompress(std::string_view frame, size_t size, std::string_view prefix) {
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != size)
    fail(Code::kPackage, "it is no Zstandard frame of {} bytes", size);
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context || ZSTD_isError(ZSTD_DCtx_refPrefix(context.get(), prefix.data(), prefix.size())) != 0)
    throw std::bad_alloc();
  std::string bytes(size, '\0');
  if (const size_t made = ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size());
      made != size)
    fail(Code::kPackage, "it cannot be unpacked: {}", ZSTD_getErrorName(made));
  return bytes;
}

}  // namespace

Package::Package(std::string bytes, std::string origin) : bytes_(std::move(bytes)), origin_(std::move(origin)) {
  within([&] { return origin_; }, [&] { open(); });
}

Package Package::read(const std::filesystem::path& path) { return {read_file(path, kMaxPackageBytes), path.native()}; }

void Package::open() {
  const PackageHeader header = read_header(bytes_);
  const std::string_view encoded = bytes().substr(sizeof header, header.manifest_size);
  if (digest_of(header, encoded) != header.digest) {
    fail(Code::kPackage, "it is damaged: its manifest does not match its digest");
  }
  manifest_ = decode_manifest(encoded);
  validate(manifest_);
  kernels_ = kernels_by_name(manifest_);
  for (const Kernel& kernel : manifest_.kernels) {
    if (!kernel.is_private) public_kernels_.push_back(&kernel);
  }

  size_t offset = sizeof header + encoded.size();
  size_t unpacked = 0;
  std::vector<size_t> depths;
  for (const Image& image : manifest_.images) {
    if (image.prefix > depths.size()) fail(Code::kPackage, "images[{}] is packed against no image", depths.size());
    if (depths.emplace_back(image.prefix == 0 ? 0 : depths[depths.size() - image.prefix] + 1) > kMaxPrefixDepth)
      fail(Code::kPackage, "its images are packed against each other more than {} deep", kMaxPrefixDepth);
    if (image.unpacked_size > kMaxPackageBytes)
      fail(Code::kPackage, "an image unpacks to more than {} bytes, which is the limit", kMaxPackageBytes);
    if (image.unpacked_size > kMaxUnpackedBytes - unpacked)
      fail(Code::kPackage, "its images unpack to more than {} bytes, which is the limit", kMaxUnpackedBytes);
    unpacked += image.unpacked_size;
    if (image.size > bytes_.size() - offset)
      fail(Code::kPackage, "images[{}] ends past the file", image_offsets_.size());
    image_offsets_.push_back(offset);
    offset += image.size;
  }
  if (offset != bytes_.size()) fail(Code::kPackage, "its last {} bytes belong to no image", bytes_.size() - offset);
  kept_ = std::vector<KeptCode>(image_offsets_.size());
}

const std::string& Package::digest() const {
  std::call_once(digest_->once, [&] { digest_->text = file_digest(bytes_); });
  return digest_->text;
}

std::string Package::image_place(size_t index) const { return formatted("{}: images[{}]", origin_, index); }

std::string Package::image(size_t index) const {
  const Image& image = manifest_.images[index];
  const std::string_view contents = bytes().substr(image_offsets_[index], image.size);
  const auto check = [&](std::string_view found, const Digest& wanted) {
    if (sha256({found}) != wanted)
      fail(Code::kPackage, "{} is damaged: it does not match its digest", image_place(index));
  };
  check(contents, image.unpacked_size == 0 ? image.digest : image.packed_digest);
  if (image.unpacked_size == 0) return std::string(contents);
  const std::string prefix = image.prefix == 0 ? "" : this->image(index - image.prefix);
  std::string unpacked =
      within([&] { return image_place(index); }, [&] { return decompress(contents, image.unpacked_size, prefix); });
  check(unpacked, image.digest);
  return unpacked;
}

ImageCode Package::unpack(size_t index) const {
  ImageCode code{image(index), {}};
  if (manifest_.images[index].kind != ImageKind::Ptx) return code;
  within([&] { return image_place(index); },
         [&] { check_image(manifest_.images[index], code.outline = ptx::read_outline(code.bytes)); });
  return code;
}

const ImageCode& Package::code_for(const Variant& variant, size_t index) const {
  const ImageCode* code = kept_[index].code.load();
  if (code == nullptr) {
    auto made = std::make_unique<const ImageCode>(unpack(index));
    if (kept_[index].code.compare_exchange_strong(code, made.get())) code = made.release();
  }
  if (manifest_.images[index].kind == ImageKind::Ptx)
    within([&] { return image_place(index); }, [&] { check_entry(variant, code->outline); });
  return *code;
}

void Package::verify() const {
  std::vector<std::vector<const Variant*>> users(manifest_.images.size());
  for (const Kernel& kernel : manifest_.kernels) {
    if (const auto reason = missing_features(kernel)) {
      fail(Code::kPackage, "{}: {} cannot be verified: {}", origin_, kernel.name, *reason);
    }
    for (const Variant& variant : kernel.variants) {
      for (const uint32_t index : variant.images) users[index].push_back(&variant);
    }
  }
  for (size_t index = 0; index < users.size(); ++index) {
    if (users[index].empty() || manifest_.images[index].kind != ImageKind::Ptx) {
      image(index);
      continue;
    }
    const ImageCode code = unpack(index);
    for (const Variant* variant : users[index])
      within([&] { return image_place(index); }, [&] { check_entry(*variant, code.outline); });
  }
}

}  // namespace crosswarp
