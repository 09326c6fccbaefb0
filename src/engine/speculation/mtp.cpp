#include "engine/speculation/mtp.h"

#include <algorithm>
#include <array>

#include "engine/model_runner.h"
#include "engine/state/token_layout.h"

namespace fovea {
namespace {

constexpr int kMostDrafts = 4;

/// The newest token of each sequence, at its place after the drafts so far. The layer writes its KV cache
/// there, and the pass that verifies the drafts overwrites that.
ForwardBatch newest_tokens(std::span<ScheduledSequence* const> sequences, std::span<RowLayout> layouts) {
  static constexpr std::array kOutputs{0};
  ForwardBatch batch;
  for (auto layout = layouts.begin(); const ScheduledSequence* sequence : sequences) {
    const int drafted = static_cast<int>(sequence->drafts.size());
    *layout = sequence->prompt.layout.back();
    layout->position.t += static_cast<float>(drafted);
    layout->visible.last += drafted;
    batch.token_ids.push_back(drafted > 0 ? sequence->drafts.back() : sequence->prompt.tokens.back());
    batch.sequences.push_back({.block_tables = sequence->state.block_tables(),
                               .computed_tokens = layout->visible.last,
                               .layout = {layout++, 1},
                               .outputs = kOutputs,
                               .variant = sequence->state.variant()});
  }
  return batch;
}

/// The likeliest token of each row.
std::vector<TokenId> likeliest_tokens(Device& device, const Logits& logits) {
  const HostRows rows = device.share(logits.candidates ? logits.candidates : logits.all);
  std::vector<TokenId> tokens;
  for (int i = 0; i < rows.count(); ++i) {
    const std::span<const float> row = rows.row(i);
    tokens.push_back(logits.candidates ? std::ranges::max(candidates_in(row), {}, &TokenCandidate::logit).id
                                       : static_cast<TokenId>(std::ranges::max_element(row) - row.begin()));
  }
  return tokens;
}

}  // namespace

void draft_with_mtp(const LoadedModel& model, std::span<KvCache> caches,
                    std::vector<ScheduledSequence*> sequences) {
  const Decoder& decoder = model.network.decoder;
  std::vector<RecurrentState> states;
  for (ScheduledSequence* sequence : sequences) {
    sequence->drafts.clear();
    copy_shared_blocks(decoder, caches, sequence->state);
    states.push_back(sequence->state.recurrent_state());
  }

  while (!sequences.empty()) {
    constexpr int kCandidates = 4;
    std::vector<RowLayout> layouts(sequences.size());
    ForwardBatch batch = newest_tokens(sequences, layouts);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      batch.sequences[i].recurrent = std::move(states[i]);
      batch.sequences[i].snapshots[1] = RecurrentState(decoder.layers.size() + 1);
    }
    const std::vector<TokenId> tokens =
        likeliest_tokens(decoder.output_device(), decoder.draft(batch, caches, kCandidates));

    states.clear();
    for (int row = 0; ScheduledSequence * sequence : std::exchange(sequences, {})) {
      sequence->drafts.push_back(tokens[row++]);
      if (std::ssize(sequence->drafts) == sequence->mtp_drafts) continue;
      sequences.push_back(sequence);
      states.push_back(std::move(batch.sequences[row - 1].snapshots[1]));
    }
  }
}

MtpPolicy::MtpPolicy(const Decoder& decoder)
    : draft_cost_(decoder.draft_weights().bytes / decoder.active_weights({}).bytes) {
  // A further token in a pass reads experts of its own.
  const bool has_experts = decoder.all_weights().bytes > 2 * decoder.active_weights({}).bytes;
  draft_cost_ += has_experts ? 0.3 : 0.05;
}

int MtpPolicy::drafts(int most, int batch_size) {
  // The more sequences share a pass, the more it is bound by compute, where a draft costs as much as any
  // token.
  constexpr double kCostInABatch = 0.06;
  const double cost = draft_cost_ + kCostInABatch * batch_size;
  const auto best_count = [&](double acceptance) {
    int count = 0;
    double tokens = 1;
    for (double chance = acceptance;
         count < std::min(most, kMostDrafts) && chance / cost > tokens / (1 + count * cost);
         chance *= acceptance) {
      tokens += chance;
      ++count;
    }
    return count;
  };
  if (const int count = best_count(accepted_ / checked_); count > 0) return count;
  constexpr int kLongestPatience = 256;
  if (best_count(1) == 0 || ++idle_passes_ < patience_) return 0;
  idle_passes_ = 0;
  patience_ = std::min(2 * patience_, kLongestPatience);
  return 1;
}

void MtpPolicy::record_acceptance(int drafted, int accepted) {
  constexpr double kDecay = 0.9;
  // Drafts after the first wrong one were never checked.
  accepted_ = accepted_ * kDecay + accepted;
  checked_ = checked_ * kDecay + std::min(drafted, accepted + 1);
}

}  // namespace fovea
