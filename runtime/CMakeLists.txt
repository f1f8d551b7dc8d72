# Headers only: the driver itself is opened at run time.
find_path(CUDA_INCLUDE_DIR cudaTypedefs.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include REQUIRED)
find_package(Threads REQUIRED)

crosswarp_library(crosswarp_runtime launch/*.cpp tensor/*.cpp cpu/*.cpp cuda/*.cpp)
target_include_directories(crosswarp_runtime SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(crosswarp_runtime PUBLIC crosswarp_registry Threads::Threads ${CMAKE_DL_LIBS})

add_library(crosswarp SHARED)
crosswarp_add_sources(crosswarp api/*.cpp)
add_library(crosswarp::crosswarp ALIAS crosswarp)
target_link_libraries(crosswarp PRIVATE crosswarp_runtime)
target_include_directories(crosswarp INTERFACE ${PROJECT_SOURCE_DIR}/abi/include)
target_include_directories(crosswarp SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})
set_target_properties(crosswarp PROPERTIES SOVERSION 1)
crosswarp_ship(crosswarp lib EXPORTS api/exports.map)

if(CROSSWARP_LLVM)
  add_subdirectory(cpu)
endif()

if(CROSSWARP_CLI)
  add_subdirectory(check)
  add_subdirectory(tune)
endif()
