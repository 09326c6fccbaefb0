fovea_library(fovea_chat
  PUBLIC fovea_tokenizer
  PRIVATE PkgConfig::UTF8PROC)
