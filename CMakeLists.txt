cmake_minimum_required(VERSION 3.22)
project(fovea VERSION 0.1.0 LANGUAGES CXX)

option(FOVEA_TESTS "Build the tests and kernel benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FOVEA_GGML "Run on GPUs, through an installed ggml" OFF)
option(FOVEA_DEVICE_ONLY "Build only src/base, src/device and device_test, which need few libraries" OFF)
option(FOVEA_FUZZ "Build the libFuzzer programs, which need Clang" OFF)
option(FOVEA_WERROR "Treat warnings as errors" OFF)
set(FOVEA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/WebPage.cmake)

# From the bottom up: a folder may include only those before it.
set(folders base text image checkpoint device nn models engine api documents server cli)
if(FOVEA_DEVICE_ONLY)
  set(folders base device)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(src/${folder})
endforeach()

if(FOVEA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
