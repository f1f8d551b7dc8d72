// The part of XLA's foreign function interface that a handler needs. Its header comes only inside jaxlib, which is too
// much to ask of a build. tests/bindings/test_jax_abi.py holds every offset and number here against that header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace crosswarp::python::xla {

// Within a major version, XLA only appends.
inline constexpr int kMajor = 0;
inline constexpr int kMetadataExtension = 1;
inline constexpr int kExecuteStage = 3;
inline constexpr int kInvalidArgument = 3;
inline constexpr int kInternal = 13;

// clang-format off
enum DType : int32_t {
  kPred = 1, kS8 = 2, kS16 = 3, kS32 = 4, kS64 = 5, kU8 = 6, kU16 = 7, kU32 = 8, kU64 = 9, kF16 = 10, kF32 = 11, kF64 = 12,
  kC64 = 15, kBf16 = 16, kC128 = 18, kF8E5M2 = 19, kF8E4M3FN = 20, kF8E8M0FNU = 33
};
// clang-format on

struct Extension {
  size_t size;
  int32_t type;
  Extension* next;
};

// Most of its structs begin so.
struct Head {
  size_t size;
  Extension* extension = nullptr;
};

struct Version {
  Head head;
  int major;
  int minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Head head;
  DType dtype;
  void* data;
  int64_t rank;
  int64_t* dims;
};

struct Buffers {
  Head head;
  int64_t count;
  void* types;
  Buffer** items;
};

struct Text {
  const char* data;
  size_t size;
};

struct Array {
  DType dtype;
  size_t size;
  void* data;
};

// Sorted by name.
struct Attributes {
  Head head;
  int64_t count;
  int32_t* types;
  Text** names;
  void** items;
};
inline constexpr int kArrayAttribute = 1;
inline constexpr int kTextAttribute = 4;

struct Error;

struct ErrorRequest {
  Head head;
  const char* message;
  int32_t code;
};

struct ErrorRelease {
  Head head;
  Error* error;
};

template <class Answer>
struct Question {
  Head head;
  void* context;
  Answer answer;
};

struct Allocation {
  Head head;
  void* context;
  size_t bytes;
  size_t alignment;
  void* data;
};

struct Release {
  Head head;
  void* context;
  size_t bytes;
  void* data;
};

struct Api {
  Head head;
  Version version;
  void* internal;
  Error* (*make_error)(ErrorRequest*);
  void* error_details;
  void (*release_error)(ErrorRelease*);
  void* register_handler;
  Error* (*get_stream)(Question<void*>*);
  void* for_state[4];  // NOLINT(modernize-avoid-c-arrays)
  Error* (*allocate)(Allocation*);
  Error* (*release)(Release*);
  void* for_threads_and_futures[6];  // NOLINT(modernize-avoid-c-arrays)
  Error* (*get_device)(Question<int32_t>*);
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  int32_t stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace crosswarp::python::xla
