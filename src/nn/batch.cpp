#include "nn/batch.h"

#include <algorithm>
#include <numeric>

namespace fovea {

float adapter_scale(const Variant& variant, int adapter, float lora_scale) {
  if (adapter == 0) return variant.adapter ? lora_scale : 0;
  return adapter <= std::ssize(variant.adapter_scales) ? variant.adapter_scales[adapter - 1] : 0;
}

TokenSelection::TokenSelection(const ForwardBatch& batch, Kind kind, float lora_scale) : kind_(kind) {
  for (int first_row = 0; const BatchSequence& sequence : batch.sequences) {
    std::vector<int>& tokens = by_sequence_.emplace_back(sequence.outputs.begin(), sequence.outputs.end());
    if (kind == none) tokens.clear();
    if (kind == all) {
      tokens.resize(sequence.layout.size());
      std::iota(tokens.begin(), tokens.end(), 0);
    }
    for (const int token : tokens) rows_.push_back({0, first_row + token});
    first_row += static_cast<int>(sequence.layout.size());
    for (int adapter = 0; adapter <= std::ssize(sequence.variant.adapter_scales); ++adapter) {
      const float scale = adapter_scale(sequence.variant, adapter, lora_scale);
      if (scale == 0 || tokens.empty()) continue;
      if (adapter >= std::ssize(lora_scales_)) lora_scales_.resize(adapter + 1);
      lora_scales_[adapter].resize(rows_.size() - tokens.size());
      lora_scales_[adapter].resize(rows_.size(), scale);
    }
  }
  for (std::vector<float>& scales : lora_scales_) {
    if (!scales.empty()) scales.resize(rows_.size());
  }
}

Visible within_window(Visible visible, int index, int window) {
  if (window > 0) visible.first = std::max(visible.first, index - window + 1);
  return visible;
}

AttentionMetadata::AttentionMetadata(const ForwardBatch& batch, const TokenSelection& queries, int group,
                                     int window, bool is_causal) {
  for (std::size_t i = 0; i < batch.sequences.size(); ++i) {
    const BatchSequence& sequence = batch.sequences[i];
    const std::span<const int> blocks = sequence.block_tables[group];
    writes_.push_back({blocks, sequence.computed_tokens, static_cast<int>(sequence.layout.size())});
    if (queries.of_sequence(i).empty()) continue;
    std::vector<Visible>& visible = visible_.emplace_back();
    for (const int token : queries.of_sequence(i)) {
      const int index = sequence.computed_tokens + token;
      visible.push_back(within_window(sequence.layout[token].visible, index, window));
      if (is_causal) visible.back().last = index;
    }
    reads_.push_back({blocks, visible});
  }
}

}  // namespace fovea
