# A build of the product and the GoogleTest programs under CROSSWARP_SANITIZE, by clang, since libFuzzer needs it.
# tools/sanitize.py configures it. It builds no packages: its tests read those of an ordinary build.
set(CROSSWARP_PACKAGES "" CACHE PATH "The packages of an ordinary build")
set(CROSSWARP_SANITIZE_LEVEL 0 CACHE STRING "The optimisation level. 0 compiles twice as fast as 1, and runs slower")

# A build type of its own, which the options for Release do not reach. Every unit gets -fPIC and -pthread, so that all
# can share precompiled headers.
set(CMAKE_BUILD_TYPE Sanitize)
add_compile_options(-O${CROSSWARP_SANITIZE_LEVEL} -gline-tables-only -fno-omit-frame-pointer -fPIC -pthread -w
                    -fsanitize=${CROSSWARP_SANITIZE} -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${CROSSWARP_SANITIZE})

# The sanitizers must intercept throws, new and the guards of statics, which a private C++ runtime would hide.
function(crosswarp_self_contained target)
endfunction()

function(crosswarp_develop_package name folder)
  add_custom_target(${name}_package)
endfunction()

function(crosswarp_develop_cargo)
endfunction()

function(crosswarp_develop_program name)
  add_executable(${name} IMPORTED)
endfunction()

# Makes each target in `folder` and below reuse the precompiled headers that suit it.
function(crosswarp_reuse_headers folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(is_unity ${target} UNITY_BUILD)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(libraries MATCHES "GTest::" AND is_unity)
      target_precompile_headers(${target} REUSE_FROM test_headers)
    elseif(is_unity AND NOT target MATCHES "^crosswarp_(llvm|native)$")
      target_precompile_headers(${target} REUSE_FROM common_headers)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    crosswarp_reuse_headers(${child})
  endforeach()
endfunction()

# Runs once all targets are defined.
function(crosswarp_finish_sanitizing)
  # Parsing these is a quarter of a unit's time.
  set(common <algorithm> <filesystem> <functional> <map> <memory> <mutex> <ranges> <set> <flatbuffers/flatbuffers.h>)
  find_package(flatbuffers CONFIG REQUIRED)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(name common_headers test_headers)
    add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${name} PRIVATE flatbuffers::flatbuffers)
    target_precompile_headers(${name} PRIVATE ${common})
  endforeach()
  target_precompile_headers(test_headers PRIVATE <gmock/gmock.h>)
  crosswarp_reuse_headers(${PROJECT_SOURCE_DIR})

  # Its functions leave out the parameters that they do not use, so they get no signature to be checked against.
  target_compile_options(stand_in_driver PRIVATE -fno-sanitize=function)

  if(CROSSWARP_LLVM)
    target_precompile_headers(crosswarp_llvm PRIVATE ${common} <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
    # LLVM's libraries are built with NDEBUG and without ASan, and its headers must agree with them. Under ASan its
    # inline allocator would poison each slab, from which the libraries then allocate without unpoisoning.
    target_compile_definitions(crosswarp_llvm PRIVATE NDEBUG __asan_poison_memory_region=__asan_unpoison_memory_region)
    # Compiled kernels lack the signature that -fsanitize=function reads before a function's first byte. Finding uses
    # after return would take megabytes for each of a block's fibers.
    target_compile_options(crosswarp_llvm PRIVATE -fno-sanitize=function -fsanitize-address-use-after-return=never)
  endif()
endfunction()
cmake_language(DEFER CALL crosswarp_finish_sanitizing)
