#include "image/format.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/error.h"
#include "image/byte_reader.h"

namespace fovea {
namespace {

using namespace std::string_view_literals;

struct FormatNames {
  std::string_view key;
  std::string_view title;
};

// In the order of ImageFormat.
constexpr std::array<FormatNames, 8> kNames = {{{"jpeg", "JPEG"},
                                                {"png", "PNG"},
                                                {"webp", "WebP"},
                                                {"gif", "GIF"},
                                                {"tiff", "TIFF"},
                                                {"bmp", "BMP"},
                                                {"heic", "HEIC"},
                                                {"avif", "AVIF"}}};
constexpr std::string_view kSupported = "JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC or AVIF";

bool has_at(std::string_view bytes, std::size_t offset, std::string_view text) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
}

/// HEIC, AVIF and MP4 video share a container, whose first box lists brands.
std::optional<ImageFormat> heif_format(std::string_view bytes) {
  if (!has_at(bytes, 4, "ftyp")) return std::nullopt;
  const std::string_view box = bytes.substr(0, ByteReader(bytes, std::endian::big).at(0, 4));
  std::optional<ImageFormat> format;
  for (std::size_t offset = 8; offset + 4 <= box.size(); offset += 4) {
    const std::string_view brand = box.substr(offset, 4);
    if (brand == "avif" || brand == "avis") return ImageFormat::avif;
    if (brand.starts_with("hei") || brand.starts_with("hev") || brand == "mif1") format = ImageFormat::heic;
  }
  return format;
}

bool is_tiff(std::string_view bytes) {
  return bytes.starts_with("II*\0"sv) || bytes.starts_with("MM\0*"sv) || bytes.starts_with("II+\0"sv) ||
         bytes.starts_with("MM\0+"sv);
}

/// Text can start with "BM" too, but has no zeros where the header's length is stored.
bool is_bmp(std::string_view bytes) {
  return bytes.starts_with("BM") && has_at(bytes, 15, "\0\0\0"sv);
}

bool is_svg(std::string_view head) {
  const std::size_t start = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return has_at(head, start, "<") && head.find("<svg") != std::string_view::npos &&
         head.find("<html") == std::string_view::npos;
}

std::optional<ImageFormat> supported_format(std::string_view head) {
  if (head.starts_with("\xFF\xD8\xFF")) return ImageFormat::jpeg;
  if (head.starts_with("\x89PNG")) return ImageFormat::png;
  if (head.starts_with("RIFF") && has_at(head, 8, "WEBP")) return ImageFormat::webp;
  if (head.starts_with("GIF87a") || head.starts_with("GIF89a")) return ImageFormat::gif;
  if (is_tiff(head)) return ImageFormat::tiff;
  if (is_bmp(head)) return ImageFormat::bmp;
  return heif_format(head);
}

/// libvips marks its loaders for these as unfit for untrusted files. Each comes in a container or bare.
std::optional<std::string_view> refused_format(std::string_view head) {
  if (head.starts_with("\0\0\0\x0CjP  "sv) || head.starts_with("\xFF\x4F\xFF\x51")) return "JPEG 2000";
  if (head.starts_with("\0\0\0\x0CJXL "sv) || head.starts_with("\xFF\x0A")) return "JPEG XL";
  return std::nullopt;
}

}  // namespace

bool starts_like_picture(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kSignatureBytes);
  return supported_format(head) || refused_format(head);
}

bool starts_like_audio(std::string_view bytes) {
  constexpr std::array kStarts{"fLaC"sv, "OggS"sv, "ID3"sv, "\xFF\xFB"sv, "\xFF\xF3"sv, "\xFF\xF1"sv};
  return has_at(bytes, 8, "WAVE") || has_at(bytes, 4, "ftypM4A") ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return bytes.starts_with(start); });
}

ImageFormat recognise_format(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  const std::string_view head = bytes.substr(0, kSignatureBytes);
  if (const auto format = supported_format(head)) return *format;
  if (const auto title = refused_format(head)) {
    fail("this is a {} image, which is not supported; convert it to {}", *title, kSupported);
  }
  if (head.find("%PDF-") != std::string_view::npos) {
    fail("this is a PDF, not an image; convert its pages to {}", kSupported);
  }
  if (starts_like_audio(head)) fail("this is audio, not an image; audio input is not supported");
  if (is_svg(head)) fail("this is an SVG drawing, which is not supported; convert it to {}", kSupported);
  fail("not an image in a supported format ({})", kSupported);
}

std::string_view format_name(ImageFormat format) {
  return kNames[static_cast<std::size_t>(format)].key;
}

void require_decodable_size(long long width, long long height) {
  if (std::max(width, height) > kMaxImageSide) {
    fail(
        "the image is too large: {}x{} has a side of more than {} pixels (the limit in area is {} "
        "megapixels)",
        width, height, kMaxImageSide, kMaxImagePixels / 1'000'000);
  }
  if (width * height > kMaxImagePixels) {
    fail("the image is too large: {}x{} is more than {} megapixels", width, height,
         kMaxImagePixels / 1'000'000);
  }
}

std::string printable_detail(std::string_view message) {
  constexpr std::size_t kLongest = 120;
  std::string detail(message.substr(0, std::min(kLongest, message.find('\n'))));
  std::erase_if(detail, [](char c) { return c < ' ' || c > '~'; });
  return detail;
}

void fail_damaged(ImageFormat format, std::string_view detail) {
  const std::string_view title = kNames[static_cast<std::size_t>(format)].title;
  if (detail.empty()) fail("the {} file is cut off or corrupt", title);
  fail("the {} file is cut off or corrupt ({})", title, printable_detail(detail));
}

}  // namespace fovea
