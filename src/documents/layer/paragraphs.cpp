#include "documents/layer/paragraphs.h"

#include <cmath>

#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

bool is_all(const Line& line, bool Word::*trait) {
  return line.share(trait) > 0.9F;
}

/// Words such as "log" and "max" are short, so longer ones mean prose.
int count_long_words(const Line& line) {
  return static_cast<int>(std::ranges::count_if(line.words, [](const Word* word) {
    return !word->is_maths && word->script == Script::none &&
           letters::count_in(word->text, letters::is_letter) > 3;
  }));
}

bool has_relation(const Line& line) {
  return std::ranges::any_of(line.words, [](const Word* word) {
    return letters::count_in(
               word->text, [](char32_t code) { return letters::is_one_of(code, U"=<>≤≥≈≡∼∝∈⊂⊆→⇒⇔↦∑∫"); }) > 0;
  });
}

class ParagraphFinder {
 public:
  ParagraphFinder(const Region& flow, const Sheet& sheet)
      : sheet_(sheet), area_(flow.area), lines_(lines_of(flow.words)) {
    kinds_.assign(lines_.size(), BlockKind::text);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (!sheet.body.is_monospaced && is_all(lines_[i], &Word::is_monospaced)) kinds_[i] = BlockKind::code;
    }
    mark_formulas();
    // A line of prose may be all one long name.
    for (std::size_t i = 1; i < lines_.size(); ++i) {
      if (kinds_[i] == BlockKind::code && kinds_[i - 1] == BlockKind::text && lines_[i].words.size() <= 2 &&
          step(i) < 1.35F && !letters::ends_sentence(lines_[i - 1].words.back()->text) &&
          (i + 1 == lines_.size() || kinds_[i + 1] != BlockKind::code)) {
        kinds_[i] = BlockKind::text;
      }
    }
    std::vector<float> steps;
    for (std::size_t i = 1; i < lines_.size(); ++i) {
      if (step(i) > 0.85F && has_same_font(i) && lines_[i - 1].area.width() > 0.6F * area_.width())
        steps.push_back(step(i));
    }
    usual_step_ =
        steps.size() < 2 ? 1.3F : std::min(quantile(steps, 0.3F), is_double_spaced(steps) ? 2.6F : 1.6F);
  }

  std::vector<Paragraph> find() {
    std::vector<Paragraph> paragraphs;
    for (std::size_t first = 0, end = 1; first < lines_.size(); first = end++) {
      while (end < lines_.size() && !is_set_off(end)) ++end;
      float margin = -kFar;
      for (std::size_t i = first; i < end; ++i) margin = std::max(margin, lines_[i].area.right);
      for (std::size_t i = first; i < end; ++i) {
        const bool is_early = i > first && ends_early(i - 1, first, end, margin);
        if (i == first || starts_paragraph(i, paragraphs.back(), is_early)) {
          paragraphs.push_back({kind_starting_at(i)});
        } else {
          paragraphs.back().ends_early.back() = is_early;
        }
        paragraphs.back().lines.push_back(lines_[i]);
        paragraphs.back().ends_early.push_back(false);
        paragraphs.back().area.add(lines_[i].area);
      }
    }
    return paragraphs;
  }

 private:
  /// From the line above, in ems.
  float step(std::size_t i) const {
    return (lines_[i].baseline - lines_[i - 1].baseline) / std::max(lines_[i].size, lines_[i - 1].size);
  }

  /// Widely spaced lines are one paragraph only if sentences run on through them.
  bool is_double_spaced(const std::vector<float>& steps) const {
    const auto open = std::ranges::count_if(lines_, [&](const Line& line) {
      return line.area.width() > 0.8F * area_.width() && count_words(line.words) > 4 &&
             !letters::ends_sentence(line.words.back()->text);
    });
    return 2 * open > std::ssize(steps);
  }

  bool has_same_font(std::size_t i) const {
    const Line &upper = lines_[i - 1], &lower = lines_[i];
    const auto is_close = [](float a, float b) { return std::abs(a - b) < 0.07F * a; };
    // Small capitals may make up most of a line.
    return is_close(upper.size, lower.size) || is_close(upper.words.back()->size, lower.words.front()->size);
  }

  /// A displayed formula is indented, and has a relation and hardly any words. Its other lines, such as a
  /// fraction's, lie close to that one.
  void mark_formulas() {
    const auto is_symbolic = [&](const Line& line) {
      return count_long_words(line) <= (line.share(&Word::is_maths) > 0.3F ? 1 : 0) &&
             (line.words.front()->is_maths || line.words.front()->text == "+" ||
              !is_marker(*line.words.front())) &&
             (line.area.left > area_.left + 1.4F * line.size || lines_.size() <= 3);
    };
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (!is_symbolic(lines_[i]) || !has_relation(lines_[i]) || lines_[i].share(&Word::is_maths) < 0.1F ||
          lines_[i].words.size() < 3)
        continue;
      std::size_t first = i, end = i + 1;
      const auto belongs = [&](const Line& line, float distance) {
        return is_symbolic(line) && distance < (line.share(&Word::is_maths) > 0.25F ? 2.2F : 1.1F);
      };
      while (first > 0 && belongs(lines_[first - 1], step(first))) --first;
      while (end < lines_.size() && belongs(lines_[end], step(end))) ++end;
      // The last line of an indented paragraph may be all symbols too.
      const bool goes_on = first > 0 && kinds_[first - 1] != BlockKind::formula && step(first) < 1.35F &&
                           std::abs(lines_[first].area.left - lines_[first - 1].area.left) < 1;
      if (!goes_on) std::fill(&kinds_[first], &kinds_[end - 1] + 1, BlockKind::formula);
      i = end - 1;
    }
  }

  /// Whether space or a change of font parts the line from the one above.
  bool is_set_off(std::size_t i) const {
    const Line &upper = lines_[i - 1], &lower = lines_[i];
    if (kinds_[i] != kinds_[i - 1]) return true;
    if (kinds_[i] != BlockKind::text) return step(i) > (kinds_[i] == BlockKind::code ? 3 : 2.2F);
    // The limits of a sum within a line make a line of their own.
    if (step(i) < 0.8F && count_long_words(upper) * count_long_words(lower) == 0) return false;
    if (!has_same_font(i) || upper.area.shared_width(lower.area) < -upper.size) return true;
    const bool is_full = upper.area.right > area_.right - 4 * upper.size && count_words(upper.words) > 3;
    const char32_t next = letters::first_of(lower.words.front()->text);
    const bool is_in_sentence = is_full && !letters::ends_sentence(upper.words.back()->text) &&
                                !has_marker(i) && (letters::is_lower(next) || letters::is_unspaced(next));
    if (step(i) > (is_in_sentence ? 2.3F : 1.17F * usual_step_ + 0.05F)) return true;
    if (is_in_sentence || is_all(upper, &Word::is_bold) == is_all(lower, &Word::is_bold)) return false;
    return upper.words.back()->is_bold ? !(is_full && lower.words.front()->is_bold)
                                       : lower.words.front()->is_bold;
  }

  /// Whether the first word of the next line would have had room. `margin` is that of the lines around it.
  bool ends_early(std::size_t i, std::size_t first, std::size_t end, float margin) const {
    const Line &line = lines_[i], &next = lines_[i + 1];
    const float em = line.size;
    if (end - first > 4) {
      margin = -kFar;
      for (std::size_t near = std::max(i, first + 2) - 2; near < std::min(i + 3, end); ++near)
        margin = std::max(margin, lines_[near].area.right);
    }
    float needed = em;
    if (!letters::is_unspaced(letters::first_of(next.words.front()->text))) {
      std::size_t last = 0;
      while (last + 1 < next.words.size() && !is_spaced(*next.words[last], *next.words[last + 1])) ++last;
      needed = next.words[last]->area.right - next.area.left;
    }
    return line.area.right + needed + 1.5F * em < margin &&
           !letters::is_hyphen(letters::last_of(line.words.back()->text));
  }

  bool has_marker(std::size_t i) const {
    const Words& words = lines_[i].words;
    // A lone star is a footnote's mark.
    const auto has_star = [](const Line& line) { return line.words.front()->text == "*"; };
    if (has_star(lines_[i]) && std::ranges::count_if(lines_, has_star) == 1) return false;
    const bool is_initial = words[0]->text.size() == 2 &&
                            letters::is_upper(letters::first_of(words[0]->text)) && words[0]->text[1] == '.';
    if (words.size() > 1 && is_marker(*words[0]) &&
        (!is_initial || words[1]->area.left - words[0]->area.right > 0.5F * lines_[i].size))
      return true;
    return letters::is_one_of(letters::first_of(words[0]->text), U"•●▪■◦") && words[0]->text.size() > 3;
  }

  BlockKind kind_starting_at(std::size_t i) const {
    if (kinds_[i] != BlockKind::text) return kinds_[i];
    return is_caption(lines_[i], sheet_) ? BlockKind::caption
           : has_marker(i)               ? BlockKind::list_item
                                         : BlockKind::text;
  }

  bool starts_paragraph(std::size_t i, const Paragraph& open, bool is_early) const {
    if (kinds_[i] != BlockKind::text) return false;
    const Line &upper = lines_[i - 1], &line = lines_[i];
    const float em = line.size, indent = (line.area.left - upper.area.left) / em;
    const bool has_ended = letters::ends_sentence(string_of(upper, sheet_));
    const bool is_in_list = open.kind == BlockKind::list_item;
    // Within a paragraph, a line may start with a dash or a number by chance.
    if (has_marker(i)) {
      const bool is_bullet = letters::first_of(line.words.front()->text) > U'—';
      if (is_bullet || is_early || has_ended || indent > 0.5F ||
          (is_in_list && line.area.left < open.lines.front().area.left + em / 2))
        return true;
    }
    // A field's name in bold starts an entry.
    if (has_ended && line.words.front()->is_bold && !upper.words.back()->is_bold &&
        line.words.front()->text.ends_with(':'))
      return true;
    if (line.words.front()->script == Script::raised && (has_ended || is_early)) return true;
    if (is_early && (has_ended || (is_in_list && line.area.left < open.lines.front().area.left + em / 2)))
      return true;
    if (std::abs(line.area.x() - upper.area.x()) < em / 4 || std::abs(indent) < 0.6F) return false;
    // The second line shows whether the paragraph has a first-line indent or a hanging one.
    if (open.lines.size() == 1) return is_early && indent > 0 && !is_in_list;
    return (has_ended || is_early) && !letters::is_lower(letters::first_of(line.words.front()->text));
  }

  const Sheet& sheet_;
  Area area_;
  std::vector<Line> lines_;
  std::vector<BlockKind> kinds_;
  float usual_step_ = 0;
};

}  // namespace

Words Paragraph::words() const {
  Words all;
  for (const Line& line : lines) all.insert(all.end(), line.words.begin(), line.words.end());
  return all;
}

std::vector<Paragraph> paragraphs_of(const Region& flow, const Sheet& sheet) {
  return ParagraphFinder(flow, sheet).find();
}

}  // namespace fovea::documents::layer
