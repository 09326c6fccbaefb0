#pragma once

#include <cstdint>
#include <string_view>

#include "fovea/types/pixels.h"

namespace fovea {

enum class ImageFormat : std::uint8_t { jpeg, png, webp, gif, tiff, bmp, heic, avif };

/// How much of a file's start tells its format.
constexpr std::size_t kSignatureBytes = 1024;

/// Also true of the picture formats that are refused by name.
bool starts_like_picture(std::string_view bytes);

/// From the first bytes. Fails on anything else, saying what it is if that is plain.
ImageFormat recognise_format(std::string_view bytes);

/// As in ImageInfo::format.
std::string_view format_name(ImageFormat format);

/// Fails if a header's size is beyond the limits in decode.h.
void require_decodable_size(long long width, long long height);

/// `page` counts from 0.
void require_page(int page, int pages);

[[noreturn]] void fail_damaged(ImageFormat format, std::string_view detail);

}  // namespace fovea
