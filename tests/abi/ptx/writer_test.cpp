#include "abi/ptx/writer.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <sstream>

#include "abi/ptx/parser.h"
#include "registry/package.h"
#include "tests/abi/ptx/describe_tree.h"

namespace crosswarp::ptx {
namespace {

// Makes modules from a grammar of PTX. Between any two tokens it may put blanks, line breaks or comments.
class ModuleGenerator {
 public:
  // One token in `damage` is dropped or replaced. 0 gives only modules that the parser understands.
  ModuleGenerator(uint32_t seed, uint32_t damage) : random_(seed), damage_(damage) {}

  std::string module() {
    expand("HEAD TOP TOP TOP TOP", 0);
    return text_;
  }

 private:
  // A word in capitals is a rule. The first choice of each ends the recursion.
  inline static const std::map<std::string, std::vector<std::string>> kRules = {
      {"HEAD", {".version 8.0 .target sm_80 .address_size 64", ".version 9.0 .target sm_90a , debug"}},
      {"TOP",
       {".global VARIABLE", ".extern .shared .b8 s [ ] ;", ".visible .const VARIABLE", ".alias NAME , NAME ;",
        R"(.file 1 "a\"b//c" , 2 , 3)", ".section .debug_str { L : .b8 1 , 2 }", ".extern .func NAME ( ) ;",
        ".func ( .reg .b32 r ) NAME ( PARAMETER ) { BODY }",
        ".visible .entry NAME ( PARAMETER , PARAMETER ) .maxntid 32 , 2 .pragma \"x\" ; { BODY BODY }"}},
      {"PARAMETER", {".param .u64 NAME", ".param .align 8 .b8 NAME [ 16 ]", ".param .u64 .ptr .global .align 4 p"}},
      {"VARIABLE",
       {".u32 NAME , NAME ;", ".f32 NAME = 1.5e+3 ;", ".attribute ( .managed ) .v2 .u32 v = { NUMBER , NUMBER } ;",
        ".align 8 .u64 t [ ] [ 2 ] = { { NUMBER , generic ( NAME ) + 8 } , { 0xFF00 ( NAME ) } } ;",
        ".samplerref s = { filter_mode = nearest } ;"}},
      {"BODY",
       {"ret ;", "BODY BODY BODY", "{ BODY }", "NAME :", ".reg .b32 %r < 8 > ;", ".local VARIABLE", ";", ".loc 1 2 3",
        ".loc 1 2 3 , function_name L + 4 , inlined_at 2 5 1", "L : .branchtargets NAME , NAME ;",
        "L : .callprototype _ ( .param .b32 _ ) ;", "@ ! %p add .rn .f32 OPERAND , OPERAND , OPERAND ;",
        "ld .shared::cta .v2 .b32 OPERAND , OPERAND ;", "call .uni ( NAME ) , NAME , ( OPERAND , OPERAND ) ;"}},
      {"OPERAND",
       {"NAME", "NUMBER", "%tid .x", "! NAME", "NAME | NAME", "[ NAME + - 4 ]", "[ NAME ] .unified", "NAME [ 3 ]",
        "NAME [ %r1 + 1 ]", "{ OPERAND , _ }", "[ NAME , { OPERAND } ]", "0f3F800000", ".5"}},
      {"NUMBER", {"7", "0x1fU", "WARP_SZ", "- NUMBER", "( NUMBER < < 2 )", "( NUMBER ? NUMBER : 010 / 2 )"}},
      {"NAME", {"a", "%r1", "$L__BB0_2", "add", "_Z1fv"}},
  };
  static constexpr std::string_view kStray[] = {
      "", "{", "}", "(", ")", ";", "/", "*", "\"s\"", "1", ",", "x", ".newer", ".file", ".global", ".entry", ".pragma"};
  static constexpr std::string_view kBlanks[] = {" ", " ", " ", "\t ", "\n", "\r\n\n\t", " // a ; {\n", " /* }\n */ "};

  void expand(const std::string& words, int depth) {
    std::istringstream stream(words);
    for (std::string word; stream >> word;) {
      if (const auto rule = kRules.find(word); rule != kRules.end()) {
        expand(depth > 6 ? rule->second[0] : pick(rule->second), depth + 1);
        continue;
      }
      const bool is_damaged = damage_ != 0 && random_() % damage_ == 0;
      // Blanks are optional beside these, and so some tokens touch.
      const bool may_touch = word.size() == 1 && std::string_view(",;()[]{}").find(word[0]) != std::string_view::npos;
      text_.append(is_damaged ? pick(kStray) : word).append(may_touch && random_() % 2 == 0 ? "" : pick(kBlanks));
    }
  }

  template <class Choices>
  auto pick(const Choices& choices) -> decltype(choices[0]) {
    return choices[random_() % std::size(choices)];
  }

  std::mt19937 random_;
  uint32_t damage_;
  std::string text_;
};

void expect_round_trip(std::string_view source) {
  const Module module = parse_module(source);
  const std::string written = write_module(module);
  ASSERT_EQ(describe_tokens(written), describe_tokens(source));
  const Module again = parse_module(written);
  ASSERT_EQ(describe_tree(again), describe_tree(module));
  ASSERT_EQ(write_module(again), written);
}

void expect_understood(const Module& module) {
  for_each_statement(module, [](const Statement& statement) { EXPECT_EQ(statement.error, "") << statement.text; });
}

TEST(PtxWriter, GeneratedModuleKeepsItsTokensLinesAndTree) {
  for (uint32_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    const std::string source = ModuleGenerator(seed, 0).module();
    SCOPED_TRACE(source);
    expect_understood(parse_module(source));
    expect_round_trip(source);
  }
}

TEST(PtxWriter, DamagedModuleKeepsItsTokensLinesAndTree) {
  int with_errors = 0;
  for (uint32_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    const std::string source = ModuleGenerator(seed, 20).module();
    SCOPED_TRACE(source);
    try {
      describe_tokens(source);
    } catch (const Error&) {  // Damage to a .file leaves a quote open.
      EXPECT_THROW(parse_module(source), Error);
      continue;
    }
    expect_round_trip(source);
    with_errors += describe_tree(parse_module(source)).find("!line") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(with_errors, 500);
}

TEST(PtxWriter, EveryBuiltPackageIsUnderstoodAndKeepsItsTree) {
  int modules = 0;
  for (const auto& file : std::filesystem::directory_iterator(PACKAGES_FOLDER)) {
    if (file.path().extension() != ".cwk") continue;
    const Package package = Package::read(file.path());
    for (size_t i = 0; i < package.manifest().images.size(); ++i) {
      const Image& image = package.manifest().images[i];
      // Code for the other targets is much the same.
      const int capability = target_of(image).capability;
      if (image.kind != ImageKind::Ptx || capability == 75 || capability > 100) continue;
      SCOPED_TRACE(formatted("{}: images[{}]", file.path().native(), i));
      expect_understood(parse_module(package.image(i)));
      expect_round_trip(package.image(i));
      ++modules;
    }
  }
  EXPECT_GT(modules, 0);
}

TEST(PtxWriter, DropsCommentsAndReducesBlanks) {
  EXPECT_EQ(write_module(parse_module(".entry  k() // note\r\n{\nL:  /* a\n */ add.u32   a,b ,1;\n}\n\n")),
            ".entry k()\n{\nL:\n\tadd.u32 a,b ,1;\n}\n");
}

}  // namespace
}  // namespace crosswarp::ptx
