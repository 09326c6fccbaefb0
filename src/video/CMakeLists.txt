file(GLOB sources CONFIGURE_DEPENDS *.cpp)
fovea_library(fovea_video SOURCES ${sources} PUBLIC fovea_image)

if(NOT FOVEA_FFMPEG OR NOT FFMPEG_FOUND)
  message(STATUS "Building without video, which needs FFmpeg 5.1 or later (libavformat-dev and libswscale-dev)")
  return()
endif()

# It links nothing of fovea's, and nothing of fovea's links FFmpeg: see NOTICE.
file(GLOB sources CONFIGURE_DEPENDS ffmpeg/*.cpp)
fovea_child_program(fovea_video_decoder fovea-video ${sources})
target_link_libraries(fovea_video_decoder PRIVATE fmt::fmt PkgConfig::FFMPEG Threads::Threads)
add_dependencies(fovea_video fovea_video_decoder)
