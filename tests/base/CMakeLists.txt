fovea_test(base_test SOURCES base_test.cpp block_encoding_test.cpp json_test.cpp LIBRARIES fovea_quant)
