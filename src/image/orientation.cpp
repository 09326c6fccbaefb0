#include "image/decoder.h"

#include <libexif/exif-data.h>

#include <string>

#include "base/owned.h"

namespace fovea {
namespace {

std::optional<int> xmp_orientation(std::string_view xmp) {
  for (const std::string_view name : {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const std::size_t at = xmp.find(name);
    if (at != std::string_view::npos && at + name.size() < xmp.size()) return xmp[at + name.size()] - '0';
  }
  return std::nullopt;
}

}  // namespace

Orientation stated_orientation(std::optional<int> tag, std::string_view xmp) {
  const int number = tag ? *tag : xmp_orientation(xmp).value_or(1);
  return number >= 1 && number <= 8 ? static_cast<Orientation>(number) : Orientation::upright;
}

std::optional<int> exif_orientation(std::string_view exif) {
  if (exif.empty()) return std::nullopt;
  // libexif wants the block as a JPEG holds it.
  const std::string label("Exif\0\0", 6);
  const std::string block = (exif.starts_with(label) ? "" : label) + std::string(exif);
  const Owned<ExifData, exif_data_unref> data(exif_data_new());
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  return entry->size == 4 && entry->components == 1 ? static_cast<int>(exif_get_long(entry->data, order))
                                                    : exif_get_short(entry->data, order);
}

}  // namespace fovea
