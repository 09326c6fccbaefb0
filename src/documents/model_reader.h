#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "documents/attempt.h"
#include "documents/markup/markup.h"
#include "documents/scan/scan.h"
#include "fovea/documents/reader.h"

namespace fovea::documents {

/// The prompt that makes a model read a page, and the parser for its output.
struct ReadingConvention {
  std::string prompt;  ///< empty for a general model
  std::function<std::vector<Block>(std::span<const AnswerToken>)> parse;
  float doubtful_below = 0;           ///< a block's confidence
  bool prefers_cleaned_page = false;  ///< it reads better without margins and dot leaders
  std::optional<TokenId> empty_cell;  ///< banned in tables of contents
  OcrConvention ocr;                  ///< the defaults, for a general model

  /// For the crop of such a block. Empty if the model has none for that kind.
  std::string region_prompt(BlockKind kind) const;
};

ReadingConvention convention_of(const Model& model);

/// Moves the block from fractions of `frame` to fractions of the page.
void place_on_page(Block& block, const Box& frame);

/// What the model is asked to read.
struct ModelTask {
  Box frame = kWholePage;  ///< the part of the page that it is shown
  std::string prompt;
  ImageBudget image_budget;
  Sampling sampling;
  std::string prediction;  ///< drafts for speculative decoding
  int lines = 0;           ///< at least as many as the frame has; more equal lines than that are a loop
  std::function<bool(std::string_view token)> gives_up;  ///< optional; true ends the answer
  std::optional<BlockKind> region;                       ///< if the frame is one block, its kind
};

/// Runs the model on one page or parts of it.
class ModelReader {
 public:
  ModelReader(Model model, const ReadingConvention& convention, const ReadOptions& options,
              const PageEvents& events, const std::stop_token& stop)
      : model_(std::move(model)), convention_(convention), options_(options), events_(events), stop_(stop) {}

  /// The attempt's boxes are on the whole page.
  Attempt read(const RgbImage& page, const ModelTask& task);

  /// Reads all the frames at once, so that they share their forward passes. The events of each come once it
  /// is read, in order. Each task's `gives_up` runs on a thread of its own.
  std::vector<Attempt> read_all(const RgbImage& page, std::span<const ModelTask> tasks);

  /// The smallest budget at which the model sees a picture of this size at `scale`, or as large as it can.
  ImageBudget budget_for(Size size, float scale) const;

  const Model& model() const { return model_; }
  const ReadingConvention& convention() const { return convention_; }
  int attempts() const { return attempts_; }

 private:
  std::pair<Attempt, Completion> answer(const RgbImage& page, const ModelTask& task, const PageEvents& events,
                                        const std::stop_token& stop);

  Model model_;
  const ReadingConvention& convention_;
  const ReadOptions& options_;
  const PageEvents& events_;
  const std::stop_token& stop_;
  int attempts_ = 0;
};

}  // namespace fovea::documents
