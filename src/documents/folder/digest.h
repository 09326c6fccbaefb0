#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>

#include "fovea/types/pixels.h"

// Every digest is a SHA-256 in lower-case hexadecimal.

namespace fovea::documents {

std::string digest_of(std::string_view bytes);
std::string digest_of(const RgbImage& image);
std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop = {});

}  // namespace fovea::documents
