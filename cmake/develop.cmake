# What the examples, benchmarks and tests share. `./dev bundle` takes both folders to a GPU host.
set(CROSSWARP_PACKAGES ${PROJECT_BINARY_DIR}/packages)
set(CROSSWARP_PROGRAMS ${PROJECT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${CROSSWARP_PACKAGES} ${CROSSWARP_PROGRAMS})

include(cmake/crosswarpAddPackage.cmake)

# Builds the project in `folder` as build/packages/NAME.cwk, with the target NAME_package. EMBED may follow.
function(crosswarp_develop_package name folder)
  crosswarp_add_package(${name}_package ${folder} OUTPUT ${CROSSWARP_PACKAGES}/${name}.cwk ${ARGN})
endfunction()

# crosswarp_develop_program(NAME SOURCES... LINK LIBRARIES...) makes build/bin/NAME, which needs no toolchain to run.
function(crosswarp_develop_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE crosswarp::crosswarp ${arg_LINK})
  crosswarp_self_contained(${name})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CROSSWARP_PROGRAMS}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/../site/crosswarp/lib")
endfunction()

# crosswarp_develop_cargo(NAME FOLDER PACKAGE FILE [CARGO ARGUMENTS...]) builds a Cargo package, and copies the FILE that
# it gives to build/bin/NAME. Cargo cannot tell that the product has changed, so the package is built afresh.
function(crosswarp_develop_cargo name folder package file)
  cmake_path(ABSOLUTE_PATH folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/* ${PROJECT_SOURCE_DIR}/bindings/rust/*.rs)
  list(FILTER sources EXCLUDE REGEX "/target/")
  set(built ${PROJECT_BINARY_DIR}/cargo/${name})
  set(cargo ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${CROSSWARP_PRODUCT}/bin cargo)
  set(flags --quiet --offline --release --manifest-path=${folder}/Cargo.toml --target-dir=${built} --package=${package})
  add_custom_command(
    OUTPUT ${CROSSWARP_PROGRAMS}/${name}
    COMMAND ${cargo} clean ${flags}
    COMMAND ${cargo} rustc ${flags} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E copy ${built}/release/${file} ${CROSSWARP_PROGRAMS}/${name}
    DEPENDS ${sources} crosswarp::cli crosswarp_llvm
    COMMENT "Building the Cargo package ${package}"
    VERBATIM)
  add_custom_target(${package}_cargo ALL DEPENDS ${CROSSWARP_PROGRAMS}/${name})
endfunction()
