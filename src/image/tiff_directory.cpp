#include "image/tiff_directory.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "image/format.h"

namespace fovea {

TiffDirectory::TiffDirectory(const ReadBytes& read, std::uint64_t size, std::uint64_t offset)
    : read_(read), size_(size) {
  const Owned<TIFFOpenOptions, TIFFOpenOptionsFree> options(TIFFOpenOptionsAlloc());
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  errno = 0;
  // Read only, with no mapping, and only the header for now.
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", "rmh", this, read_bytes, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; }, [](thandle_t self) { return static_cast<TiffDirectory*>(self)->size_; },
      nullptr, nullptr, options.get()));
  // libtiff drops a tag that it cannot read, though it may be the profile or the resolution.
  check(tiff_ && TIFFSetSubDirectory(handle(), offset) != 0 && !is_cut_off_ && !read_failure_);
  error_[0] = '\0';
}

std::string_view TiffDirectory::bytes_tag(std::uint32_t number) const {
  std::uint32_t count = 0;
  const char* data = nullptr;
  return TIFFGetField(handle(), number, &count, &data) != 0 ? std::string_view(data, count) : "";
}

void TiffDirectory::check(bool succeeded) const {
  if (succeeded) return;
  if (read_failure_) std::rethrow_exception(read_failure_);
  if (errno == ENOMEM) throw std::bad_alloc();
  fail_damaged(ImageFormat::tiff, is_cut_off_ ? "it ends too soon" : error_.data());
}

tmsize_t TiffDirectory::read_bytes(thandle_t self, void* out, tmsize_t count) {
  constexpr tmsize_t kPiece = 1 << 20;  // one strip can be the whole file
  auto& file = *static_cast<TiffDirectory*>(self);
  tmsize_t done = 0;
  try {
    while (done < count && file.position_ <= file.size_) {
      const std::string piece = file.read_(file.position_, std::min(count - done, kPiece));
      if (piece.empty()) {
        file.is_cut_off_ = true;
        break;
      }
      const std::size_t copied = piece.copy(static_cast<char*>(out) + done, count - done);
      done += static_cast<tmsize_t>(copied);
      file.position_ += copied;
    }
  } catch (...) {
    file.read_failure_ = std::current_exception();  // It must not pass through libtiff.
  }
  return done;
}

toff_t TiffDirectory::seek(thandle_t self, toff_t offset, int whence) {
  auto& file = *static_cast<TiffDirectory*>(self);
  return file.position_ =
             offset + (whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? file.position_ : file.size_));
}

int TiffDirectory::note_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                              va_list values) {
  auto& file = *static_cast<TiffDirectory*>(self);
  if (!file.has_error()) std::vsnprintf(file.error_.data(), file.error_.size(), format, values);
  return 1;
}

}  // namespace fovea
