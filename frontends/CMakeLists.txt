find_package(nlohmann_json CONFIG REQUIRED)

# A build's time goes to the compilers that it runs, so this code takes -O1, which compiles quicker than -O2 or -Os.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_subdirectory(support)
add_subdirectory(contract)
add_subdirectory(cuda)
add_subdirectory(llvm)
add_subdirectory(operators)
add_subdirectory(passes)
add_subdirectory(ptx)
add_subdirectory(python)
add_subdirectory(rust)
add_subdirectory(build)
