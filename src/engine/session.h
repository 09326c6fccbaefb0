#pragma once

#include <string>
#include <vector>

#include "engine/kv_sequence.h"
#include "engine/planner.h"
#include "engine/tile_cache.h"

namespace fovea {

/// A prompt and its growing answer in the cache. It outlives a request, so the next one can reuse the rows
/// that they have in common.
class Session {
 public:
  Session(const LoadedModel& model, KvCache& cache, std::shared_ptr<PagePool> pages, TileCache& tiles)
      : model_(model), cache_(cache), tiles_(tiles), sequence_(std::move(pages), {}) {}

  /// Returns how many of the prompt's rows are in the cache already.
  int start(PlannedPrompt prompt, bool reuse);

  void append(TokenId token);
  std::span<const TokenId> tokens() const { return prompt_.tokens; }

  /// Runs the rows that are not in the cache yet, and returns the logits of the last.
  Rows advance(const GenerationOptions& options);

 private:
  int common_rows(const PlannedPrompt& other, const std::vector<std::string>& other_keys) const;
  Rows run_chunk(int end, const std::stop_token& stop);

  const LoadedModel& model_;
  KvCache& cache_;
  TileCache& tiles_;
  KvSequence sequence_;
  PlannedPrompt prompt_;
  bool answering_ = false;
  std::vector<std::string> image_keys_;
  std::vector<Tensor> image_rows_;
};

}  // namespace fovea
