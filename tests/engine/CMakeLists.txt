fovea_test(engine_test
  SOURCES batch_test.cpp families_test.cpp generation_test.cpp parts_test.cpp prompt_test.cpp
  LIBRARIES fovea fovea_engine)
