#pragma once

// src/engine turns prompts into answers. It has no thread of its own: each request runs as straight-line code
// on its caller's thread, so sampling and callbacks hold up nobody else.
//
// One decode step goes through four files:
//   generation.cpp            the request's loop: reserve, run, sample, draft
//   schedule/scheduler.cpp    allocates KV blocks, with prefix caching and preemption
//   schedule/batcher.cpp      joins the tokens of all requests into one batch
//   model_runner.cpp          builds the ForwardBatch and runs the decoder
//
// A long prompt goes through three more, and takes a Reservation, a Turn and the device lock in that order:
//   schedule/prefill.cpp      chunked prefill, and recomputation after a preemption
//   schedule/chunk_queue.cpp  chooses which long prefill runs its next chunk
//   schedule/device_lock.cpp  time-slices that chunk against the decode steps

#include <atomic>
#include <memory>
#include <mutex>

#include "engine/media/image_encoder.h"
#include "engine/sampling/grammar_cache.h"
#include "engine/schedule/batcher.h"

namespace fovea {

namespace grammar {
class TokenTrie;
}

/// A loaded model with everything that its requests share.
class Engine {
 public:
  Engine(LoadedModel loaded, const ModelOptions& options);

  ModelStats stats() const;
  /// Leaves the work so far out of them. Call it once, before any request.
  void restart_stats() { uncounted_ = stats(); }

  /// Built by the first request that has a grammar. Only others with one wait for it.
  const grammar::TokenTrie& token_trie();

  const LoadedModel model;
  Scheduler scheduler;
  Batcher batcher;
  ImageEncoder images;
  ChunkQueue long_prefills;                      ///< one chunk runs at a time, which bounds the activations
  const std::shared_ptr<GrammarCache> grammars;  ///< a grammar may outlive the model
  std::atomic<std::int64_t> context_shifts = 0;
  std::atomic<std::int64_t> drafted_tokens = 0;
  std::atomic<std::int64_t> accepted_tokens = 0;

 private:
  ModelStats uncounted_;
  std::mutex token_trie_mutex_;
  std::shared_ptr<const grammar::TokenTrie> token_trie_;
};

}  // namespace fovea
