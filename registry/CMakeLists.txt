find_path(BOOST_INCLUDE_DIR boost/hash2/sha2.hpp REQUIRED)

add_library(crosswarp_registry STATIC cache.cpp digest.cpp files.cpp home.cpp package.cpp package_writer.cpp)
target_include_directories(crosswarp_registry SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(crosswarp_registry PUBLIC crosswarp_abi)
