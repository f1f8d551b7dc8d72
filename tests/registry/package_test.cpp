#include "registry/package.h"

#include <gmock/gmock.h>

#include <cstring>
#include <functional>

#include "abi/base/error.h"
#include "registry/package_header.h"
#include "registry/package_writer.h"

using namespace crosswarp;
using testing::HasSubstr;
using testing::ThrowsMessage;

namespace {

const std::vector<std::string> kImages{
    ".version 7.0\n.target sm_70\n.address_size 64\n.entry fill(.param .u64 y) { ret; }\n", "a cubin"};

Manifest sample() {
  const Variant variant{
      .signature = "fill(y: out f32[1])",
      .arguments = {{.dtype = DType::F32, .dims = {{.node = 0, .text = "1"}}}},
      .program = {Node(1, 0, 0, 0, Op::Constant)},
      .entry = "fill",
      .images = {0, 1},
      .entry_parameters = {Span(0, 8)},
      .fields = {{.dtype = DType::U64, .source = Source::Address}},
  };
  return {
      .name = "demo",
      .version = "1.0.0",
      .kernels = {{.name = "fill", .parameters = {{.name = "y", .mode = Mode::Out}}, .variants = {variant}}},
      .images = {{.kind = ImageKind::Ptx, .target = "sm_70", .version = 70},
                 {.kind = ImageKind::Cubin, .target = "sm_80", .version = 130}},
  };
}

void open_and_verify(const std::string& bytes) { Package(bytes, "demo.cwk").verify(); }

// Makes the header's digest right again, as anyone could.
std::string resealed(std::string bytes) {
  PackageHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  header.digest = digest_of(header, std::string_view(bytes).substr(sizeof header, header.manifest_size));
  return bytes.replace(0, sizeof header, bytes_of(header));
}

TEST(Digest, IsSha256) {
  EXPECT_EQ(hex(sha256({"a", "bc"})), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Package, ReadsBackWhatWasWritten) {
  const Package package(write_package(sample(), kImages), "demo.cwk");
  package.verify();
  EXPECT_EQ(package.manifest().kernels.at(0).variants, sample().kernels[0].variants);
  EXPECT_EQ(package.image(1), "a cubin");
  EXPECT_EQ(write_package(package.manifest(), kImages), package.bytes());
}

// Alike, so that each is packed against the one before it.
std::string with_alike_images(std::vector<std::string>& images) {
  Manifest manifest = sample();
  images = kImages;
  for (uint32_t i = 2; i < 20; ++i) {
    std::string& image = images.emplace_back();
    for (int k = 0; k < 50; ++k) image += hex(sha256({std::to_string(k == 25 ? i + 100 : k)}));
    manifest.images.push_back(manifest.images[1]);
    manifest.kernels[0].variants[0].images.push_back(i);
  }
  return write_package(manifest, images);
}

TEST(Package, PacksAlikeImagesAgainstEachOther) {
  std::vector<std::string> images;
  const Package package(with_alike_images(images), "demo.cwk");
  for (size_t i = 0; i < images.size(); ++i) {
    EXPECT_EQ(package.image(i), images[i]);
    EXPECT_EQ(package.manifest().images[i].digest, sha256({images[i]}));
  }
  EXPECT_LT(package.manifest().images[3].size * 10, images[3].size());
  EXPECT_THAT(package.manifest().kernels[0].required_features, testing::ElementsAre("zstd"));
}

TEST(Package, RefusesImagesThatArePackedWrongly) {
  std::vector<std::string> images;
  const std::string bytes = with_alike_images(images);
  const Package intact(bytes, "demo.cwk");
  PackageHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::string stored = bytes.substr(sizeof header + header.manifest_size);
  const auto refuses = [&](const std::function<void(std::vector<Image>&)>& edit, const std::string& reason) {
    Manifest manifest = intact.manifest();
    edit(manifest.images);
    flatbuffers::FlatBufferBuilder builder;
    fb::FinishManifestBuffer(builder, fb::Manifest::Pack(builder, &manifest));
    const std::string encoded(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
    header = {.file_size = sizeof header + encoded.size() + stored.size(), .manifest_size = encoded.size()};
    EXPECT_THAT([&] { open_and_verify(resealed(std::string(bytes_of(header)) + encoded + stored)); },
                ThrowsMessage<Error>(HasSubstr(reason)));
  };
  refuses([](auto& all) { all[3].prefix = 4; }, "packed against no image");
  refuses([](auto& all) { all[9].prefix = 1; }, "more than 7 deep");
  refuses([](auto& all) { all[3].prefix = 0; }, "cannot be unpacked");
  refuses([](auto& all) { all[4].prefix = 2, all[4].digest = all[3].digest; }, "does not match its digest");
  refuses([](auto& all) { ++all[3].unpacked_size; }, "no Zstandard frame of 3201 bytes");
  refuses([](auto& all) { all[3].unpacked_size = uint64_t{1} << 40; }, "which is the limit");
}

TEST(Package, RefusesEveryTruncationOnOpening) {
  const std::string bytes = write_package(sample(), kImages);
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT([&] { Package(bytes.substr(0, size), "demo.cwk"); },
                ThrowsMessage<Error>(HasSubstr("demo.cwk: it is truncated")));
  }
  EXPECT_THROW(Package("", "demo.cwk"), Error);
  EXPECT_THROW(Package(bytes + '\0', "demo.cwk"), Error);
}

TEST(Package, RefusesEveryFlippedBit) {
  const std::string bytes = write_package(sample(), kImages);
  for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    std::string altered = bytes;
    altered[bit / 8] = static_cast<char>(altered[bit / 8] ^ (1 << (bit % 8)));
    ASSERT_THROW(open_and_verify(altered), Error) << "bit " << bit;
  }
}

TEST(Package, SurvivesAlteredManifestBehindARightDigest) {
  const std::string bytes = write_package(sample(), kImages);
  size_t refusals = 0;
  for (size_t at = sizeof(PackageHeader); at < bytes.size(); ++at) {
    for (const int change : {1, 16, 128, 255}) {
      std::string altered = bytes;
      altered[at] = static_cast<char>(altered[at] ^ change);
      try {
        open_and_verify(resealed(altered));
      } catch (const Error& error) {
        ASSERT_EQ(error.code, Code::kPackage);
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, bytes.size());
}

TEST(Package, NamesTheCauseOfCommonDamage) {
  std::string bytes = write_package(sample(), kImages);
  EXPECT_THAT([] { open_and_verify("[package]\n"); }, ThrowsMessage<Error>(HasSubstr("not a Crosswarp package")));
  EXPECT_THAT([&] { open_and_verify(std::string(bytes).erase(4, 1)); },
              ThrowsMessage<Error>(HasSubstr("copied as text")));
  bytes[8] = 2;
  EXPECT_THAT([&] { open_and_verify(resealed(bytes)); }, ThrowsMessage<Error>(HasSubstr("format version 2")));
}

TEST(Package, RefusesManifestThatSharesItsWayToAHugeModel) {
  flatbuffers::FlatBufferBuilder builder;
  const auto hint = fb::CreateHint(builder, 0, builder.CreateString(std::string(100'000, 'x')));
  const auto hints = builder.CreateVector(std::vector(100'000, hint));
  fb::FinishManifestBuffer(builder, fb::CreateManifest(builder, 0, 0, 0, 0, hints));
  const PackageHeader header{.file_size = sizeof header + builder.GetSize(), .manifest_size = builder.GetSize()};
  const std::string bytes =
      std::string(bytes_of(header)).append(reinterpret_cast<char*>(builder.GetBufferPointer()), builder.GetSize());
  EXPECT_THAT([&] { open_and_verify(resealed(bytes)); }, ThrowsMessage<Error>(HasSubstr("more than its own size")));
}

TEST(Package, RefusesVariantThatMeansNothing) {
  using Edit = std::function<void(Variant&)>;
  for (const auto& [edit, message] : std::vector<std::pair<Edit, std::string>>{
           {[](Variant& v) { v.arguments.clear(); }, "kernels[0]: fill: variants[0]: it has 0 arguments"},
           {[](Variant& v) { v.arguments[0].dtype = static_cast<DType>(99); }, "arguments[0]: dtype 99"},
           {[](Variant& v) { v.arguments[0].dims[0].node = 1; }, "node 1 is past"},
           {[](Variant& v) { v.arguments[0].tile = {7}; }, "node 7 is past"},
           {[](Variant& v) { v.arguments[0].tile.resize(2); }, "its tile and its shape differ in rank"},
           {[](Variant& v) { v.arguments[0].align = 24; }, "alignment 24"},
           {[](Variant& v) { v.program.emplace_back(0, 0, 1, 0, Op::Add); }, "program[1]: it refers to node 1"},
           {[](Variant& v) { v.program.emplace_back(0, 0, 0, 0, Op::Scalar); }, "parameter 0 is no scalar"},
           {[](Variant& v) { v.program.emplace_back(0, 0, 0, 0, static_cast<Op>(200)); }, "op 200 is unknown"},
           {[](Variant& v) { v.program.resize(2000); }, "2000 nodes"},
           {[](Variant& v) { v.grid = Extent(0, 9, 0); }, "node 9 is past"},
           {[](Variant& v) { v.images = {2}; }, "image 2 is past"},
           {[](Variant& v) { v.fields[0].offset = 4; }, "fields[0]: bytes 4 to 12"},
           {[](Variant& v) { v.fields[0].index = 1; }, "parameter 1 is no tensor"},
           {[](Variant& v) { v.entry = "other"; }, "images[0]: the PTX has no entry other"},
           {[](Variant& v) { v.entry_parameters = {Span(0, 16)}; },
            "y is 8 bytes at offset 0, but the manifest passes 16"},
       }) {
    Manifest manifest = sample();
    edit(manifest.kernels[0].variants[0]);
    EXPECT_THAT([&] { open_and_verify(write_package(manifest, kImages)); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Package, WriterRequiresTheFeaturesThatAKernelUses) {
  Manifest manifest = sample();
  manifest.kernels[0].variants[0].cooperative = true;
  const Package package(write_package(manifest, kImages), "demo.cwk");
  EXPECT_THAT(package.manifest().kernels[0].required_features, testing::ElementsAre("cooperative"));
}

}  // namespace
