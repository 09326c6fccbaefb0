fovea_test(checkpoint_test
  SOURCES config_test.cpp http_address_test.cpp http_test.cpp model_folder_test.cpp safetensors_test.cpp
    gguf_test.cpp
  LIBRARIES fovea_hub)

fovea_test(fp8_test SOURCES fp8_test.cpp LIBRARIES fovea_checkpoint)
fovea_test(changing_files_test SOURCES changing_files_test.cpp LIBRARIES fovea_api fovea_base)

add_executable(fovea_gguf_sampler gguf_sampler.cpp)
target_link_libraries(fovea_gguf_sampler PRIVATE fovea_checkpoint)
set_target_properties(fovea_gguf_sampler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
