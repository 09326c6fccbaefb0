fovea_test(image_test
  SOURCES canvas_test.cpp decode_test.cpp hostile_test.cpp resample_test.cpp
  LIBRARIES fovea_image)
