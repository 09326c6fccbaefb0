fovea_library(fovea_constraints
  PUBLIC fovea_chat
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
