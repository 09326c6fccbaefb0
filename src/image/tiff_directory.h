#pragma once

#include <tiffio.h>

#include <array>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "base/owned.h"
#include "fovea/types/image.h"

namespace fovea {

/// libtiff, opened on one directory of a file. It prints nothing, and shares nothing with other threads.
class TiffDirectory {
 public:
  /// `read` must outlive this.
  TiffDirectory(const ReadBytes& read, std::uint64_t size, std::uint64_t offset);
  TiffDirectory(const TiffDirectory&) = delete;
  TiffDirectory& operator=(const TiffDirectory&) = delete;

  TIFF* handle() const { return tiff_.get(); }

  /// `Value` must be the type that libtiff documents for the tag.
  template <typename Value>
  std::optional<Value> tag(std::uint32_t number) const {
    Value value{};
    return TIFFGetField(handle(), number, &value) != 0 ? std::optional(value) : std::nullopt;
  }
  std::uint16_t short_tag(std::uint32_t number, std::uint16_t otherwise) const {
    return tag<std::uint16_t>(number).value_or(otherwise);
  }
  /// Empty if the directory lacks it.
  std::string_view bytes_tag(std::uint32_t number) const;

  /// Throws what went wrong, unless a call of libtiff succeeded.
  void check(bool succeeded) const;
  /// Whether libtiff has reported an error since the directory was read. Some codecs carry on after one.
  bool has_error() const { return error_[0] != '\0'; }

 private:
  static tmsize_t read_bytes(thandle_t self, void* out, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int note_error(TIFF* tiff, void* self, const char* module, const char* format, va_list values);

  const ReadBytes& read_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  bool is_cut_off_ = false;  ///< a read began inside the file and ran past its end
  std::exception_ptr read_failure_;
  std::array<char, 200> error_{};  ///< the first
  Owned<TIFF, TIFFClose> tiff_;
};

/// The offset of each page's directory; at least one. Thumbnails and masks are no pages, unless the file has
/// nothing else. Fails if the file is cut off.
///
/// libtiff could walk the directories only by parsing each in full, which a small file can make take hours,
/// and it takes a cut-off file for a shorter one.
std::vector<std::uint64_t> find_tiff_pages(const ReadBytes& read, std::uint64_t size);

}  // namespace fovea
