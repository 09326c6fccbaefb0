#include "image/encode.h"

#include "image/layout.h"
#include "image/vips_runtime.h"

namespace fovea {

namespace {

template <typename Save>
std::string encode_with(const RgbImage& image, const char* format, const Save& save) {
  require_whole(image);
  begin_vips_call();
  const VipsPointer<VipsImage> source(vips_image_new_from_memory(image.pixels.data(), image.pixels.size(),
                                                                 image.size.width, image.size.height,
                                                                 kChannels, VIPS_FORMAT_UCHAR));
  void* data = nullptr;
  std::size_t bytes = 0;
  if (!source || save(source.get(), &data, &bytes) != 0) {
    fail("cannot encode an image of {}x{} as {}", image.size.width, image.size.height, format);
  }
  const Owned<void, g_free> owner(data);
  return {static_cast<const char*>(data), bytes};
}

}  // namespace

std::string encode_png(const RgbImage& image) {
  return encode_with(image, "PNG", [](VipsImage* source, void** data, std::size_t* bytes) {
    return vips_pngsave_buffer(source, data, bytes, nullptr);
  });
}

std::string encode_jpeg(const RgbImage& image) {
  constexpr int kQuality = 85;
  return encode_with(image, "JPEG", [](VipsImage* source, void** data, std::size_t* bytes) {
    return vips_jpegsave_buffer(source, data, bytes, "Q", kQuality, nullptr);
  });
}

}  // namespace fovea
