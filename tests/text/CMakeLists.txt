add_library(template_case STATIC template_case.cpp)
target_link_libraries(template_case PUBLIC fovea_constraints nlohmann_json::nlohmann_json)

fovea_test(text_test
  SOURCES
    adapt_test.cpp builtin_templates_test.cpp chat_template_test.cpp gguf_vocabulary_test.cpp parity_test.cpp
    tekken_test.cpp text_stream_test.cpp tokenizer_test.cpp
  LIBRARIES template_case fovea_models)

fovea_test(reply_test
  SOURCES call_notations_test.cpp call_syntax_test.cpp splitter_test.cpp
  LIBRARIES fovea_models)

add_executable(fovea_render render.cpp)
target_link_libraries(fovea_render PRIVATE template_case)
set_target_properties(fovea_render PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

fovea_test(grammar_test SOURCES grammar_gbnf_test.cpp grammar_test.cpp LIBRARIES fovea_constraints)

fovea_test(schema_test ONE_PROCESS SOURCES schema_scalars_test.cpp schema_test.cpp LIBRARIES fovea_constraints)
