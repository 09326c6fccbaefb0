fovea_library(fovea_tokenizer
  PUBLIC fovea_base
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PCRE2 PkgConfig::UTF8PROC)
