file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_server
  SOURCES ${sources}
  PUBLIC fovea
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
