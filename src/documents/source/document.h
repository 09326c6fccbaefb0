#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "fovea/types/pixels.h"

namespace fovea::documents {

struct OpenOptions {
  std::string password;

  /// For each run of the PDF renderer, which is a child process.
  std::chrono::seconds time_limit{60};
  std::size_t memory_limit = std::size_t{2} << 30;
};

/// A PDF, a TIFF of several pages, or a picture. Any thread may use it. Errors start with its name.
class Document {
 public:
  /// The kind is recognised by content. Fails on an empty, damaged or locked file, and on anything else.
  static std::shared_ptr<const Document> open(const std::filesystem::path& path, const OpenOptions& options,
                                              const std::stop_token& stop);
  static std::shared_ptr<const Document> from_bytes(std::string bytes, std::string name,
                                                    const OpenOptions& options, const std::stop_token& stop);
  virtual ~Document() = default;

  /// At least 1. An animation has only its first frame.
  virtual int pages() const = 0;

  /// Page `number`, from 1, as a viewer shows it. A PDF's longer side becomes `side`; a picture's at most
  /// that, or up to three times that if it is long and narrow.
  virtual RgbImage render(int number, int side, const std::stop_token& stop) const = 0;

  /// The text that a PDF's page holds, as valid UTF-8 in the file's order. Empty if there is none to be had.
  virtual std::string text_layer(int number, const std::stop_token& stop) const = 0;
};

bool is_pdf(std::string_view bytes);
/// Whether a file that starts so is a PDF or a picture.
bool is_document(std::string_view bytes);

}  // namespace fovea::documents
