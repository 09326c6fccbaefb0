fovea_test(base_test SOURCES base_test.cpp LIBRARIES fovea_base)
