#include "documents/reconcile/reconcile.h"

#include <algorithm>
#include <utility>

#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

bool is_unfounded(const Block& block, const Support& support, const Evidence& evidence) {
  constexpr float kLeastAgreed = 0.35F, kSureOfItself = 0.9F, kWellRead = 0.7F;
  if (support.letters == 0 || support.agreed >= kLeastAgreed * support.letters) return false;
  if (!block.box) return evidence.sure_share >= kWellRead && support.unlinked > 2 * support.unread_ink + 20;
  if (block.kind == BlockKind::formula) return false;
  // The ink's mask can miss light or faint text that the model sees.
  if (!support.holds_words && 3 * support.repeated < 2 * support.letters)
    return support.free_ink == 0 && support.unlinked == support.letters &&
           (support.letters <= 3 || (support.letters > 10 && block.confidence < kSureOfItself));
  return support.unlinked > 2 * support.unread_ink && 2 * support.unlinked > support.letters;
}

/// Words that the model lacks, and that Tesseract has seen but is not sure of.
std::vector<Dispute> unsure_lost_words(const Alignment& a) {
  constexpr float kLeastConfidence = 0.3F, kLargestFigure = 0.4F;
  std::vector<Dispute> disputes;
  for (std::size_t s = 0; s < a.second.size(); ++s) {
    const SecondWord& word = a.second[s];
    const auto explains_word = [&](const Block& block) {
      return block.box && holds(*block.box, middle_of(word.box)) &&
             (block.kind == BlockKind::formula || block.kind == BlockKind::table ||
              (block.kind == BlockKind::picture && area_of(*block.box) < kLargestFigure));
    };
    if (a.link_of_second[s] == kUnlinked && word.confidence >= kLeastConfidence &&
        std::ranges::none_of(a.blocks, explains_word))
      disputes.push_back({word.box, word.confidence < kSure && word.key.size() > 2
                                        ? static_cast<float>(word.key.size())
                                        : 0});
  }
  return disputes;
}

/// Joins disputes that lie within a few lines of each other.
std::vector<Dispute> joined_disputes(const std::vector<Dispute>& disputes, const Evidence& evidence) {
  std::vector<Dispute> joined;
  for (Dispute dispute : disputes) {
    for (std::size_t absorbed = 1; absorbed > 0;) {
      const Box near = grown(dispute.box, 12 * evidence.letter_width, 5 * evidence.ink.letter_height);
      absorbed = std::erase_if(joined, [&](const Dispute& other) {
        if (!overlap(near, other.box)) return false;
        dispute = {united(dispute.box, other.box), dispute.letters + other.letters};
        return true;
      });
    }
    joined.push_back(dispute);
  }
  return joined;
}

/// The model's boxes can drift away from their text. One that misses most of its words is put around them.
void move_boxes_to_words(const Alignment& a) {
  struct Found {
    std::optional<Box> box;
    int outside_lead = 0;
  };
  std::vector<Found> found(a.blocks.size());
  for (const Link& link : a.links) {
    const int block = a.model[link.model.first].block;
    const Box box = box_of(a.second, link.second);
    found[block].box = united(found[block].box.value_or(box), box);
    found[block].outside_lead += a.is_in_block(link.second.first, block) ? -1 : 1;
  }
  for (std::size_t block = 0; block < found.size(); ++block) {
    if (found[block].outside_lead <= 0 || !a.blocks[block].more_boxes.empty()) continue;
    a.blocks[block].box = found[block].box;
    a.blocks[block].corners.reset();
  }
}

void note_unread_ink(std::span<const Block> blocks, const Evidence& evidence, Outcome& outcome) {
  constexpr float kWordInHeights = 3;
  std::vector<Box> boxes;
  for (const Block& block : blocks) {
    if (!block.box) return;
    boxes.push_back(*block.box);
    boxes.insert(boxes.end(), block.more_boxes.begin(), block.more_boxes.end());
  }
  for (std::size_t s = 0; s < evidence.words.size(); ++s) {
    if (outcome.block_of_second[s] != kUnlinked) boxes.push_back(evidence.words[s].box);
  }
  // A thin run is a dashed line.
  for (const Box& run : uncovered_ink(evidence.ink, boxes)) {
    if (height_of(run) < evidence.ink.letter_height) continue;
    const float words = width_of(run) * evidence.ink.aspect / height_of(run) / kWordInHeights;
    outcome.doubts.push_back({Doubt::Cause::unread_ink, run, words / 2});
  }
}

}  // namespace

void drop_unfounded_blocks(std::vector<Block>& blocks, const Evidence& evidence) {
  const std::vector<Support> supports = support_of(align(blocks, evidence.words), evidence);
  std::vector<Block> kept;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!is_unfounded(blocks[i], supports[i], evidence)) kept.push_back(std::move(blocks[i]));
  }
  blocks = std::move(kept);
}

float agreement(std::vector<Block> blocks, const Evidence& evidence) {
  constexpr float kCostOfUnlinked = 0.25F, kWorthOfSimilar = 0.6F;
  float letters = 0;
  for (const Support& support : support_of(align(blocks, evidence.words), evidence)) {
    const float similar = support.letters - support.agreed - support.unlinked;
    letters += support.agreed + kWorthOfSimilar * similar -
               kCostOfUnlinked * std::max(0.0F, support.unlinked - support.unread_ink);
  }
  return letters;
}

std::vector<Dispute> disputes_of(std::vector<Block> blocks, const Evidence& evidence) {
  constexpr float kFewestLetters = 40, kFewestInATable = 8;
  const Alignment alignment = align(blocks, evidence.words);
  if (is_beyond_the_model(alignment)) return {};
  std::vector<Dispute> disputes = joined_disputes(unsure_lost_words(alignment), evidence);
  std::erase_if(disputes, [&](const Dispute& dispute) { return dispute.letters < kFewestLetters; });
  for (Dispute& dispute : disputes) {
    const Box own = dispute.box;
    for (const Block& block : blocks) {
      if (block.box && block.kind != BlockKind::picture && overlap(own, *block.box))
        dispute.box = united(dispute.box, *block.box);
    }
  }
  // Tesseract cannot put back a table's cells, however sure it is of their words.
  const std::vector<Support> supports = support_of(alignment, evidence);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].box && blocks[i].kind == BlockKind::table && supports[i].missed >= kFewestInATable)
      disputes.push_back({*blocks[i].box, kFewestLetters + supports[i].missed, true});
  }
  std::ranges::stable_sort(disputes, std::greater(), &Dispute::letters);
  return disputes;
}

void drop_stray_end(std::vector<Block>& blocks, const Evidence& evidence) {
  constexpr float kShortWord = 4;
  std::vector<Support> supports = support_of(align(blocks, evidence.words), evidence);
  for (; !blocks.empty(); blocks.pop_back(), supports.pop_back()) {
    const Support& last = supports.back();
    const bool is_confirmed = last.agreed >= kShortWord && 3 * last.agreed >= last.letters;
    const bool has_ink = last.letters > kShortWord && last.unlinked <= 2 * last.unread_ink;
    if (is_confirmed || has_ink) break;
  }
}

std::vector<Concern> reconcile(std::vector<Block>& blocks, const WordOdds& odds, const Evidence& evidence) {
  drop_unfounded_blocks(blocks, evidence);
  const Alignment alignment = align(blocks, evidence.words);
  move_boxes_to_words(alignment);
  Outcome outcome = mend(alignment, odds, evidence);
  // Words that were put back beside a misplaced one are out of order too.
  const std::vector<Doubt> jumps = passages_out_of_order(align(blocks, evidence.words), evidence);
  outcome.doubts.insert(outcome.doubts.end(), jumps.begin(), jumps.end());
  restore(blocks, evidence, outcome);
  note_unread_ink(blocks, evidence, outcome);
  return concerns_from(std::move(outcome.doubts), model_words(blocks).size(), evidence.ink);
}

}  // namespace fovea::documents::reconcile
