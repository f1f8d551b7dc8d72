# What find_package(crosswarp) reads, in the build tree's product and in an installed one.
include(CMakePackageConfigHelpers)

set(package_folder ${CROSSWARP_PRODUCT}/lib/cmake/crosswarp)
configure_file(cmake/crosswarpConfig.cmake ${package_folder}/crosswarpConfig.cmake COPYONLY)
write_basic_package_version_file(${package_folder}/crosswarpConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package_folder} DESTINATION lib/cmake)
