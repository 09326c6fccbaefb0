# Each target's sources besides NAME.cpp, and its libraries.
set(targets safetensors gguf tokenizer jinja grammar markup media request)
set(safetensors_libraries fovea_checkpoint)
set(gguf_sources gguf_description.cpp)
set(gguf_libraries fovea_models)
set(tokenizer_libraries fovea_constraints)
set(jinja_libraries fovea_constraints)
set(grammar_libraries fovea_constraints)
set(markup_libraries fovea_documents)
set(media_sources offline_exchange.cpp)
set(media_libraries fovea_server)
set(request_sources offline_exchange.cpp)
set(request_libraries fovea_server)

if(NOT FOVEA_FUZZ)
  list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)
  fovea_test(fuzz_test
    SOURCES huge_inputs_test.cpp replay_test.cpp target.cpp mutator.cpp gguf_description.cpp offline_exchange.cpp ${sources}
    LIBRARIES fovea_api fovea_documents fovea_models fovea_server PkgConfig::UTF8PROC)
  return()
endif()

# Only the parsers steer the fuzzer. The engine and the kernels would slow it and lead it astray.
foreach(library checkpoint schema text models documents server)
  target_compile_options(fovea_${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

add_library(fuzz_support STATIC target.cpp mutator.cpp)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_support PRIVATE FOVEA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data"
                                                FOVEA_TINY_MODELS="${tiny_models_folder}")
target_link_libraries(fuzz_support PUBLIC fovea_base nlohmann_json::nlohmann_json GTest::gmock PkgConfig::UTF8PROC)
# The mutator's JSON would otherwise take longer than the code under test.
set_source_files_properties(mutator.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_custom_target(fuzzers)
add_dependencies(fuzzers tiny_models)
foreach(name IN LISTS targets)
  string(SUBSTRING ${name} 0 1 initial)
  string(SUBSTRING ${name} 1 -1 rest)
  string(TOUPPER ${initial} initial)
  add_executable(fuzz_${name} libfuzzer.cpp ${name}.cpp ${${name}_sources})
  target_compile_definitions(fuzz_${name} PRIVATE FOVEA_FUZZ_TARGET=k${initial}${rest})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${${name}_libraries})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
