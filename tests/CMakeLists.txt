find_package(GTest REQUIRED)
include(GoogleTest)

# fovea_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program.
function(fovea_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name} PRIVATE FOVEA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  # Test bodies gain nothing from optimisation and compile three times sooner without it.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

foreach(folder base text image checkpoint device engine)
  add_subdirectory(${folder})
endforeach()
