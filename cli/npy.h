// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "cli/array.h"

namespace crosswarp::cli {

bool numpy_has(DType dtype);

// Errors name the file.
Array read_npy(const std::filesystem::path& path);

// NumPy must have its dtype.
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace crosswarp::cli
