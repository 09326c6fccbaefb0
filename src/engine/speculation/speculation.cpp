#include "engine/speculation/speculation.h"

#include <algorithm>

#include "device/tensor.h"

namespace fovea {

std::shared_ptr<const DraftSources> draft_sources(const LoadedModel& model, const PlannedPrompt& prompt,
                                                  int generated, const GenerationOptions& options) {
  if (!options.speculate) return nullptr;
  // A token without an embedding would fail the pass for all who share it, and nothing follows a stop token.
  const auto text_of = [&](std::vector<TokenId> tokens) {
    const auto is_useless = [&](TokenId token) {
      return token >= model.info.vocabulary_size ||
             (!options.ignore_stop_tokens && std::ranges::count(model.stop_tokens, token) > 0);
    };
    std::ranges::replace_if(tokens, is_useless, NgramIndex::kGap);
    return NgramIndex(std::move(tokens));
  };
  std::vector<TokenId> words(prompt.tokens.begin(), prompt.tokens.end() - generated);
  for (int index = 0; index < std::ssize(words); ++index) {
    if (prompt.is_image_token(index)) words[index] = NgramIndex::kGap;
  }
  // Control tokens are safe here, since a guess stays only if the model chooses it too.
  return std::make_shared<DraftSources>(DraftSources{
      .prediction = text_of(model.tokenizer.encode(PromptText::markup(options.prediction), false)),
      .prompt = text_of(std::move(words))});
}

int room_for_drafts(const LoadedModel& model, const PlannedPrompt& prompt, int batch_size) {
  // On a GPU, every mixture of draft counts in a batch would need a graph of its own.
  if (model.info.uses_gpu && batch_size > 1) return 0;
  // Drafts stay in the last token's KV block, so they never cause a preemption.
  int room =
      std::min(kKvBlockSize - 1 - (prompt.size() - 1) % kKvBlockSize, model.info.context - prompt.size());
  // Every draft gives a row of logits, which is 1 MB in the largest vocabularies.
  constexpr int kMostDecodeTokens = 128;
  const int tokens_of_each =
      std::min(kMostDecodeTokens, model.prefill_chunk_tokens) / std::max(batch_size, 1);
  room = std::min(room, std::max(tokens_of_each - 1, 0));
  const Decoder& decoder = model.network.decoder;
  // Every draft also leaves a snapshot of the recurrent state.
  constexpr std::size_t kMostSnapshotBytes = 512 << 20;
  if (const std::size_t bytes = decoder.state_layout.recurrent_bytes * std::max(batch_size, 1); bytes > 0) {
    // Two states are the sequence's own, from before and after the pass.
    const std::size_t spare = std::max<std::size_t>(model.running_state_budget_bytes / bytes, 2) - 2;
    room = static_cast<int>(std::min<std::size_t>(room, std::min(spare, kMostSnapshotBytes / bytes)));
  }
  while (decoder.variant(false, prompt.size() + room) != decoder.variant(false, prompt.size())) --room;
  return room;
}

int usable_drafts(const LoadedModel& model, int drafts) {
  // Up to eight tokens, back ends multiply by their kernels for vectors.
  constexpr int kManyDrafts = 7;
  constexpr int kFewDrafts = 3;
  if (!model.info.uses_gpu) return drafts;
  return drafts >= kManyDrafts ? kManyDrafts : std::min(drafts, kFewDrafts);
}

}  // namespace fovea
