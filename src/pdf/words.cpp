#include "pdf/words.h"

#include <utf8proc.h>

#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "pdf/typefaces.h"
#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

// In ems. Kerning stays below the first, and the spaces of a tight line above it.
constexpr double kWidestGapInWord = 0.12, kWidestOverlap = 0.45;

bool is_blank(const Glyph& glyph) {
  return glyph.text.find_first_not_of(U' ') == std::u32string::npos;
}

double middle_of(const Glyph& glyph) {
  return (glyph.start + glyph.end) / 2;
}

utf8proc_category_t category_of(const Glyph& glyph) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(glyph.text.front()));
}

bool is_overprint(const Glyph& earlier, const Glyph& glyph) {
  return earlier.text == glyph.text && earlier.angle == glyph.angle &&
         std::abs(earlier.size - glyph.size) <= 0.1 * glyph.size &&
         std::abs(earlier.start - glyph.start) <=
             std::min(0.3 * (glyph.end - glyph.start), 0.15 * glyph.size) &&
         std::abs(earlier.baseline - glyph.baseline) <= 0.15 * glyph.size;
}

/// Shadows and false bold draw the same glyph again, a little aside. The last one lies on top, and stays.
void drop_overprints(std::vector<Glyph>& glyphs) {
  constexpr double kCell = 4;
  constexpr std::size_t kMostInACell = 16;
  std::map<std::tuple<char32_t, long, long>, std::vector<Glyph*>> drawn;
  for (Glyph& glyph : glyphs) {
    if (is_blank(glyph) || glyph.is_clear) continue;
    const auto replaces = [&](Glyph* earlier) {
      if (!is_overprint(*earlier, glyph)) return false;
      glyph.is_thickened |= earlier->start != glyph.start && earlier->covers_before == glyph.covers_before;
      glyph.is_clipped &= earlier->is_clipped;
      earlier->text.clear();
      return true;
    };
    const long x = std::lround(glyph.start / kCell), y = std::lround(glyph.baseline / kCell);
    for (int near = 0; near < 9; ++near) {
      const auto found = drawn.find({glyph.text.front(), x + near % 3 - 1, y + near / 3 - 1});
      if (found != drawn.end()) std::erase_if(found->second, replaces);
    }
    if (std::vector<Glyph*>& cell = drawn[{glyph.text.front(), x, y}]; cell.size() < kMostInACell)
      cell.push_back(&glyph);
  }
  std::erase_if(glyphs, [](const Glyph& glyph) { return glyph.text.empty(); });
}

/// The combining form of an accent that TeX sets over a letter, or 0.
char32_t combining_form(const Glyph& glyph) {
  constexpr std::u32string_view kAccents = U"`´ˆ˜¯˘˙¨˚˝ˇ¸˛^~";
  constexpr std::u32string_view kMarks =
      U"\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030A\u030B\u030C\u0327\u0328\u0302\u0303";
  const std::size_t at = glyph.text.size() == 1 ? kAccents.find(glyph.text.front()) : kAccents.npos;
  return at == kAccents.npos ? 0 : kMarks[at];
}

/// The neighbour in the file that a mark or an accent belongs to, if there is one.
Glyph* base_of(const Glyph& mark, Glyph* before, Glyph* after) {
  const bool is_accent = combining_form(mark) != 0;
  if (!is_accent && category_of(mark) != UTF8PROC_CATEGORY_MN) return nullptr;
  const auto distance = [&](const Glyph* base) {
    if (base == nullptr || is_blank(*base) || std::abs(base->baseline - mark.baseline) > 0.8 * base->size)
      return HUGE_VAL;
    const double apart = std::abs(middle_of(*base) - middle_of(mark));
    return apart < (is_accent ? 0.4 * (base->end - base->start) : base->size) ? apart : HUGE_VAL;
  };
  // Only accents, and the marks of right-to-left scripts, may come before their letter.
  if (mark.text == U"\u0338" && after != nullptr) return after;  // TeX's slash that makes ≠ of =
  const bool may_lead = is_accent || (after != nullptr && runs_leftward(after->text.front()));
  if (may_lead && distance(after) < distance(before)) return after;
  return distance(before) < HUGE_VAL ? before : nullptr;
}

std::vector<Glyph> with_marks_attached(std::vector<Glyph> glyphs) {
  std::vector<Glyph> kept;
  for (std::size_t i = 0; i < glyphs.size(); ++i) {
    Glyph& glyph = glyphs[i];
    Glyph* base = base_of(glyph, kept.empty() ? nullptr : &kept.back(),
                          i + 1 < glyphs.size() ? &glyphs[i + 1] : nullptr);
    if (base == nullptr) {
      kept.push_back(std::move(glyph));
    } else if (const char32_t accent = combining_form(glyph)) {
      if (base->text == U"ı") base->text = U"i";
      base->text += accent;
    } else {
      base->text += glyph.text;
    }
  }
  return kept;
}

/// In ems. Right-to-left letters may be drawn in either order.
double gap_between(const Glyph& first, const Glyph& second) {
  const double ahead = second.start - first.end;
  return (runs_leftward(second.text.front()) ? std::max(ahead, first.start - second.end) : ahead) /
         second.size;
}

bool continues_run(const Glyph& last, const Glyph& next) {
  if (last.angle != next.angle || last.is_clear != next.is_clear ||
      std::abs(last.baseline - next.baseline) > 0.12 * next.size) {
    return false;
  }
  const double gap = gap_between(last, next);
  return is_blank(last) || is_blank(next) ||
         (last.typeface == next.typeface && std::abs(last.size - next.size) < 0.03 * next.size && gap < 1 &&
          gap > -kWidestOverlap);
}

/// The gap that most pairs of letters in a run have, which is above 0 in a spaced-out heading.
double letter_spacing(std::span<const Glyph> run) {
  constexpr double kWidest = 0.45;
  const auto is_letter = [](const Glyph& glyph) { return category_of(glyph) <= UTF8PROC_CATEGORY_LO; };
  const bool has_spaces = std::ranges::any_of(run, is_blank);
  std::vector<double> gaps;
  for (std::size_t i = 1; i < run.size(); ++i) {
    if (has_spaces ? !is_blank(run[i - 1]) && !is_blank(run[i]) : is_letter(run[i - 1]) && is_letter(run[i]))
      gaps.push_back(gap_between(run[i - 1], run[i]));
  }
  if (gaps.size() < 4) return 0;
  std::ranges::sort(gaps);
  const double usual = gaps[gaps.size() / 2];
  return usual < kWidest && gaps[gaps.size() / 4] > usual / 2 ? std::max(usual, 0.0) : 0;
}

/// Whether the glyph is in a row of dots or underscores, which is a word of its own.
bool is_in_filler(std::span<const Glyph> run, std::size_t at) {
  constexpr std::size_t kShortest = 4;
  const std::u32string& text = run[at].text;
  if (text != U"." && text != U"_" && text != U"…" && text != U"·") return false;
  std::size_t first = at, last = at;
  while (first > 0 && at - first < kShortest && run[first - 1].text == text) --first;
  while (last + 1 < run.size() && last - at < kShortest && run[last + 1].text == text) ++last;
  return last - first + 1 >= kShortest;
}

PageWord word_of(std::vector<const Glyph*> glyphs) {
  if (runs_leftward(glyphs.front()->text.front()) && glyphs.front()->start < glyphs.back()->start)
    std::ranges::reverse(glyphs);
  Glyph span = *glyphs.front();
  span.text.clear();
  for (const Glyph* glyph : glyphs) {
    span.text += glyph->text;
    span.start = std::min(span.start, glyph->start);
    span.end = std::max(span.end, glyph->end);
    span.is_clipped &= glyph->is_clipped;
  }
  span.text = normalised(span.text, NormalForm::composed);
  const bool is_visible = !span.is_clear && !span.is_clipped;
  return {.span = std::move(span), .is_visible = is_visible};
}

void add_words(std::span<const Glyph> run, std::vector<PageWord>& words) {
  const double spacing = letter_spacing(run);
  std::vector<const Glyph*> open;
  const auto close = [&](bool has_space) {
    if (!open.empty()) words.push_back(word_of(std::exchange(open, {})));
    if (has_space && !words.empty()) words.back().ends_in_space = true;
  };
  bool has_space = false, was_filler = false;
  for (std::size_t i = 0; i < run.size(); ++i) {
    const Glyph& glyph = run[i];
    if (is_blank(glyph)) {
      has_space = true;
      continue;
    }
    const bool is_filler = is_in_filler(run, i);
    if (open.empty()) {
      close(has_space);
    } else {
      const Glyph& last = *open.back();
      const double gap = gap_between(last, glyph) - spacing;
      // A space that takes no room parts nothing. An unknown glyph may be a space, which only its ink shows.
      has_space = has_space && std::abs(gap) > kWidestGapInWord / 3;
      if (has_space || gap > kWidestGapInWord || is_filler != was_filler || !continues_run(last, glyph) ||
          runs_leftward(last.text.front()) != runs_leftward(glyph.text.front()) ||
          (last.text.front() == kUnknownLetter) != (glyph.text.front() == kUnknownLetter)) {
        close(has_space);
      }
    }
    open.push_back(&glyph);
    has_space = false;
    was_filler = is_filler;
  }
  close(has_space);
}

/// Slanted words have no upright boxes from which their line could be put together again.
void join_slanted(std::vector<PageWord>& words) {
  std::vector<PageWord> joined;
  for (PageWord& word : words) {
    const Glyph& next = word.span;
    Glyph* last =
        joined.empty() || joined.back().is_visible != word.is_visible ? nullptr : &joined.back().span;
    const double gap = last != nullptr ? (next.start - last->end) / next.size : 0;
    if (last == nullptr || next.angle % 90 == 0 || next.angle != last->angle || std::abs(gap - 0.5) > 1 ||
        std::abs(next.baseline - last->baseline) > next.size / 2) {
      joined.push_back(std::move(word));
      continue;
    }
    last->text += (gap > kWidestGapInWord ? U" " : U"") + next.text;
    last->end = next.end;
  }
  words = std::move(joined);
}

}  // namespace

std::vector<PageWord> words_from(std::vector<Glyph> glyphs) {
  drop_overprints(glyphs);
  glyphs = with_marks_attached(std::move(glyphs));
  std::vector<PageWord> words;
  for (std::size_t first = 0, end = 1; first < glyphs.size(); first = end++) {
    while (end < glyphs.size() && continues_run(glyphs[end - 1], glyphs[end])) ++end;
    add_words(std::span(glyphs).subspan(first, end - first), words);
  }
  join_slanted(words);
  return words;
}

}  // namespace fovea::pdf
