fovea_library(fovea_server
  PUBLIC fovea_api fovea_base
  PRIVATE
    fovea_documents Boost::headers OpenSSL::Crypto PkgConfig::GLIB PkgConfig::PROMETHEUS
    PkgConfig::UTF8PROC spdlog::spdlog)

# The optimiser would take longer over Asio's templates than it could ever save between system calls.
set_source_files_properties(http/connection.cpp http/http_server.cpp log.cpp PROPERTIES COMPILE_OPTIONS -O0)

fovea_embed_text(fovea_server openapi.json)
fovea_embed_web_page(fovea_server)
