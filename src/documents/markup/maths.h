#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "fovea/documents/page.h"

namespace fovea::documents::markup {

enum class Delimiters : std::uint8_t { dollars, dollars_and_brackets };

struct Maths {
  std::string_view source;  ///< with its delimiters
  std::string_view latex;
  bool is_display = false;
};

/// Tells formulas from prices and shell variables.
class MathsFinder {
 public:
  MathsFinder(std::string_view text, Delimiters delimiters) : text_(text), delimiters_(delimiters) {}

  /// The formula that starts exactly at `at`, which must not go back between calls.
  std::optional<Maths> starting_at(std::size_t at);

  /// The next place worth asking about, if nothing starts at `at`.
  std::size_t after(std::size_t at) const;

 private:
  /// Caches its last result, so that many unclosed delimiters do not take quadratic time.
  struct CachedSearch {
    std::string_view wanted;
    std::size_t found = 0;
  };

  std::size_t find(CachedSearch& search, std::size_t from);
  std::optional<Maths> between_pairs(std::size_t at, CachedSearch& closer, bool is_display);
  std::optional<Maths> between_dollars(std::size_t at) const;

  std::string_view text_;
  Delimiters delimiters_;
  CachedSearch two_dollars_ = {"$$"};
  CachedSearch square_ = {"\\]"};
  CachedSearch round_ = {"\\)"};
  CachedSearch blank_line_ = {"\n\n"};
};

/// Whether it has a command, or a script in braces.
bool is_surely_latex(std::string_view text);

/// Plain spans and maths spans, trimmed.
Text with_maths(std::string_view text, Delimiters delimiters);

/// A formula's LaTeX, without any delimiters around the whole of it.
std::string_view bare_latex(std::string_view formula);

}  // namespace fovea::documents::markup
