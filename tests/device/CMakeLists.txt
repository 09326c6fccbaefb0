fovea_test(device_test
  SOURCES attention_test.cpp blocks_test.cpp experts_test.cpp fast_test.cpp gated_delta_test.cpp
          kernels_test.cpp levels.cpp linear_test.cpp reference.cpp row_ops_test.cpp
          vnni_emulator.cpp
  LIBRARIES fovea_device)
# These hold the heavy loops.
set_source_files_properties(reference.cpp vnni_emulator.cpp PROPERTIES COMPILE_OPTIONS "-O1;-Wno-psabi")
# Its wide vectors never cross a library boundary. Their arithmetic would take minutes to inline in unrolled loops.
set_source_files_properties(levels.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-inline;-Wno-psabi")

find_package(benchmark REQUIRED)
add_executable(kernel_benchmark benchmark.cpp)
target_link_libraries(kernel_benchmark PRIVATE fovea_device benchmark::benchmark)
