// Converts between a contract's names and types and their C++ spellings, and takes demangled names apart. All functions
// are pure.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// "a" or "a::b", in ASCII.
bool is_qualified_name(std::string_view text);

// "ns::scale(float*, int)" for a mangled name; any other name as it is.
std::string demangled(const std::string& name);

// "ns::scale<float, 4>" for "void ns::scale<float, 4>(float*, int)". Anonymous namespaces are left out.
std::string function_name(std::string_view demangled);

// The types of its parameters: "const float*" and "int".
std::vector<std::string> parameter_types(std::string_view demangled);

// Whose types stand for the floats of 16 and 8 bits.
enum class Halves : uint8_t { kCuda, kPyTorch };

// "__half" or "c10::Half" for f16.
std::string_view cpp_type(DType dtype, Halves halves = Halves::kCuda);

// The #include line for that type; empty if it needs none.
std::string_view cpp_include(DType dtype);

// A constant of the request's, as C++. A string must be one type or expression, whose dtypes become C++ types.
std::string cpp_term(const Request& request, const Constant& value, Halves halves = Halves::kCuda);

// The request's function, with its template arguments if it has any: "ns::scale<float, 4>".
std::string cpp_name(const Request& request, Halves halves = Halves::kCuda);

// The macros and constants whose definitions begin a line. It is a guess, good enough for a note.
std::set<std::string> constants_defined_in(std::string_view source);

}  // namespace crosswarp
