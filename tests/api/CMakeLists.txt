fovea_test(c_api_test SOURCES c_api_test.cpp LIBRARIES fovea::fovea)
