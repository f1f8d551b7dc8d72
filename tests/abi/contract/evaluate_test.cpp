#include "abi/contract/evaluate.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>

using namespace crosswarp;

namespace {

constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr Outcome kFault{0, Fault::kDivisionByZero};

Outcome value(int64_t number) { return {number, Fault::kNone}; }
Outcome step(Op op, int64_t a, int64_t b = 0) { return apply(op, value(a), value(b), value(0)); }

TEST(Evaluate, DividesAsPythonDoes) {
  struct Row {
    int64_t a, b, floor, modulo, ceiling;
  };
  for (const Row& row : {Row{7, 2, 3, 1, 4},
                         {-7, 2, -4, 1, -3},
                         {7, -2, -4, -1, -3},
                         {-7, -2, 3, -1, 4},
                         {6, 2, 3, 0, 3},
                         {kMax, 2, kMax / 2, 1, (kMax / 2) + 1}}) {
    EXPECT_EQ(step(Op::Divide, row.a, row.b).value, row.floor);
    EXPECT_EQ(step(Op::Modulo, row.a, row.b).value, row.modulo);
    EXPECT_EQ(step(Op::CeilDivide, row.a, row.b).value, row.ceiling);
  }
}

TEST(Evaluate, FaultsInsteadOfWrapping) {
  EXPECT_EQ(step(Op::Add, kMax, 1).fault, Fault::kOverflow);
  EXPECT_EQ(step(Op::Subtract, kMin, 1).fault, Fault::kOverflow);
  EXPECT_EQ(step(Op::Multiply, int64_t{1} << 32, int64_t{1} << 31).fault, Fault::kOverflow);
  EXPECT_EQ(step(Op::Divide, kMin, -1).fault, Fault::kOverflow);
  EXPECT_EQ(step(Op::NextPow2, (int64_t{1} << 62) + 1).fault, Fault::kOverflow);
  EXPECT_EQ(step(Op::Modulo, 1, 0).fault, Fault::kDivisionByZero);
  EXPECT_TRUE(step(Op::Modulo, kMin, -1).ok());
}

TEST(Evaluate, RoundsUpToAPowerOfTwo) {
  for (const auto& [from, to] : {std::pair{0, 1}, {1, 1}, {2, 2}, {3, 4}, {1025, 2048}}) {
    EXPECT_EQ(step(Op::NextPow2, from).value, to);
  }
}

TEST(Evaluate, FaultMattersOnlyWhereItIsUsed) {
  EXPECT_TRUE(apply(Op::Or, value(1), kFault, {}).ok());
  EXPECT_TRUE(apply(Op::And, value(0), kFault, {}).ok());
  EXPECT_EQ(apply(Op::Select, value(0), kFault, value(5)).value, 5);
  EXPECT_FALSE(apply(Op::Or, value(0), kFault, {}).ok());
  EXPECT_FALSE(apply(Op::Multiply, value(0), kFault, {}).ok());
}

TEST(Evaluate, ReadsAxesFromEitherEnd) {
  const std::array<int64_t, 3> shape{2, 1, 5};
  const std::array<int64_t, 3> strides{100, 77, 3};
  const std::array<Operand, 2> operands{{{10, shape.data(), strides.data(), 3, true, Fault::kNone}, {}}};
  const std::array program{Node(-1, 0, 0, 0, Op::Shape), Node(0, 0, 0, 0, Op::Stride), Node(1, 0, 0, 0, Op::Stride),
                           Node(-4, 0, 0, 0, Op::Shape), Node(0, 1, 0, 0, Op::Shape),  Node(0, 0, 1, 0, Op::Add)};
  std::array<Outcome, program.size()> outcomes{};
  evaluate(program, {operands}, {}, outcomes.data());
  EXPECT_EQ(outcomes[2].value, 5) << "a size-1 axis has its row-major stride";
  EXPECT_EQ(outcomes[3].fault, Fault::kNoSuchAxis);
  EXPECT_TRUE(outcomes[4].ok() && outcomes[4].value == 0) << "an absent tensor gives 0";
  EXPECT_EQ(outcomes[5].value, 105);
}

}  // namespace
