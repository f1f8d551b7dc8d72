# A libFuzzer program for each NAME_fuzzer.cpp, as build/asan/fuzz/NAME. The target `fuzzers` builds them all.

# The CPU device's part of reading PTX, which the product has only in the library that holds LLVM.
crosswarp_library(fuzzed_cpu_ptx ${PROJECT_SOURCE_DIR}/runtime/cpu/ptx/*.cpp)
target_link_libraries(fuzzed_cpu_ptx PUBLIC crosswarp_abi)

# What -fsanitize=fuzzer-no-link adds, in a form that lets these share precompiled headers with the other libraries.
set(coverage -fsanitize-coverage=inline-8bit-counters,indirect-calls,trace-cmp,pc-table)
set(fuzzed crosswarp_abi crosswarp_registry crosswarp_support crosswarp_calls crosswarp_contract crosswarp_operators crosswarp_passes fuzzed_cpu_ptx)
foreach(library IN LISTS fuzzed)
  target_compile_options(${library} PRIVATE ${coverage})
endforeach()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  string(REGEX REPLACE "_fuzzer$" "" name ${program})
  add_executable(${program})
  crosswarp_add_sources(${program} ${source})
  target_link_libraries(${program} PRIVATE ${fuzzed})
  set_target_properties(${program} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  if(NOT name STREQUAL program)
    target_compile_options(${program} PRIVATE ${coverage})
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  endif()
  add_dependencies(fuzzers ${program})
endforeach()
