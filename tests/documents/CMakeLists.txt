file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
fovea_test(documents_test
  SOURCES ${sources}
  LIBRARIES fovea_api fovea_documents fmt::fmt nlohmann_json::nlohmann_json PkgConfig::GUMBO PkgConfig::LEPTONICA PkgConfig::MD4C)
