#include "documents/concerns.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/utf8.h"
#include "documents/markup/text.h"
#include "documents/scan/boxes.h"

namespace fovea::documents {
namespace {

std::string folded_word(const std::string& word) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(word.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : word;
}

constexpr std::size_t kQuotedWords = 5;

/// For messages. Only letters and digits get through, so it is safe on a terminal.
std::string first_words(std::span<const std::string> words, std::string_view separator) {
  constexpr std::size_t kLongestWord = 40;
  std::vector<std::string_view> shown;
  for (const std::string& word : words) {
    if (word.size() <= kLongestWord && shown.size() < kQuotedWords) shown.emplace_back(word);
  }
  return fmt::format("{}", fmt::join(shown, separator));
}

}  // namespace

std::string quoted_start(std::string_view text) {
  constexpr std::size_t kMostCharacters = 32;
  std::string start;
  for (std::size_t at = 0, count = 0; at < text.size() && count < kMostCharacters; ++count) {
    const auto [code, size, status] = character_at(text, at);
    const bool is_safe =
        is_in_word(code) || std::u32string_view(U".,:/%'").find(code) != std::u32string_view::npos;
    start += is_safe ? text.substr(at, size) : " ";
    at += size;
  }
  return '"' + markup::on_one_line(start) + '"';
}

void note_doubtful_blocks(std::span<const Block> blocks, float doubtful_below,
                          std::vector<Concern>& concerns) {
  bool follows_doubt = false;
  for (const Block& block : blocks) {
    const bool is_doubtful = !is_running_text(block) && block.confidence < doubtful_below;
    if (!std::exchange(follows_doubt, is_doubtful) && is_doubtful) {
      concerns.push_back({Concern::Kind::doubtful_block,
                          fmt::format("doubtful text (confidence {:.2f}) at {}", block.confidence,
                                      quoted_start(plain_text(block))),
                          block.box});
    } else if (is_doubtful && block.box && concerns.back().box) {
      concerns.back().box = united(*concerns.back().box, *block.box);
    }
  }
}

void name_places(std::vector<Concern>& concerns) {
  for (Concern& concern : concerns) {
    if (!concern.box) continue;
    const long top = std::lround(100 * concern.box->top_left.y),
               bottom = std::lround(100 * concern.box->bottom_right.y);
    concern.message += bottom - top < 5 ? fmt::format(" ({}% down the page)", top)
                                        : fmt::format(" ({} to {}% down the page)", top, bottom);
  }
}

MissingWords missing_words(std::span<const Block> blocks, std::string_view text_layer) {
  constexpr std::size_t kLongestLayer = 100'000;
  constexpr std::size_t kFewestMissing = 4;

  // Without spaces, so that hyphenation and spacing make no difference.
  std::string letters;
  for (const Block& block : blocks) {
    for (const std::string& word : words_of(block.label + ' ' + plain_text(block))) letters += word;
  }
  std::vector<std::string> words = words_of(text_layer.substr(0, kLongestLayer));
  const auto total = static_cast<double>(words.size());
  std::erase_if(words, [&](const std::string& word) { return letters.find(word) != std::string::npos; });
  if (words.size() < kFewestMissing) return {};
  const double share = static_cast<double>(words.size()) / total;
  return {std::move(words), share};
}

void note_missing_words(std::span<const Block> blocks, std::string_view text_layer,
                        std::vector<Concern>& concerns) {
  constexpr double kLeastShare = 0.02;
  const auto [words, share] = missing_words(blocks, text_layer);
  if (share < kLeastShare) return;
  concerns.push_back({Concern::Kind::text_layer,
                      fmt::format("{} words of the PDF's own text are missing or misread, such as {}",
                                  words.size(), first_words(words, ", "))});
}

bool is_in_word(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  while (!text.empty()) {
    const auto [code, length, status] = character_at(text, 0);
    if (is_in_word(code)) {
      words.back() += text.substr(0, length);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
    text.remove_prefix(length);
  }
  if (words.back().empty()) words.pop_back();
  for (std::string& word : words) word = folded_word(word);
  return words;
}

}  // namespace fovea::documents
