#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "engine/schedule/batcher.h"
#include "engine/sampling/grammar_cache.h"
#include "engine/media/image_encoder.h"

namespace fovea {

namespace grammar {
class TokenTrie;
}

/// A loaded model with everything that its requests share. Each request runs on its caller's thread.
class Engine {
 public:
  Engine(const std::string& name, const ModelOptions& options);

  /// Runs one job's long share in a pass of its own, which yields to other work.
  void run_alone(Share& share, ChunkQueue::Place& place, Output output, const std::stop_token& stop);

  ModelStats stats() const;

  /// Built by the first request that has a grammar. Only others with one wait for it.
  const grammar::TokenTrie& token_trie();

  const LoadedModel model;
  KvCache cache;  ///< used only during a turn
  Turns turns;
  Scheduler scheduler;
  ImageEncoder images;
  Batcher batcher;
  ChunkQueue prefills;                           ///< working memory is sized for one long pass
  const std::shared_ptr<GrammarCache> grammars;  ///< a grammar may outlive the model
  std::atomic<std::int64_t> context_shifts = 0;
  std::atomic<std::int64_t> drafted_tokens = 0;
  std::atomic<std::int64_t> accepted_tokens = 0;

 private:
  void run(std::span<Share* const> shares, Output output, const std::stop_token& stop);

  std::atomic<std::int64_t> passes_ = 0;
  std::atomic<std::int64_t> sequences_in_passes_ = 0;
  std::mutex token_trie_mutex_;
  std::shared_ptr<const grammar::TokenTrie> token_trie_;
};

}  // namespace fovea
