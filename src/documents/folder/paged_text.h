#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "fovea/documents/writer.h"

namespace fovea::documents {

/// The digest of one page's text without the separators around it. Empty for an empty page.
std::string page_text_digest(std::string_view text);

/// A text that a Writer wrote and a person may have edited, cut at its page markers.
class PagedText {
 public:
  /// Nothing if the markers are out of order, or the text's end is gone. `numbers` are the pages that were
  /// written, since a form feed has no number.
  static std::optional<PagedText> split(std::string_view text, Format format, std::span<const int> numbers);

  bool has(int number) const { return pages_.contains(number); }
  /// Empty if it has no such page.
  std::string_view page(int number) const;
  /// `text` is what a new Writer gives for the page.
  void set(int number, std::string text);

  /// Whatever was not set is as it was, byte for byte.
  std::string joined() const;

 private:
  struct PagePart {
    std::string text;
    std::string_view gap;  ///< follows it unless it is the last
  };

  explicit PagedText(Format format) : format_(format) {}

  Format format_;
  std::string head_;
  std::map<int, PagePart> pages_;
  std::string tail_;
};

}  // namespace fovea::documents
