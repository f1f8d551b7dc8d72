find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# crosswarp_add_test(NAME SOURCES... LINK LIBRARIES...) makes the GoogleTest program build/tests/bin/NAME.
function(crosswarp_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

crosswarp_develop_package(cases conformance/kernels)
crosswarp_develop_package(cooperation conformance/cooperation)
crosswarp_develop_package(staging conformance/staging)

add_subdirectory(abi)
add_subdirectory(registry)
add_subdirectory(runtime)
if(CROSSWARP_CLI)
  add_subdirectory(frontends)
endif()
