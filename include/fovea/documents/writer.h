#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "fovea/documents/page.h"

namespace fovea::documents {

enum class Format : std::uint8_t { md, txt, html, json, pdf };

/// md, txt, html, json or pdf, which is also the files' extension.
std::string_view format_name(Format format);
std::optional<Format> format_named(std::string_view name);

/// The URL, already percent-encoded, of the figure of page.blocks[block]. Empty if it is not kept.
using FigureLink = std::function<std::string(const Page& page, int block)>;

/// Formats one document incrementally, without keeping its pages. The output is begin(), then page() for each
/// page, then end().
class Writer {
 public:
  /// `name` is the document's, and may be any bytes. Without `link`, figures are left out. Fails for
  /// Format::pdf, which takes a PdfWriter.
  Writer(Format format, std::string name, FigureLink link = {});

  std::string begin() const;
  std::string page(const Page& page);
  std::string end() const;

 private:
  Format format_;
  std::string name_;
  FigureLink link_;
  bool has_page_ = false;
  bool has_text_ = false;
  std::string separators_;  ///< held back until there is text, so that a document without any stays empty
};

/// A page as Format::json has it, on one line.
std::string page_to_json(const Page& page, const FigureLink& link = {});

/// The inverse of page_to_json, except for the figures' bytes. Fails on any other text.
Page page_from_json(std::string_view json);

}  // namespace fovea::documents
