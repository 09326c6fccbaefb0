fovea_library(fovea_checkpoint
  SOURCES
    config.cpp file_store.cpp files.cpp http.cpp http_address.cpp http_client.cpp model_folder.cpp
    safetensors.cpp safetensors_file.cpp weight_files.cpp
    gguf/header_reader.cpp gguf/metadata.cpp gguf/open.cpp gguf/part.cpp gguf/write.cpp
    hub/cache.cpp hub/client.cpp hub/environment.cpp hub/file_lock.cpp hub/login.cpp hub/name.cpp
    hub/needed_files.cpp hub/output_file.cpp hub/partial_blob.cpp hub/pull.cpp hub/retry.cpp
    hub/snapshot_download.cpp gguf_names.cpp model_source.cpp hub/gguf_cache.cpp hub/pull_gguf.cpp
    hub/url_download.cpp
  PUBLIC fovea_base nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl)
set_source_files_properties(http_client.cpp PROPERTIES COMPILE_DEFINITIONS FOVEA_VERSION="${PROJECT_VERSION}")
