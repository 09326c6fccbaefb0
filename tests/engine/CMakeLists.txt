fovea_test(engine_test
  SOURCES
    batch_test.cpp context_shift_test.cpp families_test.cpp generation_test.cpp pages_test.cpp parts_test.cpp
    prompt_test.cpp serving_test.cpp
  LIBRARIES fovea fovea_engine)
