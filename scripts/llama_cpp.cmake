# Shortens llama-cpp-python's build, for `make test-hosts`. CMake includes it in each project.
if(PROJECT_NAME STREQUAL "llama.cpp")
    set(LLAMA_BUILD_COMMON OFF)  # two fifths of the files, which the binding never loads
    set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
elseif(PROJECT_NAME STREQUAL "ggml")  # the arithmetic
    set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG")
endif()
