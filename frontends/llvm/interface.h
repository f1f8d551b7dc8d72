// The private interface from the build to the IR-to-PTX compiler in libcrosswarp_llvm.so. stage.h wraps it. The two
// ship together, so it may change freely.
//
// Each side has its own C++ runtime, so only plain data crosses. Each call has its own LLVMContext, so threads may call
// at once.
#pragma once

#include <cstddef>

// Begins the name of each variable in constant memory. A kernel that can reach one has its name as a marker.
inline constexpr const char* kConstantPrefix = "crosswarp_constant_";

extern "C" {

enum cw_llvm_status { CW_LLVM_OK, CW_LLVM_FAILED, CW_LLVM_NEEDS_LIBDEVICE };

// Receives results as pairs of a key and its bytes, which it must copy. After a failure, the last pair's
// bytes are the message.
struct cw_llvm_sink {
  void* context;
  void (*put)(void* context, const char* key, const char* bytes, size_t size);
};

// A function to make into a kernel. One whose name begins with crosswarp_export_ stays a device function, for other
// modules to call.
struct cw_llvm_kernel {
  const char* name;
  // The pointer parameters whose memory nothing writes while the kernel runs.
  const size_t* frozen;
  size_t frozen_count;
  unsigned max_threads;  // In a block, or 0.
  unsigned min_blocks;   // On an SM, or 0.
  // The pointer parameters that point to a tensor map, which the launch passes by value.
  const size_t* tensor_maps;
  size_t tensor_map_count;
  const char* cluster;  // Its blocks, as "2,1,1", or empty.
};

// Each file is bitcode, or an archive of it. Lists of paths end with null.
struct cw_llvm_job {
  const char* const* program;    // Linked whole.
  const char* const* libraries;  // Linked as far as they are used.
  const char* libdevice;         // May be null.
  const cw_llvm_kernel* kernels;
  size_t kernel_count;
  const char* target;  // "sm_80"
  int capability;      // 80
};

// LLVM's major version.
int cw_llvm_version();

// Gives the name and the bytes of each constant byte array whose name begins with `prefix`.
cw_llvm_status cw_llvm_read_constants(const char* bitcode, const char* prefix, cw_llvm_sink sink);

// For each function whose name begins with `prefix`, gives the rest of that name, and a JSON array of its parameters'
// types from the debugging information. A type has "name", "namespace" (the outermost) and "bytes". An array also has
// "element", and a struct "members", each with "name", "offset", "public" and "type". A pointer that is a parameter,
// or a member of one, has "pointee".
cw_llvm_status cw_llvm_read_types(const char* bitcode, const char* prefix, cw_llvm_sink sink);

// Under the name of each exported function, gives that of each variable in constant memory that it can reach.
cw_llvm_status cw_llvm_read_constant_uses(const char* bitcode, cw_llvm_sink sink);

// Reads a host's object file, whose DWARF is the same from any compiler. For each instance of a generic function whose
// name begins with `prefix`, it gives the rest of that name, with its generic arguments. Beside that is a JSON object
// of its type parameters that are closures. Each has "name", "bytes", the "places" ([file, line]) where it may begin,
// and "captures", a list with "name", "offset" and "type". A type has "name" and "bytes", and a reference or an array
// also has "element".
cw_llvm_status cw_llvm_read_instances(const char* object, const char* prefix, cw_llvm_sink sink);

// Gives the demangled name of each variable that a host's object file or program defines, with no bytes.
cw_llvm_status cw_llvm_read_variables(const char* object, cw_llvm_sink sink);

// Gives the PTX under the empty key, and under each kernel's name, every marker that it can reach.
// Two kinds of declaration are resolved here, so that a compiler need not know of NVPTX:
//   crosswarp.intrinsic.NAME  is llvm.NAME;
//   crosswarp.marker.NAME     does nothing, and is reported as NAME.
// A kernel that is seen to write through its frozen parameter N also has the marker writes.N, and one by tile
// has those of tile_use.h. See variables.h for those of a kernel that uses variables.
cw_llvm_status cw_llvm_emit_ptx(const cw_llvm_job* job, cw_llvm_sink sink);
}
