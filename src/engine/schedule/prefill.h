#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace fovea {

/// One request's chunked prefill, with the encoding of its images. It keeps their embeddings until the
/// request ends, so recomputing a preempted sequence does not run the vision tower again.
class Prefill {
 public:
  Prefill(Engine& engine, const GenerationOptions& options, Backpressure& backpressure)
      : engine_(engine), options_(options), backpressure_(backpressure) {}

  /// Prefills a whole prompt, reports progress, and calls `on_chunk` after each pass. Returns how many tokens
  /// came from the prefix cache.
  int run(ScheduledSequence& sequence, Output output, const std::function<void(BatchEntry&)>& on_chunk);

  /// Runs one pass: the short entries, decode tokens of sibling choices included, through the Batcher, and
  /// then at most one long chunk. If it first has to encode images or send the first progress report, it
  /// releases the reservation and returns nothing, and the caller reserves again.
  std::vector<BatchEntry> step(Scheduler::Reservation& reservation, Output output);

 private:
  /// The images that the sequence's uncomputed tokens need and that are not encoded yet.
  std::vector<int> missing_images(const ScheduledSequence& sequence) const;
  void encode(const PlannedPrompt& prompt, std::span<const int> images);
  BatchEntry entry_for(ScheduledSequence& sequence) const;
  /// Runs the next chunk of a prefill that is too long to share a batch, unless it is preempted while it
  /// waits.
  std::optional<BatchEntry> run_long_chunk(Scheduler::Reservation& reservation, ScheduledSequence& sequence,
                                           Output output);
  void report(int done);
  void report(const Progress& progress);

  struct PromptProgress {
    int total;
    int computed = 0;
    bool has_begun = false;
  };

  Engine& engine_;
  const GenerationOptions& options_;
  Backpressure& backpressure_;
  std::map<std::string, Tensor> image_embeddings_;  ///< by image_key
  std::optional<PromptProgress> progress_;          ///< only during run(), so a recomputation reports nothing
  std::optional<ChunkQueue::Ticket> ticket_;        ///< among the long prefills, from one chunk to the next
};

}  // namespace fovea
