#include "frontends/build/packer.h"
#include "frontends/contract/request.h"
#include "registry/package.h"
#include "tests/frontends/contract/lowering.h"

namespace crosswarp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Target kSm90a{90, Target::Scope::kExact};

CompiledEntry entry_for(Target target, int64_t shared_bytes = 0) {
  CompiledEntry entry = compiled_entry({}, "", target);
  entry.shared_bytes = shared_bytes;
  return entry;
}

Overload overload_of(const std::string& signature, const std::string& targets,
                     const std::vector<CompiledEntry>& entries) {
  const Contract contract =
      contract_of(formatted("signature = '{}'\nentry = 'k()'\nblock = 1\ngrid = 1\ntargets = {}", signature, targets));
  const Row& row = contract.rows.front();
  DroppedTargets dropped;
  return {contract.signature,
          false,
          "",
          {},
          Linker("k.src", dropped).link(contract, row, make_request(contract, row), entries)};
}

// The images of each variant.
std::vector<std::string> linked(const std::string& targets, const std::vector<CompiledEntry>& entries) {
  std::vector<std::string> variants;
  for (const LinkedVariant& variant : overload_of("k()", targets, entries).variants) {
    variants.push_back(joined(variant.images, ", ", [](const auto& file) { return describe(file->image); }));
  }
  return variants;
}

TEST(Linker, MergesTargetsThatLaunchAlike) {
  EXPECT_THAT(linked("['sm_80', 'sm_86', 'sm_90']", {entry_for({80}), entry_for({86}), entry_for(kSm90a)}),
              ElementsAre("PTX 8.0 for sm_80, cubin for sm_80, PTX 8.0 for sm_86, cubin for sm_86, "
                          "PTX 8.0 for sm_90a, cubin for sm_90a"));
}

TEST(Linker, PutsTheHighestOfUnlikeTargetsFirst) {
  EXPECT_THAT(linked("['sm_80', 'sm_86', 'sm_90']", {entry_for({80}, 8), entry_for({86}, 16), entry_for({90}, 8)}),
              ElementsAre("PTX 8.0 for sm_90, cubin for sm_90", "PTX 8.0 for sm_86, cubin for sm_86",
                          "PTX 8.0 for sm_80, cubin for sm_80"));
}

TEST(Linker, KeepsEveryPtxWhereNoneIsPortable) {
  EXPECT_THAT(linked("['sm_90', 'sm_100']", {entry_for(kSm90a), entry_for({100, Target::Scope::kExact})}),
              ElementsAre("PTX 8.0 for sm_90a, cubin for sm_90a, PTX 8.0 for sm_100a, cubin for sm_100a"));
}

TEST(Packer, JoinsOverloadsAndStoresEqualImagesOnce) {
  Packer packer("demo", "1.0.0");
  for (const char* signature : {"f(x: f32[n])", "g()", "f(x: f16[m, n])"}) {
    packer.add(overload_of(signature, "'sm_80'", {entry_for({80})}));
  }
  const Manifest manifest = Package(packer.finish(), "test").manifest();
  EXPECT_EQ(manifest.images.size(), 2);
  ASSERT_EQ(manifest.kernels.size(), 2);
  EXPECT_EQ(manifest.kernels[0].variants.at(1).signature, "f(x: f16[m, n])");
}

TEST(Packer, RefusesOverloadsThatDisagree) {
  for (const char* signature : {"f(x: f32[n])", "f(x: f32[n], t: i32 = 1)", "f(x: f32[n], s: i32 = 2)"}) {
    Packer packer("demo", "1.0.0");
    packer.add(overload_of("f(x: f32[n], s: i32 = 1)", "'sm_80'", {entry_for({80})}));
    EXPECT_THAT(refusal_of([&] { packer.add(overload_of(signature, "'sm_80'", {entry_for({80})})); }),
                HasSubstr("f: overloads must agree"));
  }
}

}  // namespace
}  // namespace crosswarp
