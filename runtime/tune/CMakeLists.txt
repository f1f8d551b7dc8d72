crosswarp_library(crosswarp_tune *.cpp)
target_link_libraries(crosswarp_tune PUBLIC crosswarp_check)
