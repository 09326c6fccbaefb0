fovea_library(fovea_server
  PUBLIC fovea_api fovea_base
  PRIVATE
    fovea_documents Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PROMETHEUS spdlog::spdlog)

# The optimiser would take longer over Asio's templates than it could ever save between system calls.
set_source_files_properties(http/connection.cpp http/http_server.cpp log.cpp PROPERTIES COMPILE_OPTIONS -O0)

fovea_embed_text(fovea_server openapi.json)
fovea_embed_web_page(fovea_server)
