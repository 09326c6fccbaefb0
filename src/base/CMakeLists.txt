fovea_library(fovea_base
  SOURCES gate.cpp hash.cpp machine.cpp mapped_file.cpp tensor_view.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)

# Widening 16-bit weights is on the load path, and GCC vectorises it only at -O3.
set_source_files_properties(tensor_view.cpp PROPERTIES COMPILE_OPTIONS -O3)
