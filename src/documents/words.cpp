#include "documents/words.h"

#include <utf8proc.h>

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

}  // namespace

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
