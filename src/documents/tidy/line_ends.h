#pragma once

#include <map>
#include <string>
#include <string_view>

#include "fovea/documents/page.h"

namespace fovea::documents {

/// The words of a page, which show whether a hyphen at a line's end belongs to its word.
class PageVocabulary {
 public:
  void add(std::string_view text);

  /// Whatever its case. A compound is known with its hyphens.
  bool has(std::string_view word) const;

  /// Whether `head`, a hyphen and `tail` are one word without the hyphen. Both are runs of letters.
  bool is_one_word(std::string_view head, std::string_view tail) const;

 private:
  int count(std::string_view word) const;

  std::map<std::string, int> counts_;
};

/// Appends the next line of a paragraph: after a space, directly, or in place of a hyphen.
void append_line(Text& text, const Text& line, const PageVocabulary& vocabulary);

}  // namespace fovea::documents
