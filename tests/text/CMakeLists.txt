fovea_test(text_test
  SOURCES adapt_test.cpp builtin_templates_test.cpp chat_template_test.cpp parity_test.cpp text_stream_test.cpp tokenizer_test.cpp
  LIBRARIES fovea_text nlohmann_json::nlohmann_json)
