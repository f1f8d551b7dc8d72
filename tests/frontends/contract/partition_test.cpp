#include "tests/frontends/contract/lowering.h"

namespace crosswarp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string keys_with_partition(const std::string& parameters, const std::string& partition,
                                const std::string& entry = "k()") {
  return formatted("signature = 'k({})'\nentry = '{}'\nblock = 1\npartition = {{ {} }}\n", parameters, entry,
                   partition);
}

std::vector<int64_t> values_of(const Variant& variant, const std::vector<NodeId>& nodes,
                               const std::vector<Operand>& operands, int64_t batch = 1) {
  std::vector<int64_t> values;
  for (const NodeId node : nodes) {
    const Outcome outcome = outcome_of(variant, node, operands, batch);
    values.push_back(outcome.ok() ? outcome.value : -1);
  }
  return values;
}

std::vector<NodeId> grid_of(const Variant& variant) { return {variant.grid.x(), variant.grid.y(), variant.grid.z()}; }

TEST(Partition, CoversRaggedEdgesAndCountsTheBatchAsOneAxis) {
  const Variant variant = lowered(keys_with_partition("z: out f32[..., m, n]", "z = [4, 'm', 8]"));
  const std::vector<int64_t> shape{2, 5, 3, 17};
  EXPECT_THAT(values_of(variant, grid_of(variant), {tensor(shape)}, 10), ElementsAre(3, 1, 3));
  EXPECT_THAT(values_of(variant, variant.arguments[0].tile, {tensor(shape)}, 10), ElementsAre(4, 3, 8));
  const std::vector<int64_t> empty{2, 0, 17};
  EXPECT_THAT(values_of(variant, grid_of(variant), {tensor(empty)}, 2), ElementsAre(1, 0, 3));
  EXPECT_TRUE(variant.conditions.empty());
}

TEST(Partition, SuppliesItsSizesAsConstants) {
  const Request request =
      request_of(keys_with_partition("z: out f32[m, n]", "z = [4, '2 * z.tile[0]']", "k<z.tile[-1]>()"));
  EXPECT_THAT(request.template_arguments, ElementsAre(Constant{int64_t{8}}));
}

TEST(Partition, HoldsOutputsThatArePresentToOneGrid) {
  const Variant variant = lowered(keys_with_partition("y: out f32[k]?, z: inout f32[n]", "y = 2, z = 8"));
  ASSERT_EQ(variant.conditions.size(), 1);
  EXPECT_EQ(variant.conditions[0].text, "one grid for z and y: cdiv(n, 8) == cdiv(k, 2)");
  const std::vector<int64_t> two{2};
  const std::vector<int64_t> three{3};
  const std::vector<int64_t> nine{9};
  const auto holds = [&](const Operand& y) {
    return outcome_of(variant, variant.conditions[0].node, {y, tensor(nine)});
  };
  EXPECT_EQ(holds(tensor(three)).value, 1);
  EXPECT_EQ(holds(tensor(two)).value, 0);
  EXPECT_EQ(holds(kAbsent).value, 1);
}

TEST(Partition, RequiresASizeFromTheCallToBePositive) {
  const Variant variant = lowered(keys_with_partition("s: i32, z: out f32[4]", "z = 's'"));
  const std::vector<int64_t> shape{4};
  for (const int64_t size : {-1, 0, 1}) {
    EXPECT_EQ(outcome_of(variant, variant.conditions.at(0).node, {integer(size), tensor(shape)}).value, size > 0);
  }
}

TEST(Partition, RefusesWhatCannotBeAGrid) {
  const std::string one = "x: f32[n], z: out f32[n]";
  for (const auto& [keys, reason] : std::vector<std::pair<std::string, std::string>>{
           {keys_with_partition(one, "z = 1") + "grid = 1", "both `grid` and `partition`"},
           {keys_with_partition(one, "x = 1"), "names x, which is no `out` or `inout` tensor"},
           {keys_with_partition(one, ""), "gives no tile for z"},
           {keys_with_partition(one, "z = [1, 1]"), "z has 1 axes, but its tile has 2 sizes"},
           {keys_with_partition(one, "z = 0"), "a size in `partition` is 0"},
           {keys_with_partition(one, "z = 'grid.x'"), "grid.x depends on itself"},
           {keys_with_partition(one, "z = 'z.tile[0]'"), "z.tile[0] depends on itself"},
           {keys_with_partition(one, "z = 1", "k(x.tile[0])"), "x has no tile"},
           {keys_with_partition(one, "z = 1", "k(z.tile[1])"), "the tile of z has no axis 1"},
           {keys_with_partition("z: out f32[]", "z = []"), "z has 0 axes"},
           {keys_with_partition("z: out f32[..., a, b, c, d]", "z = [1, 1, 1, 1, 1]"), "z has 5 axes"},
           {keys_with_partition("z: out f32[n]?", "z = 1"), "needs an `out` or `inout` tensor without `?`"},
           {keys_with_partition("y: out f32[n, 9], z: out f32[n]", "y = [1, 4], z = 1"),
            "grid.y is 3 for y, but 1 for z"},
       }) {
    EXPECT_THAT(refusal_of([&] { lowered(keys); }), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace crosswarp
