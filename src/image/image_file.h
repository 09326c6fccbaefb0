#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "fovea/types/image.h"
#include "image/decoder.h"
#include "image/format.h"

namespace fovea {

/// An image file whose format is known, with its pages as a viewer shows them. Any thread may use it.
class ImageFile {
 public:
  explicit ImageFile(std::string bytes);
  ImageFile(ReadBytes read, std::uint64_t size);

  ImageFormat format() const { return format_; }
  /// Pages or frames.
  int pages() const { return decoder_->pages(); }

  /// Reads the page's header only.
  Size size(int page) const;
  RgbImage decode(int page, const std::stop_token& stop) const;

  /// A SHA-256 of the whole file, which is computed once.
  std::string digest() const;

 private:
  ReadBytes reader_of_own_bytes() const;
  std::unique_ptr<ImageDecoder> open() const;

  std::string bytes_;  ///< empty for a TIFF that is read as needed
  std::uint64_t size_;
  ReadBytes read_;
  ImageFormat format_;
  std::unique_ptr<ImageDecoder> decoder_;

  mutable std::mutex digest_mutex_;
  mutable std::string digest_;
};

}  // namespace fovea
