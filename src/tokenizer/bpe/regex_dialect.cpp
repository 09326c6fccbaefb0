#include "tokenizer/bpe/pattern.h"

#include <cctype>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea::bpe {
namespace {

constexpr std::string_view kWordProperties = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
// Outside a class, Oniguruma looks Latin-1 up in a table that also counts these as word characters.
constexpr std::string_view kLatinNumerals = "²³¹¼½¾";

class RegexTranslator {
 public:
  explicit RegexTranslator(std::string_view expression) : expression_(expression), rest_(expression) {}

  std::string run() {
    while (!rest_.empty()) {
      if (rest_[0] == '\\') {
        escape();
      } else if (in_class_) {
        class_member();
      } else {
        plain();
      }
    }
    return result_;
  }

 private:
  [[noreturn]] void refuse(std::size_t size) const {
    fail("{} in the pattern {} is not supported", excerpt(rest_.substr(0, size)), excerpt(expression_));
  }

  void emit(std::size_t consumed, std::string_view text) {
    result_ += text;
    rest_.remove_prefix(std::min(consumed, rest_.size()));
  }

  void copy(std::size_t size) { emit(size, rest_.substr(0, size)); }

  std::size_t through_brace() const {
    const std::size_t close = rest_.find('}');
    if (close == std::string_view::npos) refuse(rest_.size());
    return close + 1;
  }

  void escape() {
    if (rest_.size() < 2) refuse(1);
    const char letter = rest_[1];
    switch (letter) {
      case 's':  // PCRE2's own \s includes U+180E.
        return emit(2, R"(\p{White_Space})");
      case 'S':
        return emit(2, R"(\P{White_Space})");
      case 'w':
        if (in_class_) return emit(2, kWordProperties);
        return emit(2, fmt::format("[{}{}]", kWordProperties, kLatinNumerals));
      case 'W':
        if (in_class_) refuse(2);
        return emit(2, fmt::format("[^{}{}]", kWordProperties, kLatinNumerals));
      case 'p':
      case 'P':
        return property();
      case 'u':
        return emit(6, fmt::format("\\x{{{}}}", rest_.substr(2, 4)));
      case 'x':
        if (rest_.starts_with("\\x{")) return copy(through_brace());
        if (rest_.size() < 4 || rest_[2] > '7') refuse(4);  // a byte there, a character here
        return copy(2);
      default:
        const bool is_shared = std::string_view("dDtnrfAzZ").find(letter) != std::string_view::npos;
        if (!is_shared && std::isalnum(static_cast<unsigned char>(letter))) refuse(2);
        return copy(2);
    }
  }

  void property() {
    if (!rest_.substr(2).starts_with('{')) refuse(3);
    const std::size_t size = through_brace();
    const std::string_view name = rest_.substr(3, size - 4);
    const bool is_category = name.size() <= 2 && name != "Yi";
    // PCRE2 takes a bare script name to include the characters that the script shares with others.
    emit(size, fmt::format("\\{}{{{}{}}}", rest_[1], is_category ? "" : "sc:", name));
  }

  void class_member() {
    if (rest_[0] == '[' || rest_.starts_with("&&")) refuse(2);
    in_class_ = rest_[0] != ']';
    copy(1);
  }

  void plain() {
    if (rest_[0] == '[') {
      in_class_ = true;
      copy(rest_.starts_with("[^") ? 2 : 1);
      if (rest_.starts_with(']')) copy(1);
      return;
    }
    if (rest_.starts_with("(?")) {
      for (const std::string_view opening : {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"}) {
        if (rest_.starts_with(opening)) return copy(opening.size());
      }
      refuse(4);
    }
    if (rest_.starts_with("(*")) refuse(2);
    if (rest_[0] == '{') return repeat_count();
    copy(1);
  }

  /// In Oniguruma, {n,m}+ and {n}? are repeats of a repeat, and {,m} starts from zero.
  void repeat_count() {
    const std::size_t close = rest_.find_first_not_of("0123456789,", 1);
    if (close == std::string_view::npos || rest_[close] != '}') return copy(1);
    const bool is_range = rest_.substr(0, close).find(',') != std::string_view::npos;
    const std::string_view after = rest_.substr(close + 1, 1);
    if (rest_[1] == ',' || after == "+" || (after == "?" && !is_range)) refuse(close + 2);
    copy(close + 1);
  }

  std::string_view expression_;
  std::string_view rest_;
  std::string result_;
  bool in_class_ = false;
};

}  // namespace

std::string oniguruma_to_pcre2(std::string_view expression) {
  return RegexTranslator(expression).run();
}

}  // namespace fovea::bpe
