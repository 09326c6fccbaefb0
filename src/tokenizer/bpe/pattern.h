#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace fovea::bpe {

struct Range {
  std::size_t begin;
  std::size_t end;
};

/// What a normalizer or pre-tokenizer searches for. Safe to share between threads.
class Pattern {
 public:
  static Pattern exact(std::string_view text);

  /// `expression` is in Oniguruma's syntax, as in tokenizer.json.
  static Pattern regex(std::string_view expression);

  /// Visits the matches in `text`, which must be valid UTF-8, in order and without overlap.
  void for_each_match(std::string_view text, const std::function<void(Range)>& visit) const;

 private:
  Pattern(const std::string& pcre2_source, std::string_view original, bool is_exact);

  std::shared_ptr<pcre2_real_code_8> code_;
};

/// Rewrites the constructs that the two engines read differently, and refuses those it cannot rewrite.
std::string oniguruma_to_pcre2(std::string_view expression);

}  // namespace fovea::bpe
