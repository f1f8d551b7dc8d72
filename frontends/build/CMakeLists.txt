find_package(Threads REQUIRED)

crosswarp_library(crosswarp_build *.cpp)
target_link_libraries(crosswarp_build
  PUBLIC crosswarp_operators crosswarp_passes
  PRIVATE crosswarp_cuda crosswarp_ptx crosswarp_python crosswarp_rust Threads::Threads)
