#include "frontends/contract/project.h"
#include "tests/frontends/contract/lowering.h"

namespace crosswarp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string keys_with_signature(const std::string& signature) { return "signature = '" + signature + "'\ngrid = 1\n"; }

std::string refusal_for(const std::string& keys) {
  return refusal_of([&] { request_of(keys); });
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

std::vector<std::string> labels_of(const std::string& keys) {
  std::vector<std::string> labels;
  for (const Row& row : contract_of(keys_with_signature("k()") + keys).rows) labels.push_back(label_of(row));
  return labels;
}

TEST(Signature, ReadsModesDimsAndAttributes) {
  const auto parameters =
      contract_of(
          keys_with_signature("k(a: f16[..., n, 2 * n] rows align 16 index32, b: atomic u32[]? strided = None,)"))
          .signature.parameters;
  ASSERT_EQ(parameters.size(), 2);
  const Declaration& a = parameters[0];
  EXPECT_EQ(std::tuple(a.mode, a.batch, a.layout, a.align, a.index32, a.dims.at(1).text),
            std::tuple(Mode::In, true, Layout::Rows, 16U, true, "2 * n"));
  const Declaration& b = parameters[1];
  EXPECT_EQ(std::tuple(b.mode, b.optional, b.layout, b.default_kind, b.dims.size()),
            std::tuple(Mode::Atomic, true, Layout::Strided, Default::None, 0U));
}

TEST(Signature, ReadsDefaults) {
  const auto parameters =
      contract_of(keys_with_signature("k(a: f32 = -1e-6, b: i64 = -9223372036854775808, c: bool = True, d: u8 = 0xfe)"))
          .signature.parameters;
  EXPECT_EQ(parameters[0].default_float, -1e-6);
  EXPECT_EQ(parameters[1].default_int, INT64_MIN);
  EXPECT_EQ(std::pair(parameters[2].default_kind, parameters[2].default_int), std::pair(Default::Bool, 1L));
  EXPECT_EQ(parameters[3].default_int, 254);
}

TEST(Signature, KeywordsAreOrdinaryNamesElsewhere) {
  const Request request =
      request_of(keys_with_signature("k(in: f32[batch, rows], out: out f32[batch], scratch: i32, min: i32)") +
                 "entry = 'k(in, out, scratch, min(min, rows))'");
  EXPECT_EQ(request.arguments.at(1).mode, Mode::Out);
  EXPECT_EQ(request.arguments.at(3).kind, Passed::Kind::kInteger);
}

TEST(Signature, RefusesWhatIsMalformed) {
  for (const auto& [parameters, reason] : Cases{
           {"x f32", "expected `:`, but found `f32`"},
           {"x: f32[n] y: f32[n]", "expected `,` or `)`, but found `y`"},
           {"x: float[n]", "`float` is neither a name in `types` nor a dtype"},
           {"x: mut f32[n]", "expected `in`, `out`, `inout` or `atomic`, but found `mut`"},
           {"x: out f32", "x is `out`, so it needs dims"},
           {"x: c64", "x is a scalar, but only a tensor can be c64"},
           {"x: f32[n, ...]", "`...` must be the first of x's dims"},
           {"x: f32[-1]", "x has a dim of -1"},
           {"x: f32[n] align 24", "x has alignment 24, but it must be a power of two"},
           {"x: f32[n] rows strided", "x cannot be both"},
           {"x: f32[n] packed", "x has the unknown attribute `packed`"},
           {"x: f32[n] = None", "x defaults to None, so it needs `?`"},
           {"x: f32[n]? = 0", "its default can only be None"},
           {"x: u8 = 256", "the default of x is no value of u8"},
           {"x: i32 = 0.5", "the default of x is no value of i32"},
           {"x: f16 = 1e9", "the default of x is no value of f16"},
           {"x: i64 = 9223372036854775808", "does not fit in 64 bits"},
           {"x: f32 = 1.0f", "this number is malformed"},
           {"x: i32, x: i32", "two parameters are named x"},
           {"stream: i32", "`stream` cannot name a parameter: it is reserved"},
           {"x: f32[m × n]", "but found `×`"},
           {"x: f32[" + repeated("1, ", 17) + "]", "x has more than 16 dims"},
       }) {
    const std::string refusal = refusal_for(keys_with_signature("k(" + parameters + ")"));
    EXPECT_THAT(refusal, testing::ContainsRegex("^k.toml:1:[0-9]+: k: "));
    EXPECT_THAT(refusal, HasSubstr(reason));
  }
}

TEST(Contract, ErrorsPointInsideTheString) {
  for (const auto& [keys, place] : Cases{
           {"signature = \"k(x: f33)\"\ngrid = 1", "k.toml:1:19: k: "},
           {"\xEF\xBB\xBFsignature = 'k(x: f33)'\r\ngrid = 1", "k.toml:1:19: k: "},
           {"signature = '''k(x: f33)'''\ngrid = 1", "k.toml:1:21: k: "},
           {"grid = 1\r\nsignature = \"\"\"\r\nk(a: i32,\r\n  x: f33)\"\"\"", "k.toml:4:6: k: "},
           {"signature = 'k()'\ngrid = [1, '2 + m']", "k.toml:2:17: k: "},
       }) {
    EXPECT_THAT(refusal_for(keys), StartsWith(place));
  }
}

TEST(Contract, RefusesBadKeys) {
  for (const auto& [keys, reason] : Cases{
           {"blocks = 1", "k.toml:3:1: k: unknown key `blocks`; did you mean `block`?"},
           {"colour = 1", "unknown key `colour`; the keys are "},
           {"threads = 1", "both `grid` and `threads`"},
           {"block = 1.5", "`1.5` is a float, but an integer is wanted"},
           {"block = [1, 1, 1, 1]", "`block` has 4 items, but the limit is 3"},
           {"block = []", "`block` is empty"},
           {"block = 0", "block.x is 0, but it must be 1 to 1024"},
           {"block = [64, 32]", "the block has 2048 threads"},
           {"shared = '1 - 2'", "`shared` is -1"},
           {"inplace = ['x', 'y']", "`inplace` takes pairs"},
           {"inplace = [['x', 'z']]", "`inplace` names z"},
           {"inplace = [['x', 'y']]", "neither is written"},
           {"let = { x = 1 }", "x cannot name a `let`: it is already a parameter"},
           {"types = { T = ['float'] }", "T is `float`, but the dtypes are"},
           {"constants = { N = [] }", "N has no values"},
           {"constants = { N = 1 }\ntypes = { N = 'f32' }", "N cannot name a constant: it is already a type"},
           {"targets = ['sm_61']", "target sm_61 is too old"},
           {"targets = ['sm_81']", "unknown target `sm_81`"},
           {"targets = ['sm_80a']", "unknown target `sm_80a`"},
           {"entry = 'k(a=x, y)'", "an argument without a name cannot follow `a=`"},
           {"entry = 'k(a=x, a=y)'", "a is passed twice"},
           {"entry = 'k<n>(x)'", "the template argument `n` is known only at launch"},
       }) {
    EXPECT_THAT(refusal_for(keys_with_signature("k(x: f32[n], y: f32[n])") + keys), HasSubstr(reason));
  }
}

TEST(Contract, RefusesBadSetup) {
  for (const auto& [keys, reason] : Cases{
           {"entry = 'k(scratch(-1))'", "its scratch is -1 bytes"},
           {"entry = 'k(scratch(1, cleared))'", "expected `zeroed`"},
           {"entry = 'k(tensormap(n, box=[1]))'", "n is no tensor"},
           {"entry = 'k(tensormap(x, box=[8, 8]))'", "x has rank 1, but its `box` has 2 sizes"},
           {"entry = 'k(tensormap(y, box=[8]))'", "and no `...`"},
           {"entry = 'k(tensormap(x, box=[8], swizzle=16))'", "0, 32, 64 or 128"},
           {"entry = 'k(" + std::string(100, '{') + ")'", "nested more than 16 deep"},
           {"globals = { w = 'z' }", "fills w from z, which is no parameter"},
           {"globals = { w = 'y' }", "y fills w, so it must be"},
           {"globals = { 'w); f(' = 'x' }", "expected the end"},
           {"cluster = 2", "`cluster` needs sm_90 or later, but its `targets` include sm_80"},
           {"cluster = 0\ntargets = 'sm_90'", "cluster.x is 0"},
           {"cooperative = 1", "must be true or false"},
       }) {
    EXPECT_THAT(refusal_for(keys_with_signature("k(x: f32[n], y: out f32[..., n])") + keys), HasSubstr(reason));
  }
  EXPECT_THAT(refusal_for(keys_with_signature("k(x: inout f32[1] zeroed)")),
              HasSubstr("must be a contiguous `out` tensor"));
}

TEST(Contract, RefusesBadExpressions) {
  for (const auto& [expression, reason] : Cases{
           {"n +", "expected an expression, but found the end"},
           {"0 < n < 5", "comparisons do not chain"},
           {"cbrt(n)", "unknown function `cbrt`"},
           {"cdiv(n)", "cdiv is given 1 arguments, but takes 2"},
           {"x.len", "expected `size`, `shape`, `stride` or `tile`"},
           {"x.shape[1]", "x has no axis 1: its rank is 1"},
           {"x", "x is a tensor, but an integer is wanted"},
           {"alpha", "`alpha` is a float, but an integer is wanted"},
           {"n * 0.5", "`n * 0.5` is a float"},
           {"alpah", "unknown name `alpah`"},
           {"batch", "`batch` is the product of `...`, which no tensor has"},
           {"n / 0", "`n / 0` divides by zero"},
           {"4611686018427387904 * 2", "overflows 64 bits"},
           {"1 > 2", "`1 > 2` never holds"},
           {repeated("(", 5000), "nested more than 128 deep"},
           {repeated("- ", 5000) + "n", "nested more than 128 deep"},
           {repeated("n+", 5000) + "n", "nested more than 128 deep"},
           {repeated("n", 20000), "is 20000 bytes long, but the limit is 16384"},
       }) {
    EXPECT_THAT(refusal_for(keys_with_signature("k(x: f32[n], alpha: f32)") + "requires = ['" + expression + "']"),
                HasSubstr(reason));
  }
}

TEST(Contract, RefusesCyclesEvenInUnusedLets) {
  EXPECT_THAT(refusal_for(keys_with_signature("k()") + "let = { a = 'b', b = 'a + 1' }"),
              HasSubstr("a depends on itself: a -> b -> a"));
  EXPECT_THAT(refusal_for("signature = 'k()'\nthreads = 8\nblock = 'grid.x'"),
              HasSubstr("block.x -> grid.x -> block.x"));
}

TEST(Rows, ATableOfListsIsACrossProductInWrittenOrder) {
  EXPECT_THAT(labels_of("constants = { Z = [1, 2], A = [true, 0.5] }\ntypes = { T = 'f16' }"),
              ElementsAre("T=f16, Z=1, A=true", "T=f16, Z=1, A=0.5", "T=f16, Z=2, A=true", "T=f16, Z=2, A=0.5"));
}

TEST(Rows, AListOfTablesIsThoseRows) {
  EXPECT_THAT(labels_of("types = { T = ['f32', 'f16'] }\nconstants = [{ B = 1, W = 4 }, { B = 2, W = 8 }]"),
              ElementsAre("T=f32, B=1, W=4", "T=f32, B=2, W=8", "T=f16, B=1, W=4", "T=f16, B=2, W=8"));
}

TEST(Rows, AreLimited) {
  std::string keys = keys_with_signature("k()") + "[constants]\n";
  for (int i = 0; i < 60; ++i) keys += formatted("C{} = [1, 2]\n", i);
  EXPECT_THAT(refusal_for(keys), HasSubstr("variants, but the limit is 4096"));
}

const std::string kPackage = "[package]\nname = 'demo'\nversion = '1.0.0'\n";

TEST(Project, KernelsInheritTheDefaultTargets) {
  const Project project = parse_project(kPackage +
                                        "[[kernel]]\nsource = 'a.rs'\n"
                                        "[[kernel]]\nsource = 'b.rs'\ntargets = ['sm_90a', 'sm_75']\n"
                                        "[[kernel]]\nsource = 'c.cu'\nsignature = 'c()'\ngrid = 1");
  EXPECT_FALSE(project.listings.at(0).contract);
  const auto defaults = ElementsAre(Target{75}, Target{80}, Target{90}, Target{100}, Target{120});
  EXPECT_THAT(project.listings.at(0).settings.targets, defaults);
  EXPECT_THAT(project.listings.at(1).settings.targets, ElementsAre(Target{75}, Target{90, Target::Scope::kExact}));
  EXPECT_THAT(project.listings.at(2).contract->settings.targets, defaults);
}

TEST(Project, RefusesWhatIsMalformed) {
  for (const auto& [text, reason] : Cases{
           {"", "crosswarp.toml: it needs a [package]"},
           {kPackage, "it needs at least one [[kernel]]"},
           {kPackage + "[[kernels]]", "unknown key `kernels`; did you mean `kernel`?"},
           {kPackage + "[[kernel]]", "[[kernel]] needs a `source`"},
           {kPackage + "[[kernel]]\nsorce = 'a.rs'", "did you mean `source`?"},
           {kPackage + "[[kernel]]\nsource = 'a.cu'\nblock = 1", "this kernel needs a `signature`"},
           {kPackage + "name = 'again'", "crosswarp.toml:4:"},
           {kPackage + "targets = 2020-01-01", "no key takes a date"},
           {"[package]\nname = '../x'", "`../x` cannot name a package"},
           {"[package]\nname = 'x'\nversion = '1.0'", "`1.0` is no semantic version"},
           {"[[[a]]]", "crosswarp.toml:1:3:"},
           {"a = 1 é", "crosswarp.toml:1:7:"},
           {"a = " + repeated("[", 100000), "nested"},
           {repeated("a.", 100) + "a = 1", "nested more than 32 deep"},
           {repeated("a.", 500000) + "a = 1", "more than 1024 dots"},
       }) {
    EXPECT_THAT(refusal_of([&] { parse_project(text); }), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace crosswarp
