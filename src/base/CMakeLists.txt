fovea_library(fovea_base
  SOURCES
    block_encoding.cpp block_fitting.cpp blocks.cpp gate.cpp hash.cpp machine.cpp mapped_file.cpp
    recycling.cpp tensor_view.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
if(NOT FOVEA_DEVICE_ONLY)
  target_sources(fovea_base PRIVATE utf8.cpp)
  target_link_libraries(fovea_base PRIVATE PkgConfig::UTF8PROC)
endif()

# These are on the load path. GCC vectorises them only at -O3, and choices between floats only without traps.
set_source_files_properties(block_encoding.cpp block_fitting.cpp blocks.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
# Its input has been checked, and a clamp is then two instructions.
set_property(SOURCE block_fitting.cpp APPEND PROPERTY COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)
# tests/faults links a version of its own.
set_source_files_properties(recycling.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
