fovea_library(fovea_base
  SOURCES error.cpp gate.cpp hash.cpp machine.cpp mapped_file.cpp task_log.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
if(NOT FOVEA_DEVICE_ONLY)
  target_sources(fovea_base PRIVATE files.cpp json.cpp output_file.cpp utf8.cpp)
  target_link_libraries(fovea_base PRIVATE nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
endif()
