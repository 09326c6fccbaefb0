#include "engine/engine.h"

#include "constraints/grammar/token_trie.h"

namespace fovea {
namespace {

/// Room for the largest grammar.
constexpr std::size_t kGrammarCacheBytes = std::size_t{64} << 20;

}  // namespace

Engine::Engine(LoadedModel loaded, const ModelOptions& options)
    : model(std::move(loaded)),
      scheduler(model, options),
      batcher(model),
      images(model, options.tile_cache_bytes, shared_pass_pixels(model), clip_cache_bytes(model, options)),
      grammars(std::make_shared<GrammarCache>(kGrammarCacheBytes)) {}

const grammar::TokenTrie& Engine::token_trie() {
  const std::lock_guard lock(token_trie_mutex_);
  if (!token_trie_) {
    std::vector<grammar::TokenTrie::Spelling> spellings;
    for (TokenId id = 0; id < model.info.vocabulary_size; ++id)
      spellings.push_back({model.tokenizer.bytes(id), model.tokenizer.is_control(id)});
    token_trie_ = std::make_shared<const grammar::TokenTrie>(spellings);
  }
  return *token_trie_;
}

ModelStats Engine::stats() const {
  ModelStats stats{.context_shifts = context_shifts,
                   .device_failure = model.device_failure(),
                   .drafted_tokens = drafted_tokens,
                   .accepted_tokens = accepted_tokens};
  scheduler.add_to(stats);
  batcher.add_to(stats);
  images.add_to(stats);
  for (const auto count : {&ModelStats::passes, &ModelStats::sequences_in_passes, &ModelStats::images_decoded,
                           &ModelStats::tiles_encoded, &ModelStats::tiles_reused, &ModelStats::drafted_tokens,
                           &ModelStats::accepted_tokens})
    stats.*count -= uncounted_.*count;
  stats.encoding_seconds -= uncounted_.encoding_seconds;
  stats.pixel_seconds -= uncounted_.pixel_seconds;
  return stats;
}

}  // namespace fovea
