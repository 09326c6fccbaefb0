# Globbed, so that a family is one folder and one line in registry.cpp.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_models
  SOURCES ${sources}
  PUBLIC fovea_image fovea_nn fovea_text)
