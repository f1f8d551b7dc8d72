# The one library that holds LLVM. Each part that needs it adds its sources with target_sources,
# and is reached through C functions named cw_llvm_*.

option(CROSSWARP_LLVM "Build libcrosswarp_llvm.so, which the CPU device and the Rust front end need" ON)
if(NOT CROSSWARP_LLVM)
  return()
endif()

find_package(LLVM 22.1 CONFIG REQUIRED)
find_library(CROSSWARP_STATIC_ZLIB libz.a REQUIRED)
find_library(CROSSWARP_STATIC_ZSTD libzstd.a REQUIRED)

# LLVM asks for the shared compression libraries, which a user's machine may lack.
get_target_property(support_needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER support_needs EXCLUDE REGEX "ZLIB|zstd")
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
  ${support_needs} ${CROSSWARP_STATIC_ZLIB} ${CROSSWARP_STATIC_ZSTD})

add_library(crosswarp_llvm MODULE)
target_include_directories(crosswarp_llvm PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(crosswarp_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(crosswarp_llvm
  PRIVATE LLVMDebugInfoDWARF LLVMLinker LLVMPasses LLVMNVPTXCodeGen LLVMX86CodeGen LLVMOrcJIT)
# A sanitizer's reports need the symbols, and its runtime is in the program.
if(NOT CROSSWARP_SANITIZE)
  target_link_options(crosswarp_llvm PRIVATE -s -Wl,--no-undefined)
endif()
crosswarp_ship(crosswarp_llvm lib EXPORTS cmake/llvm.map)
