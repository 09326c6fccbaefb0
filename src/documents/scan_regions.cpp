#include "documents/scan_regions.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/utf8.h"
#include "documents/concerns.h"
#include "documents/layer/blocks.h"
#include "documents/markup/text.h"
#include "documents/scan/boxes.h"

namespace fovea::documents {
namespace {

/// Of a word or a line, in fractions of the page's height.
struct TypeSize {
  float em = 0;
  float baseline = 0;
};

/// A word's box is as high as its letters reach.
TypeSize type_of_word(const SeenWord& word) {
  const float rise = word.text.find_first_not_of("acegmnopqrsuvwxyz.,:;-") == markup::kNowhere ? 0.5F : 0.72F;
  const float drop = word.text.find_first_of("gjpqy()[]") == markup::kNowhere ? 0 : 0.21F;
  const float em = height_of(word.box) / (rise + drop);
  return {em, word.box.bottom_right.y - drop * em};
}

/// The median of the words that have letters or digits, or else of all.
TypeSize type_of_words(std::span<const SeenWord> words) {
  const auto is_word = [](const SeenWord& word) { return !words_of(word.text).empty(); };
  const bool has_word = std::ranges::any_of(words, is_word);
  std::vector<float> ems, baselines;
  for (const SeenWord& word : words) {
    if (has_word && !is_word(word)) continue;
    const TypeSize type = type_of_word(word);
    ems.push_back(type.em);
    baselines.push_back(type.baseline);
  }
  return {layer::quantile(ems, 0.5F), layer::quantile(baselines, 0.5F)};
}

/// The text layer that the page would have if its usual type were 10 points.
PageLayer layer_of_scan(const reconcile::Evidence& evidence, const std::vector<Box>& rules) {
  constexpr float kUsualPoints = 10, kSameSize = 0.18F, kLettersOfADrawing = 8;
  const Ink& ink = evidence.ink;
  const float usual = std::max(type_of_words(evidence.seen).em, 0.002F);
  PageLayer layer{.width = ink.aspect * kUsualPoints / usual, .height = kUsualPoints / usual};
  for (auto first = evidence.seen.begin(); first != evidence.seen.end();) {
    const auto end = std::find_if(first, evidence.seen.end(),
                                  [&](const SeenWord& word) { return word.line != first->line; });
    auto [em, baseline] = type_of_words({first, end});
    if (em < usual / 2 || std::abs(em / usual - 1) < kSameSize) em = usual;
    for (; first != end; ++first) {
      layer.words.push_back({.text = first->text,
                             .box = {{first->box.top_left.x, baseline - 0.8F * em},
                                     {first->box.bottom_right.x, baseline + 0.2F * em}},
                             .size = em * layer.height,
                             .ends_in_space = first + 1 == end || first[1].follows_space});
    }
  }
  for (const Box& rule : rules) layer.shapes.push_back({LayerShape::Kind::rule, rule});
  for (const Box& mark : ink.marks) {
    if (std::min(width_of(mark) * ink.aspect, height_of(mark)) > kLettersOfADrawing * ink.letter_height)
      layer.shapes.push_back({LayerShape::Kind::picture, mark});
  }
  return layer;
}

/// Chinese, Japanese and Korean prose has short words, or no spaces to count them by.
bool has_east_asian_words(std::string_view text) {
  constexpr char32_t kFirstKana = 0x3041, kLastHangul = 0xD7A3;
  int letters = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    letters += character.code >= kFirstKana && character.code <= kLastHangul ? 1 : 0;
    at += character.size;
  }
  return letters > 3;
}

/// A scan has no fonts to show its maths.
bool reads_as_formula(const Block& block) {
  const std::string text = plain_text(block);
  const auto words = std::ranges::count_if(words_of(text), [](const std::string& word) {
    return count_characters(word) > 3 && !markup::is_digit(word.front());
  });
  return markup::contains(text, "=") && words < 2 && !has_east_asian_words(text);
}

/// So that a crop cuts no letter, accent or fraction in two.
Box with_whole_marks(const Box& box, const Ink& ink) {
  Box whole = box;
  for (const Box& mark : ink.marks) {
    if (holds(box, middle_of(mark))) whole = united(whole, mark);
  }
  return whole;
}

/// Each run goes after the last region that lies above it, or beside it to the left.
void add_unread_ink(std::vector<Block>& regions, const Ink& ink) {
  std::vector<Box> boxes;
  for (const Block& region : regions) boxes.push_back(*region.box);
  for (const Box& run : uncovered_ink(ink, boxes)) {
    if (height_of(run) < ink.letter_height) continue;  // a dashed line
    const Box box = grown(run, ink.letter_height / ink.aspect, ink.letter_height / 2);
    const auto before = std::find_if(regions.rbegin(), regions.rend(), [&](const Block& region) {
      const bool is_to_the_left =
          shared_height(*region.box, run) > 0 && region.box->top_left.x < run.top_left.x;
      return is_to_the_left ||
             (shared_width(*region.box, run) > 0 && region.box->top_left.y < run.top_left.y);
    });
    regions.insert(before.base(), {.box = box});
  }
}

/// What two crops share would be read twice. The larger gives its kind, and the earlier its place.
void join_overlapping(std::vector<Block>& regions, const Ink& ink) {
  const auto share_text = [&](const Block& a, const Block& b) {
    return a.kind != BlockKind::picture && b.kind != BlockKind::picture &&
           shared_height(*a.box, *b.box) > ink.letter_height &&
           shared_width(*a.box, *b.box) * ink.aspect > ink.letter_height;
  };
  for (std::size_t later = 1; later < regions.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      Block &first = regions[earlier], &second = regions[later];
      if (!share_text(first, second)) continue;
      const Box both = united(*first.box, *second.box);
      if (area_of(*second.box) > area_of(*first.box)) first = second;
      first.box = both;
      regions.erase(regions.begin() + static_cast<std::ptrdiff_t>(later));
      later = earlier > 0 ? earlier - 1 : 0;  // the joined one may now meet any other
      break;
    }
  }
}

}  // namespace

std::vector<Block> regions_of_scan(const reconcile::Evidence& evidence, const std::vector<Box>& rules) {
  constexpr float kHardlyRead = 0.25F;
  constexpr std::size_t kMostRegions = 200;
  if (evidence.sure_share < kHardlyRead) return {};
  const layer::Sheet sheet = layer::sheet_of(layer_of_scan(evidence, rules));
  std::vector<Block> regions;
  for (const layer::LayerBlock& made : layer::blocks_of(sheet, 1, "")) {
    const bool is_formula = made.block.kind == BlockKind::text && reads_as_formula(made.block);
    regions.push_back(
        {.kind = is_formula ? BlockKind::formula : made.block.kind,
         .level = made.block.level,
         .box = with_whole_marks(sheet.box_of(made.area.grown(sheet.body.size / 6), 0), evidence.ink),
         .is_unique = made.block.is_unique});
  }
  add_unread_ink(regions, evidence.ink);
  const auto is_picture = [](const Block& region) { return region.kind == BlockKind::picture; };
  if (regions.size() > kMostRegions || std::ranges::all_of(regions, is_picture)) return {};
  join_overlapping(regions, evidence.ink);
  return regions;
}

}  // namespace fovea::documents
