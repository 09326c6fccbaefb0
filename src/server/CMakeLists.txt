file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_server
  SOURCES ${sources}
  PUBLIC fovea
  PRIVATE
    Boost::headers fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PROMETHEUS spdlog::spdlog
    Threads::Threads)
