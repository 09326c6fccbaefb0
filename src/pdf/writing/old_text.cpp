#include "pdf/writing/old_text.h"

#include <GfxState.h>
#include <TextOutputDev.h>
#include <utf8proc.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "pdf/unicode.h"
#include "pdf/writing/invisible_strings.h"

namespace fovea::pdf {
namespace {

/// Collects either the text in the invisible render mode, or all other text.
class RenderModeCollector final : public TextOutputDev {
 public:
  explicit RenderModeCollector(bool takes_invisible)
      : TextOutputDev(nullptr, false, 0, true, false), takes_invisible_(takes_invisible) {}

  void drawChar(GfxState* state, double x, double y, double dx, double dy, double origin_x, double origin_y,
                CharCode code, int bytes, const Unicode* letters, int count) override {
    if ((state->getRender() == kInvisibleMode) == takes_invisible_)
      TextOutputDev::drawChar(state, x, y, dx, dy, origin_x, origin_y, code, bytes, letters, count);
  }

 private:
  bool takes_invisible_;
};

/// They have no corners.
std::vector<PlannedWord> old_words(Page& page, bool are_invisible) {
  RenderModeCollector collector(are_invisible);
  page.display(&collector, 72, 72, 0, false, false, false);
  double width = page.getCropWidth(), height = page.getCropHeight();
  if (page.getRotate() % 180 == 90) std::swap(width, height);
  const std::unique_ptr<TextWordList> list = collector.makeWordList();
  std::vector<PlannedWord> words;
  for (int i = 0; i < list->getLength(); ++i) {
    const TextWord& word = *list->get(i);
    double left = 0, top = 0, right = 0, bottom = 0;
    word.getBBox(&left, &top, &right, &bottom);
    words.push_back({.text = reordered_for_direction({word.getChar(0), word.getChar(0) + word.getLength()}),
                     .area = {left / width, top / height, right / width, bottom / height}});
  }
  return words;
}

/// Its letters and digits, without case, accents or ligatures.
std::u32string as_searched(std::u32string_view text) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  std::u32string folded;
  for (const char32_t letter : text) {
    std::array<utf8proc_int32_t, 32> parts{};
    const utf8proc_ssize_t count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(letter),
                                                           parts.data(), parts.size(), options, nullptr);
    for (utf8proc_ssize_t i = 0; i < std::min(count, std::ssize(parts)); ++i) {
      const char category = *utf8proc_category_string(parts[i]);
      if (category == 'L' || category == 'N') folded += static_cast<char32_t>(parts[i]);
    }
  }
  return folded;
}

bool share_a_place(const Area& one, const Area& other) {
  constexpr double kLeastShare = 0.3;
  const auto size = [](const Area& area) { return (area[2] - area[0]) * (area[3] - area[1]); };
  const Area both{std::max(one[0], other[0]), std::max(one[1], other[1]), std::min(one[2], other[2]),
                  std::min(one[3], other[3])};
  return both[0] < both[2] && both[1] < both[3] &&
         size(both) >= kLeastShare * std::min(size(one), size(other));
}

/// It looks for a word in the letters of all that lie in its area, since two readers seldom divide words
/// alike.
std::vector<PlannedWord> without_known(std::vector<PlannedWord> words,
                                       const std::vector<PlannedWord>& known) {
  std::optional<Area> area;
  std::optional<std::u32string> letters;
  std::erase_if(words, [&](const PlannedWord& word) {
    if (std::exchange(area, word.area) != word.area) {
      letters.reset();
      for (const PlannedWord& other : known) {
        if (!share_a_place(word.area, other.area)) continue;
        (letters ? *letters : letters.emplace()) += as_searched(other.text);
      }
    }
    return letters && letters->find(as_searched(word.text)) != std::u32string::npos;
  });
  return words;
}

}  // namespace

std::vector<PlannedWord> reconcile_with_old_text(Page& drawn, QPDFPageObjectHelper& page,
                                                 std::vector<PlannedWord> words) {
  const std::vector<PlannedWord> invisible = old_words(drawn, true);
  if (words.empty() && invisible.empty()) return {};
  const std::vector<PlannedWord> kept = old_words(drawn, false);
  const bool is_replaced = !words.empty() || 2 * without_known(invisible, kept).size() < invisible.size();
  words = without_known(std::move(words), kept);
  if (invisible.empty() || !is_replaced || blank_invisible_strings(page)) return words;
  return without_known(std::move(words), invisible);
}

}  // namespace fovea::pdf
