target_include_directories(crosswarp INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/cpp/include)
crosswarp_ship_files(include/crosswarp cpp/include/crosswarp/crosswarp.hpp)

if(CROSSWARP_PYTHON)
  add_subdirectory(python)
endif()
