file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_documents
  SOURCES ${sources}
  PUBLIC fovea
  PRIVATE
    fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::LEPTONICA PkgConfig::MD4C PkgConfig::UTF8PROC
    Threads::Threads)
