#include "image/encode.h"

#include "image/layout.h"
#include "image/vips_runtime.h"

namespace fovea {

std::string encode_png(const RgbImage& image) {
  require_whole(image);
  std::string png;
  run_with_vips([&] {
    const VipsPointer<VipsImage> source(vips_image_new_from_memory(image.pixels.data(), image.pixels.size(),
                                                                   image.size.width, image.size.height,
                                                                   kChannels, VIPS_FORMAT_UCHAR));
    void* data = nullptr;
    std::size_t bytes = 0;
    if (!source || vips_pngsave_buffer(source.get(), &data, &bytes, nullptr) != 0) {
      fail("cannot encode an image of {}x{} as PNG", image.size.width, image.size.height);
    }
    const std::unique_ptr<void, void (*)(void*)> owner(data, g_free);
    png.assign(static_cast<const char*>(data), bytes);
  });
  return png;
}

}  // namespace fovea
