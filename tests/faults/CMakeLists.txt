# The sanitizers bring their own operator new, and --wrap is for ELF linkers.
if(FOVEA_SANITIZE OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

fovea_test(faults_test
  SOURCES engine_faults_test.cpp failing_heap.cpp
  LIBRARIES fovea_api fovea_engine ${CMAKE_DL_LIBS})
target_link_options(faults_test PRIVATE LINKER:--wrap=mmap)
set_target_properties(faults_test PROPERTIES ENABLE_EXPORTS ON)
