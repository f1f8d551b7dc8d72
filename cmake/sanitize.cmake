# A build of the host code's tests alone, under CROSSWARP_SANITIZE. tools/sanitize.py configures it.
set(CROSSWARP_PACKAGES "" CACHE PATH "The packages of an ordinary build")
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=${CROSSWARP_SANITIZE}")
# Instrumentation gives GCC's analyses false alarms, and the ordinary build has shown the true ones.
add_compile_options(-w)

# The sanitizers must intercept throws, new and the guards of statics, which a private C++ runtime would hide.
function(crosswarp_self_contained target)
endfunction()

function(crosswarp_develop_package name folder)
  add_custom_target(${name}_package)
endfunction()

function(crosswarp_develop_program name)
  add_executable(${name} IMPORTED)
endfunction()
