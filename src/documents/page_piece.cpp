#include "documents/page_piece.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "documents/concerns.h"
#include "documents/markup/labelled.h"
#include "documents/prediction.h"
#include "documents/reconcile/reconcile.h"
#include "documents/reconcile/watch.h"
#include "documents/scan/boxes.h"
#include "documents/scan_regions.h"

namespace fovea::documents {
namespace {

std::size_t text_size(const std::vector<Block>& blocks) {
  std::size_t size = 0;
  for (const Block& block : blocks) size += plain_text(block).size();
  return size;
}

/// The model may give a table's box and no cells.
bool is_empty_table(const Block& block) {
  return block.kind == BlockKind::table && block.cells.empty();
}

Sampling sampling_after(const Loop& loop, const Sampling& last, const ModelReader& model) {
  return sampling_after_loop(loop, last, [&](TokenId token) { return model.model().token_bytes(token); });
}

/// Reads again while the answer loops, and keeps the first that does not, or else the longest.
Attempt read_past_loops(ModelReader& model, const RgbImage& page, ModelTask task, int retries) {
  Attempt best = model.read(page, task);
  for (std::optional<Loop> loop = best.loop; loop && retries > 0; --retries) {
    task.sampling = sampling_after(*loop, task.sampling, model);
    Attempt other = model.read(page, task);
    loop = other.loop;
    if (other.is_complete() || text_size(other.blocks) > text_size(best.blocks)) best = std::move(other);
  }
  return best;
}

std::optional<Concern> limit_reached(const Attempt& attempt, const ReadOptions& options) {
  if (attempt.finish == FinishReason::context_full)
    return Concern{Concern::Kind::cut_short, "the model's text was cut because the context was full"};
  if (attempt.finish != FinishReason::max_tokens) return std::nullopt;
  return Concern{Concern::Kind::cut_short,
                 fmt::format("the model's text was cut at the limit of {} tokens", *options.max_tokens)};
}

/// The blocks with `others` in place of those in `region`, or after those above it.
std::vector<Block> with_region_replaced(std::vector<Block> blocks, const Box& region,
                                        std::vector<Block> others) {
  const auto is_inside = [&](const Block& block) {
    return block.box && holds(region, middle_of(*block.box)) && area_of(*block.box) <= area_of(region);
  };
  auto place = std::ranges::find_if(blocks, is_inside) - blocks.begin();
  if (place == std::ssize(blocks)) {
    place = blocks.rend() - std::find_if(blocks.rbegin(), blocks.rend(), [&](const Block& block) {
              return block.box && !is_header_or_footer(block) && shared_width(*block.box, region) > 0 &&
                     middle_of(*block.box).y < middle_of(region).y;
            });
  }
  std::erase_if(blocks, is_inside);
  // The first and last lines of a crop are not the page's.
  for (Block& block : others) block.kind = is_header_or_footer(block) ? BlockKind::text : block.kind;
  blocks.insert(blocks.begin() + place, others.begin(), others.end());
  return blocks;
}

class Transcription {
 public:
  Transcription(const Scan& piece, ModelReader& model, Tesseract& tesseract, const ReadOptions& options)
      : piece_(piece),
        model_(model),
        options_(options),
        evidence_(second_reading(piece, tesseract), piece.ink,
                  [&tesseract](const std::string& word) { return tesseract.knows(word); }) {}

  PieceText run(const std::string& prediction) {
    const std::vector<Block> regions = model_.convention().ocr.reads_regions
                                           ? regions_of_scan(evidence_, rules_of(piece_.pixels))
                                           : std::vector<Block>();
    Attempt first = regions.empty() ? read_whole(prediction) : read_regions(regions);
    PieceText text{std::move(first.blocks)};
    if (model_.convention().prefers_cleaned_page && !limit_reached(first, options_))
      read_disputes_again(text.blocks);
    std::erase_if(text.blocks, is_empty_table);
    text.concerns = reconcile::reconcile(text.blocks, odds_, evidence_);
    if (std::optional<Concern> cause = limit_reached(first, options_)) {
      text.concerns.insert(text.concerns.begin(), std::move(*cause));
    } else if (!first.is_complete() && !text.concerns.empty()) {
      text.concerns.insert(
          text.concerns.begin(),
          {Concern::Kind::loop, "the model was stopped, since it repeated itself or strayed from the page"});
    }
    text.words = reconcile::placed_words(text.blocks, evidence_);
    return text;
  }

 private:
  ModelTask task_for(const Box& frame) const {
    return {.frame = frame,
            .prompt = options_.prompt,
            .image_budget = options_.image_budget,
            .sampling = model_.convention().ocr.sampling,
            .prediction = prediction_from(evidence_.text_in(frame)),
            .lines = piece_.ink.lines};
  }

  Attempt read_whole(const std::string& prediction) {
    ModelTask task = task_for(kWholePage);
    if (!prediction.empty()) task.prediction = prediction;
    if (options_.straightens && model_.convention().prefers_cleaned_page) clean(task);
    Attempt first = read(task);
    if (!first.loop || first.loop->cycle.size() > 2) return first;
    // Banning an ornament cures its loop. A penalty would only make the model invent other words.
    const std::size_t banned = task.sampling.logit_bias.size();
    task.sampling = sampling_after(*first.loop, task.sampling, model_);
    return task.sampling.logit_bias.size() > banned ? read(task) : first;
  }

  /// One attempt of all the crops' blocks, which ends as the worst of them did. Pictures are not read.
  Attempt read_regions(const std::vector<Block>& regions) {
    std::vector<ModelTask> tasks;
    for (const Block& region : regions) {
      if (region.kind == BlockKind::picture) continue;
      ModelTask& task = tasks.emplace_back(watched(task_for(*region.box)));
      const std::string prompt = model_.convention().region_prompt(region.kind);
      if (!prompt.empty()) task.prompt = prompt;
      task.lines = std::min(task.lines, static_cast<int>(height_of(task.frame) / piece_.ink.letter_height));
      task.region = region.kind;
    }
    std::vector<Attempt> crops = model_.read_all(piece_.pixels, tasks);
    Attempt all;
    auto next = crops.begin();
    for (const Block& region : regions) {
      if (region.kind == BlockKind::picture) {
        all.blocks.push_back(region);
        continue;
      }
      Attempt& own = *next++;
      odds_.add(own.answer);
      markup::fit_to_region(own.blocks, region);
      if (own.finish == FinishReason::cut) reconcile::drop_stray_end(own.blocks, evidence_);
      if (!own.is_complete() && !limit_reached(all, options_)) all.finish = own.finish;
      std::ranges::move(own.blocks, std::back_inserter(all.blocks));
    }
    reconcile::leave_out_unknown_script(evidence_, all.blocks, true);
    return all;
  }

  /// With a watch that stops an answer which strays from the frame.
  ModelTask watched(ModelTask task) const {
    if (options_.guards_loops) {
      task.gives_up = [watch = reconcile::AnswerWatch(evidence_, task.frame)](
                          std::string_view token) mutable { return watch.has_strayed(token); };
    }
    return task;
  }

  Size size_of(const Box& frame) const {
    const Rect rect = in_pixels(frame, piece_.pixels.size);
    return {std::max(1, rect.width), std::max(1, rect.height)};
  }

  float letter_pixels() const {
    return piece_.ink.letter_height * static_cast<float>(piece_.pixels.size.height);
  }

  /// Leaves out the margins and any dot leaders. Large print that Tesseract has read well is shown
  /// smaller if that saves a third of the tiles. A lesser saving is not worth the stretched letters.
  void clean(ModelTask& task) {
    constexpr int kMostLinesForALeader = 5;
    constexpr float kShrinking = 0.75F, kWellRead = 0.88F, kLetterOfAPage = 12;
    task.frame = without_margins(piece_.pixels);
    const Size size = size_of(task.frame);
    const auto full = model_.model().image_cost(size, task.image_budget);
    const float scale = kShrinking * static_cast<float>(full.size.height) / static_cast<float>(size.height);
    const ImageBudget smaller = model_.budget_for(size, 0.99F * scale);
    if (scale * letter_pixels() >= kLetterOfAPage && evidence_.sure_share >= kWellRead &&
        3 * model_.model().image_cost(size, smaller).tiles <= 2 * full.tiles)
      task.image_budget = smaller;
    tidied_ = piece_.pixels;
    const int leaders = erase_leaders(tidied_);
    if (leaders == 0) tidied_ = {};
    if (const std::optional<TokenId> empty_cell = model_.convention().empty_cell;
        empty_cell && leaders * kMostLinesForALeader > piece_.ink.lines)
      task.sampling.logit_bias = {{*empty_cell, -std::numeric_limits<float>::infinity()}};
  }

  Attempt read(const ModelTask& task) {
    Attempt attempt = model_.read(tidied_.pixels.empty() ? piece_.pixels : tidied_, watched(task));
    odds_.add(attempt.answer);
    reconcile::leave_out_unknown_script(evidence_, attempt.blocks);
    if (attempt.finish == FinishReason::cut) reconcile::drop_stray_end(attempt.blocks, evidence_);
    return attempt;
  }

  /// The crops of a page may cost as many tiles as three quarters of it.
  void read_disputes_again(std::vector<Block>& blocks) {
    constexpr float kLetterOfACrop = 10;  // pixels
    int tiles_left = model_.model().image_cost(piece_.pixels.size, options_.image_budget).tiles * 3 / 4;
    float best = reconcile::agreement(blocks, evidence_);
    for (const reconcile::Dispute& dispute : reconcile::disputes_of(blocks, evidence_)) {
      ModelTask task = task_for(grown(dispute.box, 2 * evidence_.letter_width, piece_.ink.letter_height));
      if (dispute.is_table) task.prompt = model_.convention().region_prompt(BlockKind::table);
      const Size size = size_of(task.frame);
      task.image_budget = model_.budget_for(size, kLetterOfACrop / letter_pixels());
      const int tiles = model_.model().image_cost(size, task.image_budget).tiles;
      if (tiles > tiles_left) continue;
      tiles_left -= tiles;
      std::vector<Block> other = with_region_replaced(blocks, task.frame, read(task).blocks);
      const float agreement = reconcile::agreement(other, evidence_);
      if (agreement > best) std::tie(best, blocks) = std::pair(agreement, std::move(other));
    }
  }

  const Scan& piece_;
  ModelReader& model_;
  const ReadOptions& options_;
  reconcile::Evidence evidence_;
  reconcile::WordOdds odds_;
  RgbImage tidied_;  ///< the piece's pixels without dot leaders; empty if it has none
};

}  // namespace

PieceText transcribe(const Scan& piece, const std::string& prediction, ModelReader& model,
                     Tesseract& tesseract, const ReadOptions& options) {
  return Transcription(piece, model, tesseract, options).run(prediction);
}

PieceText answer_about(const Scan& piece, const std::string& prediction, ModelReader& model,
                       const ReadOptions& options) {
  constexpr int kMostRetries = 2;
  Attempt best = read_past_loops(model, piece.pixels,
                                 {kWholePage, options.prompt, options.image_budget,
                                  model.convention().ocr.sampling, prediction, piece.ink.lines},
                                 kMostRetries);
  PieceText text{std::move(best.blocks)};
  std::erase_if(text.blocks, is_empty_table);
  if (best.loop) {
    text.concerns.push_back(
        {Concern::Kind::loop, "the model kept repeating itself; the text ends where that began"});
  } else if (std::optional<Concern> cause = limit_reached(best, options)) {
    text.concerns.push_back(std::move(*cause));
  }
  note_doubtful_blocks(text.blocks, model.convention().doubtful_below, text.concerns);
  return text;
}

}  // namespace fovea::documents
