fovea_library(fovea_constraints
  PUBLIC fovea_chat
  PRIVATE PkgConfig::UTF8PROC)
