find_package(GTest REQUIRED)
include(GoogleTest)

# The tiny checkpoints need numpy, which `make test` installs into .venv.
if(NOT Python3_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(tiny_models_folder ${PROJECT_BINARY_DIR}/tiny-models)
file(GLOB tiny_families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/tiny/*.py)
add_custom_command(
  OUTPUT ${tiny_models_folder}.txt
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${tiny_models_folder}
  COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/tiny_checkpoint.py all ${tiny_models_folder}
          --lists ${tiny_models_folder}.txt
  DEPENDS ${PROJECT_SOURCE_DIR}/tools/tiny_checkpoint.py ${tiny_families}
  COMMENT "Writing the tiny checkpoints"
  VERBATIM)
add_custom_target(tiny_models ALL DEPENDS ${tiny_models_folder}.txt)

# fovea_test(NAME [ONE_PROCESS] SOURCES ... LIBRARIES ...): one GoogleTest program.
function(fovea_test name)
  cmake_parse_arguments(ARG "ONE_PROCESS" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name} PRIVATE FOVEA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data"
                                             FOVEA_TINY_MODELS="${tiny_models_folder}")
  # Test bodies gain nothing from optimisation and compile three times sooner without it.
  target_compile_options(${name} PRIVATE -O0)
  # GoogleTest's headers take longer than most tests do.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  fovea_link_child_programs(${CMAKE_CURRENT_BINARY_DIR})
  if("fovea_api" IN_LIST ARG_LIBRARIES OR "fovea::fovea" IN_LIST ARG_LIBRARIES)
    add_dependencies(${name} tiny_models)
    # Linking again makes ctest discover the tests of a new kind.
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${tiny_models_folder}.txt)
  endif()
  if(ARG_ONE_PROCESS)
    add_test(NAME ${name} COMMAND ${name})
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  endif()
endfunction()

if(FOVEA_DEVICE_ONLY)
  add_subdirectory(device)
  return()
endif()
foreach(folder base text image video checkpoint device engine api documents server faults parity fuzz)
  add_subdirectory(${folder})
endforeach()
# For the linter. tests/package builds them as their users would.
add_subdirectory(../examples examples EXCLUDE_FROM_ALL)
if(FOVEA_GGML)
  add_subdirectory(gpu)
endif()
