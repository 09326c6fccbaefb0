fovea_library(fovea_text
  SOURCES
    prompt_text.cpp text_stream.cpp utf8.cpp
    tokenizer.cpp tokenizer_file.cpp tokenizer_json.cpp
    bpe/added_tokens.cpp bpe/byte_alphabet.cpp bpe/decoder.cpp bpe/model.cpp bpe/normalizer.cpp
    bpe/pattern.cpp bpe/pre_tokenizer.cpp bpe/regex_dialect.cpp bpe/vocabulary.cpp
  PUBLIC fovea_base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::PCRE2 PkgConfig::UTF8PROC)
