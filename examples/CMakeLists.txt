# A project of its own, which uses an installed fovea or, with -DFOVEA_GIT_URL=..., builds one.
cmake_minimum_required(VERSION 3.22)
project(fovea_examples LANGUAGES C CXX)

if(FOVEA_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(fovea GIT_REPOSITORY ${FOVEA_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(fovea)
elseif(NOT TARGET fovea::fovea)
  find_package(fovea 0.1 REQUIRED)
endif()

add_executable(ask ask.cpp)
add_executable(batch batch.cpp)
add_executable(read_document read_document.cpp)
add_executable(ask_c ask.c)
foreach(example ask batch read_document ask_c)
  target_link_libraries(${example} PRIVATE fovea::fovea)
endforeach()
