#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace fovea::server {

/// The bytes of a regular file that lies under `folder` once links are followed. `name` is relative to the
/// folder, or absolute. The Error that it throws does not tell whether something outside exists.
std::string read_file_under(const std::filesystem::path& folder, const std::string& name,
                            std::size_t max_bytes);

}  // namespace fovea::server
