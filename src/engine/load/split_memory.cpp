#include "engine/load/split_memory.h"

#include <algorithm>

#include "engine/load/memory_plan.h"

namespace fovea {
namespace {

/// Layers leave the GPU rather than let the default context fall below this.
constexpr int kUsefulContext = 8192;

}  // namespace

SplitMemory::SplitMemory(const ModelSize& size, const ModelOptions& options, Margin margin)
    : size_(size),
      options_(options),
      margin_(margin),
      context_(chosen_context(
          options, std::min(size.trained_context, margin == Margin::usual ? kUsefulContext : kKvBlockSize))) {
}

double SplitMemory::fixed_bytes() const {
  constexpr double kScatteredAttentionBytes = 128 << 20;
  constexpr double kHeapSlackBytes = 128 << 20;  // heaps grow by whole slabs
  const double mask_bytes =
      2.0 * std::max(context_, options_.kv_tokens) * std::min(context_, options_.batch_rows);
  return kDriverBytes + kScatteredAttentionBytes + mask_bytes +
         (margin_ == Margin::usual ? size_.pass_bytes + kHeapSlackBytes : 0);
}

double SplitMemory::tower_bytes() const {
  return size_.tower.on_gpu + (margin_ == Margin::usual ? size_.tower_pass_bytes : 0);
}

double SplitMemory::state_bytes(int layer) const {
  // Requests keep their images' embeddings on the first layer's device.
  return mixer_bytes(size_.layers[layer].state) + (layer == 0 ? size_.image_token_bytes * context_ : 0);
}

double SplitMemory::mixer_bytes(const StateSpec& state) const {
  if (state.kind == StateSpec::Kind::shared_kv) return 0;
  if (state.kind == StateSpec::Kind::recurrent) {
    // As many again let requests run together.
    return (margin_ == Margin::usual ? 2.0 : 1.0) * kLeastStates * static_cast<double>(state.recurrent_bytes);
  }
  double tokens = std::max(context_, options_.kv_tokens);
  if (state.window > 0 && options_.kv_tokens == 0)
    tokens = std::min(tokens, 4.0 * kKvBlockSize + state.window + options_.batch_rows);
  // Keys and values are F16, and two blocks are spare.
  return (tokens + 2 * kKvBlockSize) * 4 * state.heads.key_heads * state.heads.size;
}

double SplitMemory::layer_bytes(int layer, bool with_experts) const {
  const LayerSize& size = size_.layers[layer];
  return size.dense.on_gpu + (with_experts ? size.experts.on_gpu : 0) + state_bytes(layer);
}

std::vector<double> SplitMemory::gpu_bytes(const Split& split) const {
  std::vector<double> bytes(split.gpus.size());
  std::vector<double> widened(split.gpus.size());
  const auto add = [&](int gpu, double more, const WeightSize& weights) {
    if (gpu == Split::kCpu) return;
    bytes[gpu] += more;
    if (split.gpus[gpu].widens_matrices()) widened[gpu] = std::max(widened[gpu], weights.widened);
  };
  add(split.image_device, tower_bytes(), size_.tower);
  for (int i = 0; i < std::ssize(size_.layers); ++i) {
    const LayerSize& layer = size_.layers[i];
    add(split.layer_devices[i], layer_bytes(i, false), layer.dense);
    add(split.expert_devices[i], layer.experts.on_gpu, layer.experts);
  }
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] += bytes[i] > 0 ? fixed_bytes() + widened[i] : 0;
  return bytes;
}

double SplitMemory::host_weight_bytes(const Split& split) const {
  double bytes = size_.embedding_bytes + (split.image_device == Split::kCpu ? size_.tower.on_cpu : 0);
  for (std::size_t i = 0; i < size_.layers.size(); ++i) {
    if (split.layer_devices[i] == Split::kCpu) bytes += size_.layers[i].dense.on_cpu;
    if (split.expert_devices[i] == Split::kCpu) bytes += size_.layers[i].experts.on_cpu;
  }
  return bytes;
}

double SplitMemory::host_bytes(const Split& split) const {
  double bytes = with_least_working_bytes(host_weight_bytes(split));
  for (int i = 0; split.layer_devices[i] == Split::kCpu; ++i) bytes += state_bytes(i);
  return bytes;
}

}  // namespace fovea
