#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/signature.h"
#include "fovea/types/pixels.h"

namespace fovea {

constexpr long long kMaxImagePixels = 250'000'000;  ///< a phone's "200 megapixels" are 16384 x 12288
constexpr int kMaxImageSide = 1'000'000;            ///< resampling tables grow with the side, not the area

enum class ImageFormat : std::uint8_t { jpeg, png, webp, gif, tiff, bmp, heic, avif };

/// Also true of the picture formats that are refused by name.
bool starts_like_picture(std::string_view bytes);

/// WAV, FLAC, Ogg, M4A, and MP3 or AAC with or without a tag.
bool starts_like_audio(std::string_view bytes);

/// From the first bytes. Fails on anything else, saying what it is if that is plain.
ImageFormat recognise_format(std::string_view bytes);

/// As in ImageInfo::format.
std::string_view format_name(ImageFormat format);

/// Fails if a header's size is beyond the limits above.
void require_decodable_size(long long width, long long height);

/// A codec's message may quote the file, so only a short line of plain text is kept.
std::string printable_detail(std::string_view message);

[[noreturn]] void fail_damaged(ImageFormat format, std::string_view detail);

}  // namespace fovea
