find_package(nlohmann_json CONFIG REQUIRED)

crosswarp_library(crosswarp_module *.cpp)
target_link_libraries(crosswarp_module
  PRIVATE crosswarp_build crosswarp_rust crosswarp_llvm_stage crosswarp_stubs nlohmann_json::nlohmann_json)
target_compile_options(crosswarp_module PRIVATE $<$<CONFIG:Release>:-O1>)
