fovea_library(fovea_net
  PUBLIC fovea_base
  PRIVATE CURL::libcurl)
set_source_files_properties(http_client.cpp PROPERTIES COMPILE_DEFINITIONS FOVEA_VERSION="${PROJECT_VERSION}")
