// The interface between the build and a source language. The build sends a Request for each variant, and gets back a
// CompiledEntry: PTX, and the entry's parameters described as data.
//
// A front end never sees a contract's expressions, and the build never sees a language's types. Passed describes what
// the contract gives, SourceParameter what the source takes, and frontends/contract/matching.h holds
// one against the other.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "abi/base/target.h"
#include "abi/contract/model.h"
#include "frontends/support/value.h"

namespace crosswarp {

// A value known at build time: from `types`, from `constants`, or a literal.
using Constant = std::variant<bool, int64_t, double, std::string, DType>;

// One argument of a contract's `entry`, with all that is known of it at build time. Languages that take their
// parameters' types from the call, such as Triton, specialise on it.
struct Passed {
  enum class Kind : uint8_t {
    kTensor,
    kScalar,    // A scalar of the signature, by its bare name.
    kInteger,   // Any other integer expression that is known only at launch.
    kReal,      // The same for a float expression. Its dtype is F64, until a parameter rounds it.
    kConstant,  // Known now. It may fill a compile-time parameter or an ordinary one.
    kNull,
    kScratch,    // The address of untyped memory. It suits a kTensor parameter that has only a kAddress.
    kTensorMap,  // Described as its tensor is, with `box` and `swizzle`.
    kStruct,
    kGlobal,  // `::name`, in a Python kernel: that object of the source's.
  };

  Kind kind = Kind::kInteger;
  std::string keyword;  // Empty if it is passed by position.
  std::string text;     // As written.
  Location where;
  DType dtype = DType::I64;  // Of a tensor's elements, or of a scalar.
  Constant constant;
  // Of an integer that is no constant, but has only one value in the calls that the contract accepts.
  std::optional<int64_t> fixed;
  // A power of two that the contract guarantees to divide the address (in bytes) or the integer.
  uint32_t divisor = 1;

  // Of a tensor.
  Mode mode = Mode::Scalar;
  Layout layout = Layout::Contiguous;
  int rank = 0;  // Without the batch axes.
  bool batch = false;
  std::vector<std::string> dims;  // As written, without `...`.
  bool zeroed = false;
  bool optional = false;
  bool aliased = false;  // It may be the very memory of another tensor: it is `atomic`, or in `inplace`.
  struct Axis {
    std::optional<int64_t> size;  // If it is known now.
    uint32_t size_divisor = 1;
    uint32_t stride_divisor = 1;
  };
  std::vector<Axis> axes;  // Empty if it has batch axes.

  // Of a tensor map. The box is outermost first, and empty unless all of it is known now.
  std::vector<int64_t> box;
  std::optional<uint32_t> swizzle;  // In bytes, if the contract gives one.

  std::vector<Passed> members;  // Of a struct.
};

// One item of a contract's `link`: another source, whose device functions the kernel calls.
struct Link {
  std::string source;
  Location where;
};

// A value that the contract takes from its source, such as `Traits<T>::kThreads`.
struct Question {
  std::string text;        // As written.
  std::string expression;  // In C++, with the row's constants filled in. A dtype has the contract's name for it.
  Location where;
  std::string complaint;  // For a bare name, what to say if the source does not know it either.
};

// One variant to compile.
struct Request {
  std::string kernel;  // The signature's name, for messages.
  std::string function;
  Location where;  // Of `entry`, or of the signature where that is left out.
  std::vector<Constant> template_arguments;
  std::vector<Passed> arguments;
  std::vector<Target> targets;                // Ascending.
  bool has_default_targets = false;           // It may do without some of them.
  std::map<std::string, Constant> constants;  // This variant's row of `types` and `constants`.
  // The contract's parameters, symbols and lets, each as if it were passed. A source's default must not hide one.
  // An integer that `requires` fixes is a constant here.
  std::map<std::string, Passed> names;
  // As written, except that a string which names a constant has been replaced by its value.
  // The front end refuses keys that it does not know.
  Value::Table options;
  // Each option that is a string, read as an expression: its value, or else the BuildError's text.
  std::map<std::string, std::variant<int64_t, std::string>, std::less<>> computed_options;
  std::vector<std::string> assembler_options;  // The option `ptxas`, which the build takes for itself.
  bool ships_ptx = true;
  bool is_configured = false;  // Its constants include one of the source's configurations.
  std::vector<Question> questions;
  std::vector<std::string> globals;  // The variables that the contract fills: "ns::weights".
  std::vector<Link> links;
};

// One machine value in the PTX entry's parameters, and what the launch fills it with. A Rust slice, for example, is two
// words: a kAddress and a kSize.
struct Word {
  enum class Role : uint8_t {
    kValue,  // The scalar itself.
    kAddress,
    kSize,  // The element count.
    kShape,
    kStride,  // In elements.
    kStrideBytes,
    kItemSize,
    kZero,
    kTensorMap,  // The 128 bytes of a CUtensorMap, whatever the dtype.
  };

  Role role = Role::kValue;
  DType dtype = DType::U64;
  int axis = 0;          // Of kShape and the strides.
  size_t parameter = 0;  // Among the PTX entry's.
  uint32_t offset = 0;   // Inside that parameter.
};

// A parameter as the source declares it.
struct SourceParameter {
  enum class Kind : uint8_t {
    kScalar,
    kTensor,       // A pointer, a slice or an array.
    kCompileTime,  // Takes a constant, and has no words.
    kHidden,       // Added by the compiler; the contract passes nothing for it, and it is zero or scratch.
    kUnsupported,  // Nothing that a contract can pass.
    kTensorMap,    // Takes `tensormap(..)`. Its words are the map, those of the map's tensor, or both.
    kStruct,       // Or an array: takes `{..}`. Its one word says where it begins, but a tuple has its members'.
    kBytes,        // Takes `{..}` or `tensormap(..)`, laid out by their own types. Its one word says where it begins.
  };

  Kind kind = Kind::kScalar;
  std::string name;      // Empty if unknown.
  std::string spelling;  // The type, for messages: "const float*", "&[f32]".
  // Of the scalar or the elements. Nothing where the source does not say: void*, or PTX's .b32.
  std::optional<DType> dtype;
  std::vector<DType> alternatives;  // What it takes instead of `dtype`: the raw bits of a wrapper, or a struct's bytes.
  std::string obstacle;             // Of kUnsupported, if the front end can say why, and what to do.
  std::vector<Word> words;
  bool has_default = false;                // The contract may leave it out. It has no words then, or else a `fallback`.
  std::shared_ptr<const Passed> fallback;  // The constant that a scalar is passed if the contract leaves it out.

  // What the code assumes of a tensor. The build holds the contract to it.
  bool writable = true;
  bool written = false;     // Safe code can write it: it must not be `in`.
  bool exclusive = false;   // Nothing else reaches its memory: it must be `out` or `inout`, and not `inplace`.
  bool frozen = false;      // Nothing writes its memory while the kernel runs: it must not be `inplace`.
  bool contiguous = false;  // It is read as one run of kSize elements.
  bool forwards = false;    // No stride is negative.
  bool nullable = true;
  uint32_t lanes = 1;       // Elements in each unit that it points to: 4 for float4.
  uint32_t alignment = 1;   // In bytes.
  std::optional<int> rank;  // Where its type fixes one.
  // Its words have two axes. `...` counts as one, and a tensor with only one axis is a single column.
  bool matrix = false;
  std::vector<int64_t> tile;  // Unless empty, the shape that `partition` must give it. A missing axis has size 1.

  // Of a tensor map, where the compiler fixes what the driver is told. They replace the contract's box, and a
  // swizzle that the contract leaves out; one that it gives must agree.
  std::vector<int64_t> box;
  std::optional<uint32_t> swizzle;

  // Of a hidden parameter. Unless it is 0, the one word is the address of this much scratch for each block.
  int64_t scratch_per_block = 0;
  // Or else, unless it is empty, the word is the value of this expression, as a contract would write it.
  std::string computed;
  // Or else a word of kTensorMap is a map of the tensor `name`, with `box` and `swizzle`. From the first such word on,
  // all are zero in a call for which the maps cannot be made.

  std::vector<SourceParameter> members;  // Of a struct.
  uint32_t bytes = 0;                    // Of kStruct, kBytes and a hidden map, whose `alignment` is their own.
  bool is_array = false;                 // Its members are reached by index, where its language says.
  bool is_union = false;                 // It takes just one of its members.
  bool elides_braces = false;            // As in C, the braces around a member's own members may be left out.
};

// The code for one target: PTX, which the build assembles, or else a cubin.
struct Module {
  Target target;           // May be the `a` form of the one that was asked for.
  bool may_widen = false;  // Its compiler always writes the `a` form, though the code may suit the whole family.
  bool may_need_newer_isa = false;  // Than its header says, since its compiler does not read inline PTX.
  std::string ptx;
  std::vector<std::string>
      libraries;  // PTX from the same compiler, whose functions the build links in if they are called.
  std::filesystem::path assembler;  // Empty, unless its compiler brings a ptxas of its own.
  std::vector<std::string> assembler_options;
  std::string cubin;
  int cubin_toolkit = 0;  // With a cubin: the CUDA version of its assembler, 130 for 13.0.
};

// A variable of Request::globals, as the source declares it.
struct SourceVariable {
  std::string symbol;  // In the PTX.
  std::optional<DType> dtype;
  std::vector<DType> alternatives;  // As a parameter's.
  bool writable = true;
};

// What compiled code needs of every call, beyond what its contract says. The build adds it to `requires`.
struct Assumption {
  std::string condition;  // As a contract would write it, made from the `text` of what is passed: "(d) <= 64".
  std::string reason;     // Completes "..., since": "a row is reduced within one tile".
};

// One request, compiled for one target. A fixed block is read from the PTX's .reqntid.
struct CompiledEntry {
  std::shared_ptr<const Module> module;
  std::string name;  // In the PTX.
  std::vector<SourceParameter> parameters;
  std::optional<int64_t> shared_bytes;  // Dynamic, where the compiler fixes it.
  // The code races unless the grid and the block are 1 on every later axis. The build holds the contract to it.
  size_t launch_rank = 3;
  bool reorders_tiles = false;          // Each block has a tile of the `partition`, but not the one with its own index.
  std::vector<SourceVariable> globals;  // One for each of the request's, or none: they are then found by name.
  // Whether the language leaves it to the host to fill a variable that has no initialiser.
  bool host_fills_variables = false;
  bool is_unsafe = false;  // Its author has declared that callers must keep conditions which nothing checks.
  std::vector<Assumption> assumptions;
  std::vector<Constant> answers;  // One for each of the request's questions. One past i64 is its digits.
  // Why it did not compile, where the build may go on without it: the request `is_configured`, or
  // `has_default_targets`. It has no module then.
  std::string obstacle;
};

// A parameter or the result of a function that is called from another source.
struct ForeignType {
  enum class Kind : uint8_t { kVoid, kValue, kPointer };

  Kind kind = Kind::kVoid;
  std::optional<DType> dtype;    // Of the value or the pointee. Nothing for a struct, or for void.
  std::optional<bool> writable;  // Of the pointee, where the language says.
};

// Such a function, as one source declares or defines it.
struct ForeignFunction {
  std::string name;
  Location where;
  std::string symbol;  // The source defines the function if this has a body in its Linkage's module.
  ForeignType result;
  std::vector<ForeignType> parameters;
  std::string note;  // For a message about a definition that disagrees.
};

// What a source knows of some functions.
struct Linkage {
  std::vector<ForeignFunction> functions;
  std::shared_ptr<const Module> module;  // May be null if it defines none of them.
  bool host_fills_variables = false;
};

// One of the configurations that a source lists for a function, to be chosen among by timing.
using Configuration = std::vector<std::pair<std::string, Constant>>;

// Thrown by Frontend::compile for requests that leave a choice among configurations open.
struct OpenChoices : std::exception {
  explicit OpenChoices(std::vector<size_t> requests) : requests(std::move(requests)) {}

  std::vector<size_t> requests;
};

// The compiler driver for one source file, which lives for one build. Failures are thrown as BuildErrors.
class Frontend {
 public:
  virtual ~Frontend() = default;

  // The contracts written in the source itself, each a table with the keys of a [[kernel]] but `source`. `listed` are
  // the requests that crosswarp.toml's own contracts make of this source.
  virtual std::vector<Value> contracts(std::span<const Request> /*listed*/) { return {}; }

  // Each function's configurations, in the source's order. It is asked before any request that `is_configured`.
  virtual std::map<std::string, std::vector<Configuration>> configurations(const std::set<std::string>& /*functions*/) {
    return {};
  }

  // All of the source's requests come in one call, so that it is compiled no more often than
  // targets and options demand. The result has an entry for each request, for each of its targets.
  virtual std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) = 0;

  // What the source declares or defines of the device functions with these names, when
  // compiled with `request`'s options.
  virtual Linkage linkage(const std::set<std::string>& /*names*/, const Request& /*request*/, Target /*target*/) {
    return {};
  }
};

namespace rust {
struct Hosted;
}

struct SourceFile {
  std::filesystem::path path;     // Absolute; it exists.
  std::string shown;              // What messages call it.
  std::filesystem::path project;  // The folder that paths in options are relative to.
  std::filesystem::path work;     // An empty folder, removed after the build.
  // Of a Cargo folder, from its listing's options.
  std::set<std::string> features;
  bool has_default_features = true;
  std::shared_ptr<const rust::Hosted> hosted;  // If it is part of a Rust program: see frontends/rust/hosted.h.
};

std::unique_ptr<Frontend> make_cuda_frontend(SourceFile source);
std::unique_ptr<Frontend> make_ptx_frontend(SourceFile source);
std::unique_ptr<Frontend> make_python_frontend(SourceFile source);
std::unique_ptr<Frontend> make_rust_frontend(SourceFile source);

}  // namespace crosswarp
