#pragma once

#include <cstddef>

namespace fovea {

/// A picture, a PDF or a video is recognised by this many of its first bytes.
inline constexpr std::size_t kSignatureBytes = 1024;

}  // namespace fovea
