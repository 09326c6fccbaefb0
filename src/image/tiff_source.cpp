#include "image/tiff_source.h"

#include <algorithm>
#include <cstdio>
#include <span>

namespace fovea {
namespace {

/// Reads the file with two offsets changed: the header leads to the page, and the page leads nowhere.
class OnePageFile {
 public:
  OnePageFile(std::string_view bytes, TiffPage page)
      : bytes_(bytes), page_(page), offset_bytes_(tiff_offset_bytes(bytes)) {}

  static gint64 read(VipsSourceCustom* /*source*/, char* buffer, gint64 wanted, OnePageFile* file) {
    const std::string_view part = file->bytes_.substr(file->position_, wanted);
    const std::span<char> out(buffer, part.copy(buffer, part.size()));
    file->replace_offset(out, file->offset_bytes_, file->page_.directory);
    file->replace_offset(out, file->page_.link, 0);
    file->position_ += std::ssize(out);
    return std::ssize(out);
  }

  static gint64 seek(VipsSourceCustom* /*source*/, gint64 offset, int whence, OnePageFile* file) {
    const gint64 size = std::ssize(file->bytes_);
    const gint64 from = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? file->position_ : size);
    if (offset < -from || offset > size - from) return -1;
    return file->position_ = from + offset;
  }

 private:
  /// `out` holds the bytes from the position on.
  void replace_offset(std::span<char> out, std::uint64_t stored_at, std::uint64_t value) const {
    for (int i = 0; i < offset_bytes_; ++i) {
      const std::uint64_t at = stored_at + (bytes_.starts_with("II") ? i : offset_bytes_ - 1 - i) - position_;
      if (at < out.size()) out[at] = static_cast<char>(value >> 8 * i);
    }
  }

  std::string_view bytes_;
  TiffPage page_;
  int offset_bytes_;
  gint64 position_ = 0;
};

}  // namespace

VipsPointer<VipsSource> tiff_page_source(std::string_view bytes, TiffPage page) {
  VipsPointer<VipsSource> source(VIPS_SOURCE(vips_source_custom_new()));
  if (!source) return nullptr;
  auto* file = new OnePageFile(bytes, page);
  g_object_set_data_full(G_OBJECT(source.get()), "fovea-file", file,
                         [](void* owned) { delete static_cast<OnePageFile*>(owned); });
  g_signal_connect(source.get(), "read", G_CALLBACK(OnePageFile::read), file);
  g_signal_connect(source.get(), "seek", G_CALLBACK(OnePageFile::seek), file);
  return source;
}

}  // namespace fovea
