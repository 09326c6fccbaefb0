#include "documents/concerns.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "base/utf8.h"

namespace fovea::documents {
namespace {

bool is_in_word(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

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

void note_doubtful_blocks(std::span<const Block> blocks, float doubtful_below,
                          std::vector<Concern>& concerns) {
  for (const Block& block : blocks) {
    if (is_running_text(block) || block.confidence >= doubtful_below) continue;
    std::string message = fmt::format("doubtful text (confidence {:.2f})", block.confidence);
    if (const std::string start = first_words(words_of(plain_text(block)), " "); !start.empty())
      message += fmt::format(" at \"{}\"", start);
    concerns.push_back({Concern::Kind::doubtful_block, std::move(message), block.box});
  }
}

void note_uncovered_ink(std::span<const Block> blocks, const Ink& ink, std::vector<Concern>& concerns) {
  std::vector<Box> boxes;
  for (const Block& block : blocks) {
    if (block.box) boxes.push_back(*block.box);
  }
  if (boxes.empty()) return;
  for (const Box& box : uncovered_ink(ink, boxes)) {
    concerns.push_back(
        {Concern::Kind::uncovered_ink,
         fmt::format("ink that was not read, {}% down the page", std::lround(100 * box.top_left.y)), box});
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
