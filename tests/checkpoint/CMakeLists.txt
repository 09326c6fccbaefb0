fovea_test(checkpoint_test
  SOURCES config_test.cpp http_address_test.cpp http_test.cpp model_folder_test.cpp safetensors_test.cpp
  LIBRARIES fovea_checkpoint)
