#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "documents/page.h"

namespace fovea::documents {

enum class Format : std::uint8_t { md, txt, html, json };

/// md, txt, html or json, which is also the files' extension.
std::string_view format_name(Format format);
std::optional<Format> format_named(std::string_view name);

/// The URL, already percent-encoded, of the figure of page.blocks[block]. Empty if it is not kept.
using FigureLink = std::function<std::string(const Page& page, int block)>;

/// Writes one document piece by piece, and keeps no page.
class Writer {
 public:
  /// `name` is the document's, and may be any bytes. `link` may be empty.
  static std::unique_ptr<Writer> make(Format format, std::string name, FigureLink link);
  virtual ~Writer() = default;

  virtual std::string begin() = 0;
  virtual std::string page(const Page& page) = 0;
  virtual std::string end() = 0;
};

}  // namespace fovea::documents
