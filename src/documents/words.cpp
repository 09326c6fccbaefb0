#include "documents/words.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

namespace fovea::documents {
namespace {

bool is_in_word(utf8proc_int32_t character) {
  const utf8proc_category_t category = utf8proc_category(character);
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
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                     std::ssize(text), &character);
    if (length > 0 && is_in_word(character)) {
      words.back() += text.substr(0, length);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  if (words.back().empty()) words.pop_back();
  for (std::string& word : words) word = folded_word(word);
  return words;
}

}  // namespace fovea::documents
