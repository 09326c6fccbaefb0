fovea_library(fovea_chat
  PUBLIC fovea_tokenizer
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
