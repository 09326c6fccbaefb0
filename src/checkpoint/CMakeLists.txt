fovea_library(fovea_checkpoint
  SOURCES
    config.cpp files.cpp model_folder.cpp safetensors.cpp safetensors_file.cpp weight_files.cpp
    hub/cache.cpp hub/environment.cpp hub/file_lock.cpp hub/name.cpp hub/needed_files.cpp hub/output_file.cpp
    hub/pull.cpp
  PUBLIC fovea_base nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl)
