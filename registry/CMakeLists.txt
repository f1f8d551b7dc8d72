find_path(OPENSSL_INCLUDE_DIR openssl/sha.h REQUIRED)
find_library(CRYPTO_ARCHIVE libcrypto.a REQUIRED)
find_library(SODIUM_ARCHIVE libsodium.a REQUIRED)
find_library(CROSSWARP_STATIC_ZSTD libzstd.a REQUIRED)

crosswarp_library(crosswarp_registry *.cpp)
target_include_directories(crosswarp_registry SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
target_link_libraries(crosswarp_registry PUBLIC crosswarp_abi PRIVATE ${CRYPTO_ARCHIVE} ${SODIUM_ARCHIVE} ${CROSSWARP_STATIC_ZSTD})

if(CROSSWARP_CLI)
  add_subdirectory(compatibility)
  add_subdirectory(oci)
endif()
