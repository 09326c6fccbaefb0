file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_documents
  SOURCES ${sources}
  PUBLIC fovea_api fovea_base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::LEPTONICA PkgConfig::MD4C PkgConfig::UTF8PROC)
