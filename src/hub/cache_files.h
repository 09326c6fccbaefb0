#pragma once

// Writing and locking files in the cache. Folders are created as needed, and errors say how to move the
// cache.

#include <functional>
#include <stop_token>

#include "base/output_file.h"

namespace fovea {

inline constexpr std::string_view kCacheAdvice = "set HF_HOME to keep models elsewhere";

/// Without a `destination`, the file stays at `path`.
OutputFile open_cache_file(const std::filesystem::path& path, const std::filesystem::path& destination = {});

/// Takes an flock, which excludes other threads, other processes and huggingface_hub until the result is
/// destroyed. It calls `while_waiting` several times a second.
[[nodiscard]] OutputFile lock_cache_file(const std::filesystem::path& path, const std::stop_token& stop,
                                         const std::function<void()>& while_waiting = {});

}  // namespace fovea
