find_package(flatbuffers CONFIG REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

add_custom_command(
  OUTPUT manifest_generated.h
  COMMAND flatbuffers::flatc --cpp --cpp-std c++17 --scoped-enums --no-emit-min-max-enum-values
          --gen-object-api --gen-compare --reflect-names ${CMAKE_CURRENT_SOURCE_DIR}/manifest.fbs
  DEPENDS manifest.fbs)

crosswarp_library(crosswarp_abi base/*.cpp ptx/*.cpp contract/*.cpp contract/binding/*.cpp contract/steps/*.cpp)
target_sources(crosswarp_abi PRIVATE manifest_generated.h)
target_include_directories(crosswarp_abi PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} include)
target_include_directories(crosswarp_abi SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
target_link_libraries(crosswarp_abi PUBLIC flatbuffers::flatbuffers)
target_compile_definitions(crosswarp_abi PUBLIC CROSSWARP_VERSION="${PROJECT_VERSION}")

crosswarp_ship_files(include/crosswarp include/crosswarp/crosswarp.h)
crosswarp_ship_files(include/dlpack ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h)

if(CROSSWARP_CLI)
  add_subdirectory(contract/calls)
endif()
