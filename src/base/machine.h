#pragma once

#include <cstdint>
#include <filesystem>

namespace fovea {

// `root` is where /proc and /sys are looked for.

/// The physical cores that this process may run on, less if its container's CPU quota says so.
int usable_cores(const std::filesystem::path& root = "/");

/// The machine's memory in bytes, less if this process's container has a limit.
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

}  // namespace fovea
