#pragma once

#include <optional>
#include <string_view>

// A container is known by its first bytes, and named as FFmpeg names its demuxer, or mp4 for all of that
// family. FFmpeg never chooses a demuxer, so those that follow references never see a file.

namespace fovea::video {

/// Nothing for a picture, even an animated one.
std::optional<std::string_view> container_of(std::string_view start);

/// Also takes a GIF. Fails on anything else, saying what it is if that is plain.
std::string_view recognise_container(std::string_view start);

}  // namespace fovea::video
