crosswarp_develop_package(trio trio/kernels)
crosswarp_develop_package(cuda_examples cuda)
crosswarp_develop_package(cute cute)
crosswarp_develop_package(gates cargo)
crosswarp_develop_package(rust rust)
crosswarp_develop_package(tile tile)
crosswarp_develop_program(trio_c trio/call.c LINK m)
crosswarp_develop_program(trio_cpp trio/call.cpp)
# The C++ header promises C++17.
set_target_properties(trio_cpp PROPERTIES CXX_STANDARD 17)

crosswarp_develop_package(layers triton)
crosswarp_develop_program(triton_c triton/call.c LINK m)

crosswarp_develop_package(cutile cutile)
crosswarp_develop_program(cutile_c cutile/call.c)

crosswarp_develop_package(linking linking)

crosswarp_develop_package(operators operators/kernels)
crosswarp_develop_program(operators_c operators/call.c)
crosswarp_develop_program(operators_cpp operators/call.cpp)

if(CROSSWARP_DEVELOP)
  crosswarp_develop_cargo(rust_host rust-host rust-host rust-host)
  crosswarp_develop_cargo(trio_rust rust-host calls calls)
  add_dependencies(calls_cargo trio_package)

  file(GLOB_RECURSE exporter CONFIGURE_DEPENDS library/*.py ../frontends/python/*.py)
  add_custom_command(
    OUTPUT ${CROSSWARP_PACKAGES}/library.cwk
    COMMAND ${CMAKE_COMMAND} -E rm -rf library
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CROSSWARP_PRODUCT}/..
      python3 ${CMAKE_CURRENT_SOURCE_DIR}/library/export.py library ${CROSSWARP_PACKAGES}/library.cwk
    DEPENDS ${exporter} crosswarp::cli crosswarp_native crosswarp_llvm
    COMMENT "Exporting the package library"
    VERBATIM)
  add_custom_target(library_package ALL DEPENDS ${CROSSWARP_PACKAGES}/library.cwk)
  crosswarp_develop_program(library_c library/train.c LINK m)

  find_package(nlohmann_json CONFIG REQUIRED)
  crosswarp_add_package(gpt2 gpt2/kernels EMBED OUTPUT ${CROSSWARP_PACKAGES}/gpt2.cwk)
  crosswarp_develop_program(gpt2_generate gpt2/generate.cpp LINK gpt2 nlohmann_json::nlohmann_json)
endif()
