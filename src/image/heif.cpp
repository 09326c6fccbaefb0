#include <libheif/heif.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/owned.h"
#include "image/decoder.h"

namespace fovea {
namespace {

using HeifContext = Owned<heif_context, heif_context_free>;
using HeifHandle = Owned<heif_image_handle, heif_image_handle_release>;

/// The container's nclx box, or else what the compressed stream says.
std::optional<Cicp> heif_cicp(const heif_image_handle* handle, const heif_image* image) {
  heif_color_profile_nclx* found = nullptr;
  if (heif_image_handle_get_nclx_color_profile(handle, &found).code != heif_error_Ok &&
      heif_image_get_nclx_color_profile(image, &found).code != heif_error_Ok) {
    return std::nullopt;
  }
  const Owned<heif_color_profile_nclx, heif_nclx_color_profile_free> nclx(found);
  return Cicp{nclx->color_primaries, nclx->transfer_characteristics};
}

class HeifDecoder final : public ImageDecoder {
 public:
  HeifDecoder(std::string_view bytes, ImageFormat format) : bytes_(bytes), format_(format) {
    const HeifContext context = parse();
    heif_item_id primary = 0;
    check(heif_context_get_primary_image_ID(context.get(), &primary));
    ids_.resize(heif_context_get_number_of_top_level_images(context.get()));
    heif_context_get_list_of_top_level_image_IDs(context.get(), ids_.data(), static_cast<int>(ids_.size()));
    // The main image need not be stored first.
    std::erase(ids_, primary);
    ids_.insert(ids_.begin(), primary);
  }

  int pages() const override { return static_cast<int>(ids_.size()); }

  /// libheif applies the container's rotation, which an EXIF tag only repeats.
  PageHeader header(int page) const override { return {size_of(open(parse(), page))}; }

  void read(int page, Flattener& out) const override {
    const HeifContext context = parse();
    const HeifHandle handle = open(context, page);
    const Size size = size_of(handle);
    SampleLayout layout{.sixteen_bit = heif_image_handle_get_luma_bits_per_pixel(handle.get()) > 8};
    if (heif_image_handle_has_alpha_channel(handle.get()) != 0) {
      layout.alpha = heif_image_handle_is_premultiplied_alpha(handle.get()) != 0 ? Alpha::premultiplied
                                                                                 : Alpha::straight;
    }

    throw_if_stopped(out.stop());
    heif_image* decoded = nullptr;
    check(heif_decode_image(handle.get(), &decoded, heif_colorspace_RGB, chroma_of(layout), nullptr));
    const Owned<heif_image, heif_image_release> image(decoded);
    int stride = 0;
    const std::uint8_t* row = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
    layout.bits = heif_image_get_bits_per_pixel_range(decoded, heif_channel_interleaved);
    if (row == nullptr || heif_image_get_width(decoded, heif_channel_interleaved) != size.width ||
        heif_image_get_height(decoded, heif_channel_interleaved) != size.height ||
        (layout.sixteen_bit && (layout.bits < 8 || layout.bits > 16))) {
      fail_damaged(format_, "its pixels do not match its header");
    }

    std::string profile(heif_image_handle_get_raw_color_profile_size(handle.get()), '\0');
    if (!profile.empty()) check(heif_image_handle_get_raw_color_profile(handle.get(), profile.data()));
    // Beside a profile, nclx is there for its YCbCr matrix. But no profile describes HDR.
    const std::optional<Cicp> cicp = heif_cicp(handle.get(), decoded);
    out.start(size, layout, {profile, profile.empty() || (cicp && cicp->is_hdr()) ? cicp : std::nullopt});

    std::vector<std::uint16_t> wide(layout.sixteen_bit ? std::size_t{1} * size.width * layout.samples() : 0);
    for (int y = 0; y < size.height; ++y, row += stride) {
      for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = row[2 * i] << 8 | row[2 * i + 1];
      out.add_row(layout.sixteen_bit ? static_cast<const void*>(wide.data()) : row);
    }
  }

 private:
  static constexpr int kLongestHeifSide = 16'384;

  static heif_chroma chroma_of(const SampleLayout& layout) {
    if (layout.alpha == Alpha::none) {
      return layout.sixteen_bit ? heif_chroma_interleaved_RRGGBB_BE : heif_chroma_interleaved_RGB;
    }
    return layout.sixteen_bit ? heif_chroma_interleaved_RRGGBBAA_BE : heif_chroma_interleaved_RGBA;
  }

  void check(const heif_error& error) const {
    if (error.code == heif_error_Ok) return;
    if (error.subcode == heif_suberror_Security_limit_exceeded) {
      fail("the image is too large ({})", printable_detail(error.message));
    }
    if (error.code == heif_error_Memory_allocation_error) throw std::bad_alloc();
    if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Unsupported_filetype) {
      fail("this kind of HEIF file is not supported ({})", printable_detail(error.message));
    }
    fail_damaged(format_, error.message);
  }

  /// A context cannot be shared between threads, so each call has its own.
  HeifContext parse() const {
    [[maybe_unused]] static const heif_error kStarted = heif_init(nullptr);
    HeifContext context(heif_context_alloc());
    heif_context_set_maximum_image_size_limit(context.get(), kLongestHeifSide);
    check(heif_context_read_from_memory_without_copy(context.get(), bytes_.data(), bytes_.size(), nullptr));
    return context;
  }

  HeifHandle open(const HeifContext& context, int page) const {
    heif_image_handle* handle = nullptr;
    check(heif_context_get_image_handle(context.get(), ids_[page], &handle));
    return HeifHandle(handle);
  }

  Size size_of(const HeifHandle& handle) const {
    const Size size{heif_image_handle_get_width(handle.get()), heif_image_handle_get_height(handle.get())};
    if (size.width < 1 || size.height < 1) fail_damaged(format_, "it has no pixels");
    require_decodable_size(size.width, size.height);
    return size;
  }

  std::string_view bytes_;
  ImageFormat format_;
  std::vector<heif_item_id> ids_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_heif(std::string_view bytes, ImageFormat format) {
  return std::make_unique<HeifDecoder>(bytes, format);
}

}  // namespace fovea
