cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(crosswarp 0.1 REQUIRED)
add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE crosswarp::crosswarp)

add_executable(kernels kernels.c)
target_link_libraries(kernels PRIVATE crosswarp::crosswarp)
