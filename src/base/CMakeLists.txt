fovea_library(fovea_base
  SOURCES hash.cpp mapped_file.cpp tensor_view.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
