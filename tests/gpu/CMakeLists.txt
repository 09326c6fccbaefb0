# A back end takes seconds to start, so all tests run in one process.
fovea_test(gpu_test ONE_PROCESS
  SOURCES experts_test.cpp failures_test.cpp gated_delta_test.cpp many_clients_test.cpp models_test.cpp nodes_test.cpp
          ops_test.cpp rope_test.cpp split_test.cpp spy.cpp step_test.cpp tower_test.cpp traffic_test.cpp
          adapters_test.cpp clips_test.cpp ../device/reference.cpp
  LIBRARIES fovea_api fovea_device fovea_gpu ${CMAKE_DL_LIBS})

add_executable(step_benchmark step_benchmark.cpp)
target_link_libraries(step_benchmark PRIVATE fovea_api fovea_base fovea_gpu)
