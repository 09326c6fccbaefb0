#include "engine/engine.h"

#include <algorithm>

#include "constraints/grammar/token_trie.h"

namespace fovea {
namespace {

/// Room for the largest grammar.
constexpr std::size_t kGrammarCacheBytes = std::size_t{64} << 20;

/// The prompt rows that may ride with running streams: about 50 ms of work.
int rows_beside_streams(const LoadedModel& model) {
  constexpr double kMultiplyAddsPerThread = 4e9;
  constexpr double kMultiplyAddsOnAGpu = 3e11;
  const double work = model.info.uses_gpu ? kMultiplyAddsOnAGpu : kMultiplyAddsPerThread * model.info.threads;
  const double rows = work / model.network.decoder.weight_elements({});
  return static_cast<int>(std::clamp<double>(rows, 1, model.batch_rows));
}

}  // namespace

Engine::Engine(const std::string& name, const ModelOptions& options)
    : model(load_model(name, options)),
      cache(model.cache),
      turns(*model.pool),
      scheduler(model, cache.page_bytes, options),
      images(model, turns, options.tile_cache_bytes),
      batcher(turns, rows_beside_streams(model),
              [this](std::span<Share* const> shares) { run(shares, Output::logits, {}); }),
      grammars(std::make_shared<GrammarCache>(kGrammarCacheBytes)) {}

void Engine::run_alone(Share& share, ChunkQueue::Place& place, Output output, const std::stop_token& stop) {
  ChunkQueue::Chunk chunk(place, stop);
  scheduler.catch_up(*share.job);
  share.first_row = share.job->sequence.length();
  share.end_row = share.job->pass_end;
  chunk.count(share.rows());
  const Turns::Long turn(turns, stop);
  run(std::array{&share}, output, stop);
}

void Engine::run(std::span<Share* const> shares, Output output, const std::stop_token& stop) {
  Step step(model, cache);
  run_pass(step, shares, output, stop);
  ++passes_;
  sequences_in_passes_ += std::ssize(shares);
}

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
  ModelStats stats{.passes = passes_,
                   .sequences_in_passes = sequences_in_passes_,
                   .context_shifts = context_shifts,
                   .device_failure = model.device->failure(),
                   .drafted_tokens = drafted_tokens,
                   .accepted_tokens = accepted_tokens};
  scheduler.add_to(stats);
  images.add_to(stats);
  return stats;
}

}  // namespace fovea
