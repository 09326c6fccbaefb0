#include "image/encode.h"

#include "image/embeddable.h"
#include "image/layout.h"
#include "image/png_chunks.h"
#include "image/vips_runtime.h"

namespace fovea {

namespace {

template <typename Save>
std::string encode_with(const RgbImage& image, const char* format, const Save& save,
                        int channels = kChannels) {
  require_whole(image);
  begin_vips_call();
  const VipsPointer<VipsImage> source(vips_image_new_from_memory(image.pixels.data(), image.pixels.size(),
                                                                 image.size.width, image.size.height,
                                                                 channels, VIPS_FORMAT_UCHAR));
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

EmbeddableImage embeddable_pixels(RgbImage image) {
  std::vector<std::uint8_t>& pixels = image.pixels;
  bool is_grey = true, is_bilevel = true;
  for (std::size_t i = 0; is_grey && i < pixels.size(); i += kChannels) {
    is_grey = pixels[i] == pixels[i + 1] && pixels[i] == pixels[i + 2];
    is_bilevel &= is_grey && (pixels[i] == 0 || pixels[i] == 255);
  }
  for (std::size_t i = 0; is_grey && i < pixels.size() / kChannels; ++i) pixels[i] = pixels[i * kChannels];

  const auto save = [&](VipsImage* source, void** data, std::size_t* bytes) {
    return vips_pngsave_buffer(source, data, bytes, "bitdepth", is_bilevel ? 1 : 8, "filter",
                               VIPS_FOREIGN_PNG_FILTER_UP, nullptr);
  };
  EmbeddableImage result{.size = image.size};
  const std::string png = encode_with(image, "PNG", save, is_grey ? 1 : kChannels);
  for_each_png_chunk(png, [&](const PngChunk& chunk) {
    if (chunk.type == "IDAT") result.bytes += chunk.data;
    if (chunk.type != "IHDR") return;
    result.bits = static_cast<std::uint8_t>(chunk.data[8]);
    result.colours = chunk.data[9] == 0 ? 1 : kChannels;
  });
  return result;
}

}  // namespace fovea
