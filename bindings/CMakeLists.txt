target_include_directories(crosswarp INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/c/include ${CMAKE_CURRENT_SOURCE_DIR}/cpp/include)
crosswarp_ship_files(include/crosswarp c/include/crosswarp/stubs.h cpp/include/crosswarp/crosswarp.hpp cpp/include/crosswarp/stubs.hpp)

if(CROSSWARP_PYTHON)
  add_subdirectory(python)
endif()

if(CROSSWARP_CLI)
  crosswarp_ship_files(share/crosswarp rust/crates)
  add_subdirectory(stubs)
endif()
