fovea_library(fovea_base
  SOURCES error.cpp gate.cpp hash.cpp machine.cpp mapped_file.cpp task_log.cpp thread_pool.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
if(NOT FOVEA_DEVICE_ONLY)
  target_sources(fovea_base PRIVATE child_process.cpp files.cpp json.cpp named_file.cpp output_file.cpp utf8.cpp)
  target_link_libraries(fovea_base PRIVATE nlohmann_json::nlohmann_json PkgConfig::UTF8PROC ${CMAKE_DL_LIBS})

  # The library looks for its child programs relative to its own place.
  file(RELATIVE_PATH programs_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
  target_compile_definitions(fovea_base PRIVATE FOVEA_PROGRAMS_FROM_LIBRARY="${programs_from_library}")
endif()
