fovea_test(server_test
  SOURCES streaming_test.cpp
  LIBRARIES fovea_server)
