#include "documents/tidy/line_ends.h"

#include <algorithm>

#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents {
namespace {

std::string in_lower_case(std::string_view word) {
  std::string lower;
  for (std::size_t at = 0; at < word.size(); at += character_at(word, at).size)
    lower += to_utf8(utf8proc_tolower(static_cast<utf8proc_int32_t>(character_at(word, at).code)));
  return lower;
}

/// As in "pre- and post-war".
bool follows_open_compound(std::string_view word) {
  constexpr std::string_view kConjunctions[] = {"and", "or", "und", "oder", "bzw", "sowie", "och", "og"};
  return std::ranges::count(kConjunctions, word) > 0;
}

bool continues_address(std::string_view last_word, char32_t next) {
  const bool is_address = markup::contains(last_word, "://") || last_word.starts_with("www.");
  return is_address &&
         (last_word.ends_with("//") || (letters::is_one_of(letters::last_of(last_word), U"/._=") &&
                                        letters::is_lower(next) && !last_word.ends_with('/')));
}

}  // namespace

void PageVocabulary::add(std::string_view text) {
  const CharacterTest is_in_compound = [](char32_t code) { return letters::is_letter(code) || code == '-'; };
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = skip_forward(text, at, is_in_compound);
    if (end > at) ++counts_[in_lower_case(text.substr(at, end - at))];
    at = end > at ? end : at + character_at(text, at).size;
  }
}

bool PageVocabulary::has(std::string_view word) const {
  return count(word) > 0;
}

int PageVocabulary::count(std::string_view word) const {
  const auto found = counts_.find(in_lower_case(word));
  return found != counts_.end() ? found->second : 0;
}

bool PageVocabulary::is_one_word(std::string_view head, std::string_view tail) const {
  // English words that mostly keep a hyphen after them, before them, or have none after them.
  constexpr std::string_view kHeads = " self non well cross third long short high low full half real ";
  constexpr std::string_view kTails =
      " based related specific driven level scale term wide free owned oriented dependent depth range up "
      "off ";
  constexpr std::string_view kPrefixes =
      " inter under over super trans micro multi counter with there where some ";
  const auto is_in = [](std::string_view list, std::string_view word) {
    return markup::contains(list, ' ' + in_lower_case(word) + ' ');
  };
  const std::string first(head), second(tail);
  if (count_characters(head) < 2 || count_characters(tail) < 2) return false;
  if (has(first + second)) return true;
  if (has(first + '-' + second)) return false;
  if (letters::is_upper(letters::last_of(head)) || !letters::is_lower(letters::first_of(tail))) return false;
  if (is_in(kPrefixes, head)) return true;
  // The tail itself is counted once.
  const bool are_two_words =
      head.size() > 3 && count(tail) > 1 && (tail.size() > 5 || (tail.size() > 3 && has(head)));
  return !are_two_words && !is_in(kTails, tail) && !(tail.size() > 3 && is_in(kHeads, head));
}

void append_line(Text& text, const Text& line, const PageVocabulary& vocabulary) {
  using namespace letters;
  if (!text.empty() && !line.empty()) {
    // The hyphen after an italic word is a span of its own.
    const std::string before = text.size() > 1 && count_characters(text.back().text) == 1
                                   ? text.end()[-2].text + text.back().text
                                   : "";
    const std::string_view after = line.front().text;
    const std::string_view ending = before.empty() ? text.back().text : before;
    const std::string_view word = ending.substr(ending.find_last_of(" \n") + 1);
    const std::string_view stem = word.substr(0, word.empty() ? 0 : previous_character(word, word.size()));
    const std::size_t head = skip_backward(stem, stem.size(), is_letter);
    const std::string_view tail = after.substr(0, skip_forward(after, 0, is_letter));
    const char32_t end = last_of(word), next = first_of(after);
    // A compound, or an address, is broken only at a hyphen that it has anyway.
    const bool is_compound = stem.find_first_of("-/@") != markup::kNowhere;
    const bool is_open =
        follows_open_compound(tail) && !vocabulary.has(std::string(stem.substr(head)) += tail);
    const bool is_attached = !stem.empty() && !is_open && (is_hyphen(end) || is_one_of(end, U"–—/"));
    const bool is_within_unspaced_text = (is_unspaced(end) && (is_unspaced(next) || next == '/')) ||
                                         (is_unspaced(next) && !is_letter(end) && end > U'~');
    if (is_attached && is_hyphen(end) && !is_compound && vocabulary.is_one_word(stem.substr(head), tail)) {
      text.back().text.resize(text.back().text.size() - (word.size() - stem.size()));
      if (text.back().text.empty()) text.pop_back();
    } else if (!is_attached && !continues_address(word, next) && !is_within_unspaced_text) {
      markup::append(text, " ",
                     text.back().style == line.front().style && text.back().style != Span::Style::maths
                         ? text.back().style
                         : Span::Style::plain);
    }
  }
  for (const Span& span : line) markup::append(text, span.text, span.style);
}

}  // namespace fovea::documents
