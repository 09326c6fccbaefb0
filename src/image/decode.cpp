#include "image/decode.h"

#include "base/error.h"
#include "image/bmp.h"
#include "image/format.h"
#include "image/precheck.h"
#include "image/vips_decode.h"

namespace fovea {
namespace {

ImageInfo probe(std::string_view bytes, ImageFormat format) {
  if (format == ImageFormat::bmp) return {std::string(format_name(format)), probe_bmp(bytes)};
  return probe_with_vips(bytes, format);
}

/// Calls read(format), and puts the file's name before any error.
template <typename Read>
auto read_named(std::string_view bytes, std::string_view name, const Read& read) {
  try {
    const ImageFormat format = recognise_format(bytes);
    precheck(bytes, format);
    return read(format);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

}  // namespace

ImageInfo probe_image(std::string_view bytes, std::string_view name) {
  return read_named(bytes, name, [&](ImageFormat format) { return probe(bytes, format); });
}

RgbImage decode_image(std::string_view bytes, std::string_view name, int page, const std::stop_token& stop) {
  return read_named(bytes, name, [&](ImageFormat format) {
    if (format != ImageFormat::bmp) return decode_with_vips(bytes, format, page, stop);
    require_page(page, 1);
    return decode_bmp(bytes);
  });
}

}  // namespace fovea
