// The index of variants, on contracts as the compiler lowers them.
#include "abi/contract/binding/variant_index.h"

#include <random>

#include "abi/contract/binding/planner.h"
#include "tests/frontends/contract/lowering.h"

namespace crosswarp {
namespace {

class IndexedKernel {
 public:
  void add(const std::string& x, const std::string& y, const std::string& conditions) {
    const std::string keys =
        formatted("signature = 'k(x: {}, s: i64, y: out {})'\nentry = 'k()'\nrequires = [{}]\ngrid = 1\nblock = 1", x,
                  y, conditions);
    const Signature signature = contract_of(keys).signature;
    kernel_.parameters = {signature.parameters.begin(), signature.parameters.end()};
    kernel_.variants.push_back(lowered(keys));
  }

  const Kernel& kernel() const { return kernel_; }

  // The variants that accept the call, in order, and how many were tried. With no index, all are.
  std::pair<std::vector<size_t>, size_t> accepting(std::span<const cw_arg> args, const VariantIndex* index) const {
    Arguments arguments(kernel_, args, {});
    Launch launch;
    Planner planner(kernel_, arguments, {100}, launch);
    std::optional<VariantIndex::Search> search;
    if (index != nullptr) search.emplace(*index, arguments);
    std::vector<size_t> found;
    size_t tried = 0;
    for (size_t at = 0; (at = search ? search->next() : tried) < kernel_.variants.size(); ++tried) {
      if (planner.plan(kernel_.variants[at], Verdict())) found.push_back(at);
      if (search) search->learn(at, planner.outcomes());
    }
    return {found, tried};
  }

 private:
  Kernel kernel_;
};

class VariantIndexTest : public testing::Test {
 protected:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  std::string condition() {
    const auto* term = pick({"n", "n", "s", "n % 4", "8 // s", "x.size", "y.size", "min(n, s)", "device.sms - 97"});
    const auto* relation = pick({"==", "<", "<=", ">", ">=", "!="});
    const int bound = pick({0, 1, 2, 3, 4, 8});
    std::string test = pick({true, false}) ? formatted("{} {} {}", term, relation, bound)
                                           : formatted("{} {} {}", bound, relation, term);
    switch (random_() % 8) {
      case 0: return formatted("({}) and ({})", test, condition());
      case 1: return formatted("({}) or ({})", test, condition());
      case 2: return formatted("not ({})", test);
      default: return test;
    }
  }

  static DLTensor tensor_at(uintptr_t address, std::span<int64_t> shape, uint8_t bits = 32,
                            int64_t* strides = nullptr) {
    return {reinterpret_cast<void*>(address),
            {kDLCPU, 0},
            static_cast<int32_t>(shape.size()),
            {kDLFloat, bits, 1},
            shape.data(),
            strides};
  }

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

TEST_F(VariantIndexTest, RulesOutNoVariantThatAccepts) {
  IndexedKernel indexed;
  for (int i = 0; i < 300; ++i) {
    const std::string x = formatted("{}[{}]{}", pick({"f32", "f32", "f16"}),
                                    pick({"n", "n", "2, n", "n, 4", "..., n", "..., n, 2", "m, n"}),
                                    pick({"?", "? strided", "? align 16"}));
    const std::string y = pick({"f32[n]", "f32[n, 2]"});
    indexed.add(x, y, formatted("'{}'", condition()));
  }
  const VariantIndex index(indexed.kernel());
  size_t accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    std::array<int64_t, 2> shape{pick({0, 1, 2, 4}), pick({0, 1, 2, 3, 4, 4, 8})};
    std::array<int64_t, 2> strides{pick({4, 8}), pick({1, 2})};
    std::array<int64_t, 2> result{pick({0, 1, 2, 3, 4, 8}), 2};
    const size_t rank = pick({1, 2});
    const DLTensor x = tensor_at(4096 + pick({0, 4, 16}), std::span(shape).last(rank), pick({32, 32, 16}),
                                 pick({true, false}) ? &strides[2 - rank] : nullptr);
    const DLTensor y = tensor_at(8192, std::span(result).first(pick({1, 2})));
    const std::array args{pick({cw_arg_view(&x), cw_arg_view(&x), cw_arg_none()}), cw_arg_int(pick({-1, 0, 1, 2, 4})),
                          pick({cw_arg_view(&y), cw_arg_omitted()})};
    const std::vector<size_t> expected = indexed.accepting(args, nullptr).first;
    ASSERT_EQ(indexed.accepting(args, &index).first, expected) << "round " << round;
    accepted += expected.size();
  }
  EXPECT_GT(accepted, 10000);
}

TEST_F(VariantIndexTest, TriesFewOfManyVariants) {
  IndexedKernel indexed;
  for (const char* dtype : {"f16", "f32"}) {
    for (int width = 1; width <= 10; ++width) {
      for (int rows = 0; rows < 10; ++rows)
        indexed.add(formatted("{}[n, {}]", dtype, width), "f32[n]",
                    formatted("'{} < n and n <= {}'", 8 * rows, 8 * (rows + 1)));
    }
  }
  const VariantIndex index(indexed.kernel());
  std::array<int64_t, 2> shape{77, 10};
  const DLTensor x = tensor_at(4096, shape);
  const auto [found, tried] = indexed.accepting(std::array{cw_arg_view(&x), cw_arg_int(0)}, &index);
  EXPECT_EQ(found, std::vector<size_t>{199});
  EXPECT_EQ(tried, 3);
}

}  // namespace
}  // namespace crosswarp
