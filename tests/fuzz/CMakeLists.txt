file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(libfuzzer|[a-z_]*_test)\\.cpp$")
list(APPEND sources ${PROJECT_SOURCE_DIR}/src/cli/typed_paths.cpp)
set(libraries fovea_api fovea_documents fovea_models fovea_server PkgConfig::GLIB PkgConfig::UTF8PROC)

if(NOT FOVEA_FUZZ)
  fovea_test(fuzz_test SOURCES huge_inputs_test.cpp replay_test.cpp ${sources} LIBRARIES ${libraries})
  return()
endif()

add_executable(fuzzer libfuzzer.cpp ${sources})
add_dependencies(fuzzer tiny_models)
fovea_link_child_programs(${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzzer PRIVATE FOVEA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data"
                                          FOVEA_TINY_MODELS="${tiny_models_folder}")
target_link_libraries(fuzzer PRIVATE ${libraries} GTest::gmock)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
# The mutator's JSON would otherwise take longer than the code under test.
set_source_files_properties(mutator.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

# Only the parsers steer the fuzzer. The engine and the kernels would slow it and lead it astray.
foreach(library base tokenizer chat constraints image video checkpoint models documents server)
  target_compile_options(fovea_${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/cli/typed_paths.cpp
                            PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
