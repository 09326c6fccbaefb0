#include <algorithm>
#include <utility>

#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

/// The smallest block whose box holds the middle of `box`, or null.
const Block* block_around(std::span<const Block> blocks, const Box& box) {
  const Block* around = nullptr;
  for (const Block& block : blocks) {
    if (block.box && holds(*block.box, middle_of(box)) &&
        (around == nullptr || area_of(*block.box) < area_of(*around->box)))
      around = &block;
  }
  return around;
}

/// Whether `word` starts a line although it would have fitted on the one before, as on a receipt.
bool follows_short_line(std::span<const SecondWord> words, int word) {
  Run paragraph{word, word};
  while (paragraph.first > 0 && words[paragraph.first - 1].paragraph == words[word].paragraph)
    --paragraph.first;
  while (paragraph.end < std::ssize(words) && words[paragraph.end].paragraph == words[word].paragraph)
    ++paragraph.end;
  const Box all = box_of(words, paragraph);
  const Box last = words[word - 1].second_half.value_or(words[word - 1].box);
  const bool runs_left = word >= 2 && words[word - 2].line == words[word - 1].line &&
                         words[word - 2].box.top_left.x > words[word - 1].box.top_left.x;
  const float room = runs_left ? last.top_left.x - all.top_left.x : all.bottom_right.x - last.bottom_right.x;
  return !words[word - 1].second_half && room > 1.5F * width_of(words[word].box) + width_of(all) / 20;
}

/// The runs of words that are in no block, line by line.
std::vector<Run> lost_lines(std::span<const SecondWord> words, const std::vector<int>& block_of) {
  std::vector<Run> lines;
  for (int s = 0; s < std::ssize(words); ++s) {
    if (block_of[s] != kUnlinked) continue;
    if (lines.empty() || lines.back().end != s || words[s - 1].line != words[s].line) lines.push_back({s, s});
    ++lines.back().end;
  }
  return lines;
}

/// A formula's letters are in its LaTeX, and strokes in a picture pass for words.
bool belongs_in_text(Run line, const Block* around, const Evidence& evidence) {
  constexpr float kHardlyText = 0.25F;
  const std::span<const SecondWord> words = evidence.words;
  constexpr std::size_t kFewestInAPicture = 4;
  if (around != nullptr && around->kind == BlockKind::formula) return false;
  if (evidence.sure_share < kHardlyText || (around != nullptr && around->kind == BlockKind::picture))
    return confidence_of(words, line) >= kSure &&
           Alignment::joined_key(words, line).size() >= kFewestInAPicture;
  return is_worth_restoring(words, line);
}

}  // namespace

bool is_worth_restoring(std::span<const SecondWord> words, Run run) {
  const Key key = Alignment::joined_key(words, run);
  const bool is_latin = std::ranges::all_of(key, [](char32_t code) { return code >= 'a' && code <= 'z'; });
  const bool are_scraps = is_latin && std::ssize(key) <= 2 * run.size();
  if (are_scraps) return run.size() > 1 && confidence_of(words, run) >= kSure;
  return confidence_of(words, run) >= (key.size() <= 2 ? 0.8F : key.size() <= 5 ? 0.7F : 0.5F);
}

void restore(std::vector<Block>& blocks, const Evidence& evidence, Outcome& outcome) {
  const std::span<const SecondWord> words = evidence.words;
  std::vector<Run> paragraphs;
  for (const Run line : lost_lines(words, outcome.block_of_second)) {
    const Box box = box_of(words, line);
    const Block* around = block_around(blocks, box);
    if (!belongs_in_text(line, around, evidence)) continue;
    const bool is_of_table = around != nullptr && around->kind == BlockKind::table;
    outcome.doubts.push_back({is_of_table ? Doubt::Cause::outside_table : Doubt::Cause::only_tesseract, box,
                              is_of_table ? static_cast<float>(line.size()) : errors_of(words, line),
                              text_of(words, line)});
    const bool goes_on = !paragraphs.empty() && paragraphs.back().end == line.first &&
                         words[line.first - 1].paragraph == words[line.first].paragraph &&
                         !follows_short_line(words, line.first);
    goes_on ? void(paragraphs.back().end = line.end) : paragraphs.push_back(line);
  }

  // Each goes after the block that has the word before it in Tesseract's order.
  std::vector<std::vector<Block>> after(blocks.size() + 1);
  int last_block = kUnlinked;
  for (int s = 0; const Run run : paragraphs) {
    for (; s < run.first; ++s) {
      if (outcome.block_of_second[s] != kUnlinked) last_block = outcome.block_of_second[s];
    }
    const Box box = box_of(words, run);
    const Block* around = block_around(blocks, box);
    after[(around != nullptr ? around - blocks.data() : last_block) + 1].push_back(
        {.text = {{text_of(words, run)}},
         .box = box,
         .confidence = confidence_of(words, run),
         .source = TextSource::tesseract});
  }
  std::vector<Block> all = std::move(after[0]);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    all.push_back(std::move(blocks[i]));
    std::ranges::move(after[i + 1], std::back_inserter(all));
  }
  blocks = std::move(all);
}

}  // namespace fovea::documents::reconcile
