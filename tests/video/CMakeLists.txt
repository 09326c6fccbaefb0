if(NOT TARGET fovea_video_decoder)
  message(FATAL_ERROR "The tests need FFmpeg's headers: libavformat-dev and libswscale-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
fovea_test(video_test
  SOURCES ${sources} ${PROJECT_SOURCE_DIR}/src/video/ffmpeg/sandbox.cpp
  LIBRARIES fovea_video)
