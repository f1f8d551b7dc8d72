crosswarp_library(crosswarp_cuda *.cpp)
target_link_libraries(crosswarp_cuda PUBLIC crosswarp_passes)
crosswarp_ship_files(share/crosswarp/cuda functions.cuh wrappers.cuh members.cuh probe.cuh)
