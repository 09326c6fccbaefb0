#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>

namespace fovea::server {

/// The bytes of a regular file that lies under `folder` once links are followed. `name` is relative to the
/// folder, or absolute. The Error that it throws does not tell whether something outside exists.
/// `on_size` is called before the bytes take any memory.
std::string read_file_under(const std::filesystem::path& folder, const std::string& name,
                            std::size_t max_bytes, const std::function<void(std::size_t)>& on_size);

}  // namespace fovea::server
