cmake_minimum_required(VERSION 3.28)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(crosswarp VERSION ${version} LANGUAGES C CXX)

option(CROSSWARP_DEVELOP "Build the tests, examples and benchmarks, with warnings as errors" OFF)

include(cmake/conventions.cmake)
include(cmake/llvm.cmake)

add_subdirectory(abi)
add_subdirectory(registry)
add_subdirectory(runtime)
add_subdirectory(frontends)
add_subdirectory(cli)
add_subdirectory(bindings)

if(CROSSWARP_DEVELOP)
  include(cmake/develop.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
endif()
