find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_subdirectory(module)

add_executable(crosswarp_cli)
crosswarp_add_sources(crosswarp_cli *.cpp)
add_executable(crosswarp::cli ALIAS crosswarp_cli)
set_target_properties(crosswarp_cli PROPERTIES OUTPUT_NAME crosswarp)
target_link_libraries(crosswarp_cli
  PRIVATE crosswarp crosswarp_build crosswarp_tune crosswarp_oci crosswarp_module crosswarp_rust
    crosswarp_llvm_stage crosswarp_stubs CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(crosswarp_cli PRIVATE $<$<CONFIG:Release>:-O1>)
crosswarp_ship(crosswarp_cli bin)
crosswarp_ship_files(share/crosswarp templates)
