cmake_minimum_required(VERSION 3.22)
project(fovea VERSION 0.1.0 DESCRIPTION "Runs vision-language models on your own machine" LANGUAGES CXX)
# The C++ API's structs grow between minor versions, so programs are linked to one of those.
set(fovea_abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

option(FOVEA_PROGRAM "Build the program, and not only the library" ${PROJECT_IS_TOP_LEVEL})
option(FOVEA_TESTS "Build the tests and kernel benchmarks, which need the program" OFF)
option(FOVEA_PYTHON "Build the Python package, as pip and the tests do. It needs the program" OFF)
option(FOVEA_GGML "Run on GPUs, through an installed ggml" OFF)
option(FOVEA_FFMPEG "Build the video decoder if FFmpeg is found. The tests need it" ON)
option(FOVEA_DEVICE_ONLY "Build only src/base, src/quant, src/device and device_test, which need few libraries" OFF)
option(FOVEA_FUZZ "Build the libFuzzer programs, which need Clang" OFF)
option(FOVEA_WERROR "Treat warnings as errors" OFF)
set(FOVEA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(FOVEA_TESTS AND NOT FOVEA_DEVICE_ONLY)
  enable_language(C)  # for one example
endif()

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

# From the bottom up: a folder may include only those before it.
set(folders base quant tokenizer chat constraints image video net checkpoint hub device nn models engine api pdf documents)
if(FOVEA_DEVICE_ONLY)
  set(folders base quant device)
elseif(FOVEA_PROGRAM)
  include(cmake/WebPage.cmake)
  list(APPEND folders server cli)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(src/${folder})
endforeach()

get_property(child_programs GLOBAL PROPERTY fovea_child_programs)
include(cmake/Licences.cmake)
# Python cannot load a module that needs a sanitizer's runtime.
if(FOVEA_PYTHON OR (FOVEA_TESTS AND NOT FOVEA_DEVICE_ONLY AND NOT FOVEA_SANITIZE))
  add_subdirectory(python)
endif()

if(NOT FOVEA_DEVICE_ONLY AND NOT SKBUILD)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL AND FOVEA_PROGRAM)
    include(cmake/Package.cmake)
  endif()
endif()

if(FOVEA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
