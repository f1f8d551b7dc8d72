// Finds the external tools, and the product's own installed files. Nothing is cached, and any thread may call these.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosswarp {

enum class Tool : uint8_t { kNvcc, kPtxas, kRustc, kPython, kLibdevice, kOras };

std::string_view name_of(Tool tool);

// If the tool's own variable (CROSSWARP_NVCC, CROSSWARP_RUSTC, ...) is set, only that path is tried. Otherwise the
// search goes through the Python environment that the product is installed in, PATH, and CUDA's usual folders.
std::optional<std::filesystem::path> find_tool(Tool tool);

// Each that the search would find, in order.
std::vector<std::filesystem::path> find_every(Tool tool);

// What to do about it when it is missing.
std::string install_advice(Tool tool);

// Like `find_tool`, but throws a BuildError with that advice. `purpose` completes "it is needed to ...".
std::filesystem::path require_tool(Tool tool, std::string_view purpose);

// The folder that holds the running program's bin/, lib/ and share/.
std::filesystem::path product_directory();
// The Rust crate `crosswarp`, in that.
inline std::filesystem::path crate_directory() { return product_directory() / "share/crosswarp/crates/crosswarp"; }

}  // namespace crosswarp
