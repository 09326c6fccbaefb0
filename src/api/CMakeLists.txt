fovea_library(fovea_api
  SOURCES batch.cpp convert.cpp io.cpp model.cpp preprocessor.cpp system.cpp text.cpp
  PRIVATE fovea_engine)
set_source_files_properties(system.cpp PROPERTIES COMPILE_DEFINITIONS FOVEA_VERSION="${PROJECT_VERSION}")
