fovea_library(fovea_base
  SOURCES blocks.cpp gate.cpp hash.cpp machine.cpp mapped_file.cpp tensor_view.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)

# Unpacking weights is on the load path, and GCC vectorises it only at -O3.
set_source_files_properties(blocks.cpp PROPERTIES COMPILE_OPTIONS -O3)
