#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace fovea::video {

/// Returns `count` bytes of the file from `offset` on, or fewer at its end.
using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t count)>;

/// Whether a part of the container claims to go on beyond the file's `size`. FFmpeg plays what there is of
/// such a file. Only the parts' headers are read.
bool is_cut_off(std::string_view container, const ReadAt& read, std::uint64_t size);

}  // namespace fovea::video
