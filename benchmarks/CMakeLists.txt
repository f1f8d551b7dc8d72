find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_library(CUDA_DRIVER_STUB cuda PATH_SUFFIXES stubs REQUIRED)
find_program(NVCC nvcc REQUIRED)

add_library(bare_driver INTERFACE)
target_include_directories(bare_driver SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
target_link_libraries(bare_driver INTERFACE ${CUDA_DRIVER_STUB})

crosswarp_develop_package(bench kernels)
crosswarp_develop_package(twins twins)

# One source with 100 kernels, so that the image that is verified and loaded holds them all.
file(READ kernels/vecadd.cu vecadd)
set(project "[package]\nname = \"hundred\"\nversion = \"1.0.0\"\n")
foreach(i RANGE 99)
  string(REPLACE "void vecadd" "void vecadd_${i}" renamed "${vecadd}")
  string(APPEND source "${renamed}")
  string(APPEND project "[[kernel]]\nsource = \"all.cu\"\nblock = 256\nthreads = \"n\"\n"
    "signature = \"vecadd_${i}(a: f32[n], b: f32[n], c: out f32[n])\"\nentry = \"vecadd_${i}(a, b, c, n)\"\n")
endforeach()
file(CONFIGURE OUTPUT hundred/all.cu CONTENT "@source@" @ONLY)
file(CONFIGURE OUTPUT hundred/crosswarp.toml CONTENT "@project@" @ONLY)
crosswarp_develop_package(hundred ${CMAKE_CURRENT_BINARY_DIR}/hundred)

crosswarp_develop_program(launch_benchmark launch.cpp LINK bare_driver)

add_library(rust_launch_peer STATIC rust_launch/peer.c)
target_link_libraries(rust_launch_peer PRIVATE crosswarp::crosswarp)
set_target_properties(rust_launch_peer PROPERTIES POSITION_INDEPENDENT_CODE ON)
crosswarp_develop_cargo(rust_launch_benchmark rust_launch rust_launch rust_launch --
  -Clink-arg=$<TARGET_FILE:rust_launch_peer> -Clink-arg=$<TARGET_FILE:crosswarp> -Clink-arg=-lc)
add_dependencies(rust_launch_cargo rust_launch_peer crosswarp bench_package)

crosswarp_develop_package(missed missed)
crosswarp_develop_program(replay replay.cpp LINK bare_driver crosswarp_check crosswarp_contract)

Python_add_library(python_floor MODULE python_floor.cpp)
target_link_libraries(python_floor PRIVATE bare_driver)
crosswarp_self_contained(python_floor)
set_target_properties(python_floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CROSSWARP_PROGRAMS} SKIP_BUILD_RPATH ON)

# The peers are compiled here, for the package's targets, so that the GPU host needs no compiler.
set(targets -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_80,code=compute_80)
set(tvm_ffi ${Python_SITEARCH}/tvm_ffi)
add_custom_command(
  OUTPUT ${CROSSWARP_PROGRAMS}/vecadd.fatbin
  COMMAND ${NVCC} ${targets} -fatbin ${CMAKE_CURRENT_SOURCE_DIR}/kernels/vecadd.cu -o ${CROSSWARP_PROGRAMS}/vecadd.fatbin
  DEPENDS kernels/vecadd.cu)
add_custom_command(
  OUTPUT ${CROSSWARP_PROGRAMS}/tvm_ffi_peer.so
  COMMAND ${NVCC} ${targets} -O2 -std=c++17 -shared -Xcompiler=-fPIC,-static-libstdc++,-static-libgcc
          -Xlinker=--exclude-libs=ALL,--strip-debug -I${tvm_ffi}/include -L${tvm_ffi}/lib -ltvm_ffi
          ${CMAKE_CURRENT_SOURCE_DIR}/tvm_ffi_peer.cu -o ${CROSSWARP_PROGRAMS}/tvm_ffi_peer.so
  DEPENDS tvm_ffi_peer.cu kernels/vecadd.cu)
add_custom_target(benchmark_peers ALL DEPENDS ${CROSSWARP_PROGRAMS}/vecadd.fatbin ${CROSSWARP_PROGRAMS}/tvm_ffi_peer.so)
