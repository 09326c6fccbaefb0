file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
fovea_test(documents_test
  SOURCES ${sources}
  LIBRARIES fovea fovea_documents fmt::fmt nlohmann_json::nlohmann_json)
