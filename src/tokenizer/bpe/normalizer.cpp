#include "tokenizer/bpe/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/utf8.h"

namespace fovea::bpe {
namespace {

using Codes = std::vector<utf8proc_int32_t>;

int combining_class(utf8proc_int32_t code) {
  return utf8proc_get_property(code)->combining_class;
}

Codes decompose(std::string_view text, utf8proc_option_t options) {
  Codes codes;
  std::array<utf8proc_int32_t, 32> parts;  // the longest decomposition, of U+FDFA, has 18
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character.code), parts.data(),
                                               parts.size(), options, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    at += character.size;
  }
  // utf8proc's own ordering takes quadratic time on a long run of marks.
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::find_if(run, codes.end(), [](auto code) { return combining_class(code) == 0; });
    std::stable_sort(run, end, [](auto a, auto b) { return combining_class(a) < combining_class(b); });
    run = end == codes.end() ? end : end + 1;
  }
  return codes;
}

std::string normalize(std::string_view text, UnicodeForm form) {
  const bool composed = form == UnicodeForm::nfc || form == UnicodeForm::nfkc;
  const bool compatible = form == UnicodeForm::nfkc || form == UnicodeForm::nfkd;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | (composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                                     (compatible ? UTF8PROC_COMPAT : 0));
  Codes codes = decompose(text, options);
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options));
  std::string result;
  for (const utf8proc_int32_t code : codes) result += to_utf8(code);
  return result;
}

/// Nothing joins ASCII or U+11A7 to what precedes it, but utf8proc 2.8 loses U+11A7 after a Hangul syllable.
bool may_join_previous(char32_t code) {
  return code >= 0x80 && code != 0x11A7;
}

/// Works on the short stretches that cannot affect each other, so that each keeps its own literal mark.
PromptText normalize(const PromptText& text, UnicodeForm form) {
  const std::string_view bytes = text.str();
  PromptText result;
  for (std::size_t begin = 0, end = 0; begin < bytes.size(); begin = end) {
    const std::string_view head = bytes.substr(begin, character_at(bytes, begin).size);
    end = skip_forward(bytes, begin + head.size(), may_join_previous);
    const std::string stretch =
        end - begin == 1 ? std::string(head) : normalize(bytes.substr(begin, end - begin), form);
    // The head may be the end of a control token that a message follows.
    const std::size_t kept = stretch.starts_with(head) ? head.size() : 0;
    result.append(head.substr(0, kept), text.has_literal(begin, kept));
    result.append(std::string_view(stretch).substr(kept), text.has_literal(begin + kept, end - begin - kept));
  }
  return result;
}

}  // namespace

Normalizer unicode_normalizer(UnicodeForm form) {
  return [form](const PromptText& text) { return normalize(text, form); };
}

Normalizer prepend_normalizer(std::string prefix) {
  return [prefix = std::move(prefix)](const PromptText& text) {
    PromptText result = PromptText::markup(text.size() == 0 ? "" : prefix);
    result += text;
    return result;
  };
}

Normalizer replace_normalizer(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](const PromptText& text) {
    PromptText result;
    std::size_t copied = 0;
    pattern.for_each_match(text.str(), [&](Range match) {
      result += text.substr(copied, match.begin - copied);
      result.append(replacement, text.has_literal(match.begin, match.end - match.begin));
      copied = match.end;
    });
    result += text.substr(copied);
    return result;
  };
}

}  // namespace fovea::bpe
