#include "tests/frontends/contract/lowering.h"

namespace crosswarp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// An entry that is passed nothing.
std::string keys_for(const std::string& signature, const std::string& rest = "block = 1\ngrid = 1") {
  return "signature = '" + signature + "'\nentry = 'k()'\n" + rest;
}

Name name_in(const Variant& variant, const std::string& name) {
  return variant.names.at(std::ranges::find(variant.names, name, &Name::name) - variant.names.begin());
}

TEST(Expressions, EvaluateAsWritten) {
  const std::vector<int64_t> shape{2, 3, 4, 5};
  for (const auto& [expression, value] : std::vector<std::pair<std::string, int64_t>>{
           {"1 + s * 2 - 3", -16},
           {"(1 + s) * -2", 12},
           {"10 - s - 1", 16},
           {"s / 2", -4},
           {"s % 2", 1},
           {"-s", 7},
           {"cdiv(n, 2) + min(m, n) + max(m, s)", 11},
           {"next_pow2(n)", 8},
           {"(n > m) + 2 * (n >= 6) + 4 * (m <= 4) + 8 * (m != n) + 16 * (m == n) + 32 * (m < n)", 45},
           {"not n == 4 and m", 1},
           {"n == 5 or n / (m - 4) == 0", 1},
           {"n and 0 or 0", 0},
           {"sizeof(T) * sizeof(f64) * N", 48},
           {"present(x) + 2 * present(o)", 1},
           {"batch * 1000 + x.size", 6120},
           {"x.shape[0] * 100 + x.stride[-2]", 205},
           {"block.x * block.y + block.z + grid.x + grid.y", 67},
           {"device.sms", 100},
           {"device.capability + device.shared", 90 + 65536},
           {"1 << n + 1", 64},
           {"s >> 1 | 8 << m", -4},
           {"(s >> m) + (s >> 20 * n)", -2},
           {"(s & 7) + 10 * (s & n) + 100 * (m | n) + 1000 * (n ^ m)", 1511},
           {"m | 1 == n", 1},
           {"m ^ n & 3 | 2", 7},
           {"ilog2(n) + 10 * ilog2(1) + 100 * ilog2(1 << 62)", 6202},
           {"n // (m - 4) if m != 4 else 7 if s < 0 else 8", 7},
           {"floor(10 * (0.5 if present(x) else n))", 5},
           {"twice", 10},
       }) {
    const Variant variant = lowered(keys_for("k(x: T[..., m, n], s: i32, o: f32[1]?)",
                                             "block = [32, 2]\nthreads = 'n'\ntypes = { T = 'f16' }\n"
                                             "constants = { N = 3 }\nlet = { twice = '2 * n' }\nshared = '" +
                                                 expression + "'"));
    const Outcome outcome = outcome_of(variant, variant.shared, {tensor(shape), integer(-7), kAbsent}, 6);
    EXPECT_EQ(std::pair(outcome.fault, outcome.value), std::pair(Fault::kNone, value)) << expression;
  }
}

TEST(Expressions, OnBitsHaveNoValueOutOfRange) {
  for (const auto& [expression, fault] : std::vector<std::pair<std::string, Fault>>{
           {"1 << s", Fault::kUndefined},
           {"1 >> s", Fault::kUndefined},
           {"ilog2(s + 7)", Fault::kUndefined},
           {"1 << -9 * s", Fault::kOverflow},
           {"s << -10 * s", Fault::kOverflow},
           {"s << 61", Fault::kOverflow},
       }) {
    const Variant variant = lowered(keys_for("k(s: i32)", "block = 1\ngrid = '" + expression + "'"));
    EXPECT_EQ(outcome_of(variant, variant.grid.x(), {integer(-7)}, 0).fault, fault) << expression;
  }
}

TEST(Program, SharesFoldsAndDropsSteps) {
  const Variant variant = lowered(keys_for("k(x: f32[n])",
                                           "block = '4 * 8'\nthreads = 'n'\nshared = 'cdiv(x.shape[-1], 32)'\n"
                                           "let = { unused = 'n * n' }\nrequires = ['1 < 2 or n']"));
  EXPECT_EQ(variant.shared, variant.grid.x());
  EXPECT_TRUE(variant.conditions.empty());
  // n, 32, cdiv(n, 32) and 1.
  EXPECT_EQ(variant.program.size(), 4);
}

TEST(Program, IsLimited) {
  std::vector<std::string> conditions(600);
  for (size_t i = 0; i < conditions.size(); ++i) conditions[i] = formatted("'n != {}'", i);
  const std::string keys = keys_for("k(n: i32)", "block = 1\ngrid = 1\nrequires = [" + joined(conditions) + "]");
  EXPECT_THAT(refusal_of([&] { lowered(keys); }), HasSubstr("steps, but the limit is 1024"));
}

TEST(Symbols, BindToAScalarOrConstantOfTheirName) {
  const std::vector<int64_t> shape{5, 5};
  const Variant variant = lowered(keys_for("k(x: f32[n, N], n: i32)", "block = 1\ngrid = 1\nconstants = { N = 3 }"));
  EXPECT_EQ(outcome_of(variant, variant.arguments[0].dims[0].node, {tensor(shape), integer(9)}).value, 9);
  EXPECT_EQ(outcome_of(variant, variant.arguments[0].dims[1].node, {tensor(shape), integer(9)}).value, 3);
}

TEST(Symbols, PreferARequiredInput) {
  const Variant variant = lowered(keys_for("k(y: out f32[n], o: f32[n]?, x: f32[..., n])"));
  const Name n = name_in(variant, "n");
  EXPECT_EQ(n.origin, "x");
  EXPECT_EQ(variant.program[n.node], Node(-1, 2, 0, 0, Op::Shape));
}

TEST(Symbols, ComeFromAnOptionalInputBeforeAnOutput) {
  const std::vector<int64_t> three{3};
  const std::vector<int64_t> four{4};
  const Variant variant = lowered(keys_for("k(y: out f32[n], a: f32[n]?, b: f32[n]?)"));
  const NodeId n = variant.arguments[0].dims[0].node;
  EXPECT_EQ(outcome_of(variant, n, {kOmitted, tensor(three), tensor(four)}).value, 3);
  EXPECT_EQ(outcome_of(variant, n, {kOmitted, kAbsent, tensor(four)}).value, 4);
  EXPECT_EQ(outcome_of(variant, n, {tensor(three), kAbsent, kAbsent}).value, 3);
  EXPECT_EQ(outcome_of(variant, n, {kOmitted, kAbsent, kAbsent}).fault, Fault::kOmitted);
}

TEST(Symbols, LetEitherOfTwoOutputsBeLeftOut) {
  const std::vector<int64_t> three{3};
  const Variant variant = lowered(keys_for("k(a: out f32[n], b: out f32[n])"));
  EXPECT_EQ(outcome_of(variant, variant.arguments[0].dims[0].node, {kOmitted, tensor(three)}).value, 3);
  EXPECT_EQ(outcome_of(variant, variant.arguments[1].dims[0].node, {tensor(three), kOmitted}).value, 3);
}

TEST(Names, HoldWhatAConditionUses) {
  const Variant variant = lowered(keys_for("k(x: f32[n], s: i32)",
                                           "block = 1\ngrid = 1\nconstants = { B = 8, UNUSED = 1 }\n"
                                           "let = { half = 'n / 2' }\nrequires = ['half + x.stride[0] <= B * s']"));
  std::vector<std::string> names;
  names.reserve(variant.names.size());
  for (const Name& name : variant.names) names.push_back(name.name + "/" + name.origin);
  EXPECT_THAT(names, ElementsAre("n/x", "half/", "x.stride[0]/", "B/", "s/"));
}

TEST(Block, ComesFromTheCodeThatFixesIt) {
  const Variant variant = lowered(keys_for("k()", "threads = 1000"), compiled_entry({}, ".reqntid 128, 2"));
  EXPECT_EQ(outcome_of(variant, variant.block.y(), {}).value, 2);
  EXPECT_EQ(outcome_of(variant, variant.grid.x(), {}).value, 8);
}

TEST(Block, IsHeldToTheCode) {
  const auto refusal = [](const std::string& block, const std::string& directives) {
    return refusal_of([&] { lowered(keys_for("k(n: i32)", "grid = 1\n" + block), compiled_entry({}, directives)); });
  };
  EXPECT_THAT(refusal("", ""), HasSubstr("it needs a `block`"));
  EXPECT_THAT(refusal("block = 64", ".reqntid 128"), HasSubstr("is [64, 1, 1], but k was compiled for exactly [128"));
  EXPECT_THAT(refusal("block = 'n'", ".reqntid 1"), HasSubstr("`block` is [n]"));
  EXPECT_THAT(refusal("block = [16, 16]", ".maxntid 128"),
              HasSubstr("256 threads, but k was compiled for at most 128"));
}

TEST(Cluster, ComesFromTheCodeThatFixesIt) {
  const CompiledEntry entry = compiled_entry({}, ".reqnctapercluster 2, 4", {90});
  const Variant variant = lowered(keys_for("k()"), entry);
  EXPECT_EQ(outcome_of(variant, variant.cluster.at(1), {}).value, 4);
  EXPECT_THAT(refusal_of([&] { lowered(keys_for("k()") + "\ncluster = 2\ntargets = 'sm_90'", entry); }),
              HasSubstr("`cluster` is [2], but k was compiled for exactly [2, 4, 1]"));
}

TEST(Scratch, OfACompilerGrowsWithTheGrid) {
  const SourceParameter hidden{.kind = SourceParameter::Kind::kHidden, .words = {{}}, .scratch_per_block = 128};
  const Variant variant = lowered(keys_for("k(n: i32)", "block = 1\ngrid = ['n', 2]"), compiled_entry({hidden}));
  EXPECT_EQ(variant.fields.at(0).source, Source::Scratch);
  EXPECT_EQ(outcome_of(variant, variant.scratch.at(0).bytes, {integer(3)}).value, 768);
}

TEST(Launch, IsHeldToTheRankOfTheCode) {
  CompiledEntry entry = compiled_entry({});
  entry.launch_rank = 1;
  const auto refusal = [&](const std::string& keys) {
    return refusal_of([&] { lowered(keys_for("k(n: i32)", keys), entry); });
  };
  EXPECT_NO_THROW(lowered(keys_for("k(n: i32)", "block = [8, 1]\nthreads = ['n', 1]"), entry));
  EXPECT_THAT(refusal("block = [8, 2]\ngrid = 1"), HasSubstr("block.y must be 1"));
  EXPECT_THAT(refusal("block = 8\ngrid = [1, 1, 'n']"), HasSubstr("grid.z must be 1"));
}

TEST(Shared, ComesFromTheCompilerThatFixesIt) {
  CompiledEntry entry = compiled_entry({});
  entry.shared_bytes = 512;
  const Variant variant = lowered(keys_for("k()"), entry);
  EXPECT_EQ(outcome_of(variant, variant.shared, {}).value, 512);
  EXPECT_THAT(refusal_of([&] { lowered(keys_for("k()", "block = 1\ngrid = 1\nshared = 8"), entry); }),
              HasSubstr("`shared` is 8, but k was compiled for 512 bytes"));
}

TEST(Request, DescribesEachArgument) {
  using Kind = Passed::Kind;
  const Request request = request_of(R"toml(
    signature = "k(x: inout T[..., n]? rows, a: f32, s: u8)"
    entry = "ns::f<T, N + 1, true>(x, a, s, n + 1, 2 * N, -0.5, null, T, block.x, mode=MODE)"
    grid = 1
    types = { T = "bf16" }
    constants = { N = 4, MODE = "fast" }
    options = { warps = "N", define = { TYPE = "T", OTHER = "text" } })toml");
  EXPECT_EQ(request.function, "ns::f");
  EXPECT_THAT(request.template_arguments, ElementsAre(Constant(DType::BF16), Constant(5L), Constant(true)));
  std::vector<Kind> kinds;
  kinds.reserve(request.arguments.size());
  for (const Passed& passed : request.arguments) kinds.push_back(passed.kind);
  EXPECT_THAT(kinds, ElementsAre(Kind::kTensor, Kind::kScalar, Kind::kScalar, Kind::kInteger, Kind::kConstant,
                                 Kind::kConstant, Kind::kNull, Kind::kConstant, Kind::kInteger, Kind::kConstant));
  const Passed& x = request.arguments[0];
  EXPECT_EQ(std::tuple(x.dtype, x.mode, x.layout, x.rank, x.batch, x.optional),
            std::tuple(DType::BF16, Mode::InOut, Layout::Rows, 1, true, true));
  EXPECT_EQ(request.arguments[4].constant, Constant(8L));
  EXPECT_EQ(request.arguments[5].constant, Constant(-0.5));
  EXPECT_EQ(std::pair(request.arguments[9].keyword, request.arguments[9].constant),
            std::pair(std::string("mode"), Constant(std::string("fast"))));
  EXPECT_EQ(std::get<int64_t>(request.options.at(0).value.data), 4);
  const auto& defines = std::get<Value::Table>(request.options.at(1).value.data);
  EXPECT_EQ(std::get<std::string>(defines.at(0).value.data), "bf16");
  EXPECT_EQ(std::get<std::string>(defines.at(1).value.data), "text");
}

TEST(Request, PromisesOnlyTheDivisorsThatALaunchChecks) {
  const Request request = request_of(R"toml(
    signature = "k(x: f32[m, n] align 16, y: f32[m], a: i32, b: i32, c: i32)"
    entry = "k(x, y, x.shape[0], n, a, b, c)"
    grid = 1
    requires = ["m % 48 == 0 and 0 == a % 4", "n % 16 == 0 or a == 4", "not b % 8 == 0", "c % 8 == 1"])toml");
  std::vector<uint32_t> divisors;
  divisors.reserve(request.arguments.size());
  for (const Passed& passed : request.arguments) divisors.push_back(passed.divisor);
  EXPECT_THAT(divisors, ElementsAre(16, 1, 16, 1, 4, 1, 1));
}

TEST(Request, DerivesTheDivisorsOfStridesAndProducts) {
  for (const auto& [expression, divisor] : std::vector<std::pair<std::string, uint32_t>>{
           {"x.stride[-2]", 16},
           {"x.stride[-3]", 64},
           {"x.stride[-1]", 1},
           {"x.stride[0]", 1},
           {"x.size", 64},
           {"m * n * 2", 32},
           {"n + 4", 4},
           {"n / 2", 8},
           {"n / 32", 1},
           {"r.shape[1]", 16},
           {"r.stride[0]", 8},
           {"s.stride[0]", 1},
           // With one row, this stride is m, whatever that is.
           {"odd.stride[0]", 1},
       }) {
    const Request request = request_of(
        formatted("signature = 'k(x: f32[..., 4, n], r: f16[m, n] rows align 16, s: f32[m, n] strided align 16, "
                  "odd: f32[n, m] rows align 16)'\nentry = 'k({})'\ngrid = 1\nrequires = ['n % 16 == 0']",
                  expression));
    EXPECT_EQ(request.arguments.at(0).divisor, divisor) << expression;
  }
}

}  // namespace
}  // namespace crosswarp
