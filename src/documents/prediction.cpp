#include "documents/prediction.h"

#include <utility>

#include "documents/markup/text.h"

namespace fovea::documents {
namespace {

// clang-format off
constexpr std::pair<std::string_view, std::string_view> kPlainSpellings[] = {
    {"ﬀ", "ff"}, {"ﬁ", "fi"}, {"ﬂ", "fl"}, {"ﬃ", "ffi"}, {"ﬄ", "ffl"},
    {"‘", "'"}, {"’", "'"}, {"“", "\""}, {"”", "\""},
    {"\u2010", "-"}, {"–", "-"}, {"—", "-"}, {"−", "-"},
    {"\u00A0", " "}, {"\u00AD\n", ""}, {"\u00AD", ""}};
// clang-format on

/// Before a capital or a digit, the hyphen is more likely a part of the word.
std::string with_whole_words(std::string_view text) {
  std::string whole;
  for (std::size_t at; (at = text.find("-\n")) != markup::kNowhere; text.remove_prefix(at + 2)) {
    const char next = markup::char_at(text, at + 2);
    whole += text.substr(0, at);
    if (markup::is_space(markup::char_at(text, at - 1))) {
      whole += "- ";
    } else if (markup::is_digit(next) || (next >= 'A' && next <= 'Z')) {
      whole += '-';
    }
  }
  return whole += text;
}

}  // namespace

std::string prediction_from(std::string_view text_layer) {
  constexpr std::size_t kLongestPrediction = 100'000;
  std::string text = markup::printable(text_layer.substr(0, kLongestPrediction));
  for (const auto& [printed, plain] : kPlainSpellings) text = replaced(text, printed, plain);
  return markup::on_one_line(with_whole_words(text));
}

}  // namespace fovea::documents
