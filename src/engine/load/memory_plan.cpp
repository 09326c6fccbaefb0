#include "engine/load/memory_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
#include "device/devices.h"

namespace fovea {
namespace {

/// Room for scales and padding.
constexpr double kOverhead = 1.05;

double stored_bytes_per_value(DataType type) {
  return static_cast<double>(info_of(type).block_bytes) / info_of(type).block_values;
}

bool is_embedding_table(const std::string& name) {
  return name.ends_with("embed_tokens.weight");
}

/// Such a table is only ever looked up, where it lies.
bool is_per_layer_table(const std::string& name) {
  return name.ends_with("embed_tokens_per_layer.weight");
}

/// What is left for the KV cache; never less than a short context needs.
std::size_t spare_bytes(const Decoder& decoder, CacheBits bits, double weight_bytes, std::uint64_t memory) {
  constexpr int kAlwaysOfferedTokens = 4096;
  // A request keeps its image embeddings beside its KV cache.
  const double cache = decoder.cache_bytes(kAlwaysOfferedTokens, bits);
  const double image_embeddings =
      sizeof(float) * static_cast<double>(decoder.image_row_width()) * kAlwaysOfferedTokens;
  const double left = static_cast<double>(memory) - weight_bytes - kActivationsAndSystem;
  return static_cast<std::size_t>(std::max(left * cache / (cache + image_embeddings), cache));
}

/// The model's own context or what fits in `spare` bytes, whichever is less.
int default_context(const Decoder& decoder, CacheBits bits, std::size_t spare) {
  int context = decoder.trained_context;
  while (context > kKvBlockSize && decoder.cache_bytes(context, bits) > static_cast<double>(spare)) {
    context = (context - 1) / kKvBlockSize * kKvBlockSize;
  }
  return context;
}

}  // namespace

double values_of(const Shape& shape) {
  double values = 1;
  for (const std::int64_t side : shape) values *= static_cast<double>(side);
  return values;
}

double packed_bytes(const Weights& weights, std::span<const std::string_view> unused, Precision precision) {
  const std::vector<std::string> names = weights.names();
  const bool has_own_head =
      std::ranges::any_of(names, [](const std::string& name) { return name.ends_with("lm_head.weight"); });
  double total = 0;
  for (const std::string& name : names) {
    if (std::ranges::any_of(unused, [&](std::string_view part) { return name.find(part) != name.npos; }))
      continue;
    // The embeddings are packed only if they are the head too.
    if (!is_per_layer_table(name) && (!is_embedding_table(name) || !has_own_head))
      total += packed_bytes_on_cpu(weights.type(name), precision) * values_of(weights.shape(name));
  }
  return total;
}

double packed_bytes_on_cpu(DataType type, Precision precision) {
  return is_quantized(type) ? cpu_bytes_per_weight(type) : precision == Precision::fast ? kOverhead : 2;
}

double packed_bytes_on_gpu(DataType type) {
  // Drivers round each buffer up.
  constexpr double kRounding = 1.02;
  return kRounding * (is_quantized(type) ? stored_bytes_per_value(type) : 2);
}

double embedding_bytes(const Weights& weights, const Weights& stored) {
  double total = 0;
  for (const std::string& name : weights.names()) {
    if (name.find(".layers.") != name.npos) continue;  // an MTP layer's copy of the table is never loaded
    const bool is_converted_table = is_per_layer_table(name) && weights.type(name) != stored.type(name);
    if (!is_embedding_table(name) && !is_converted_table) continue;
    total += values_of(weights.shape(name)) * stored_bytes_per_value(weights.type(name));
  }
  return total;
}

double with_least_working_bytes(double weight_bytes) {
  constexpr double kLeastWorkingShare = 0.05;
  return weight_bytes * (1 + kLeastWorkingShare);
}

void require_memory(const std::string& model, double weight_bytes, std::uint64_t memory) {
  const double needed = with_least_working_bytes(weight_bytes);
  if (needed <= static_cast<double>(memory)) return;
  fail("{} needs at least {:.1f} GB of memory, but only {:.1f} GB can be used here", model, needed / 1e9,
       static_cast<double>(memory) / 1e9);
}

std::size_t working_bytes(const Decoder& decoder, int tokens) {
  // As much again is for the tower's buffers and for sizes that do not match.
  constexpr double kMost = 512 << 20;
  return static_cast<std::size_t>(
             std::min(kMost, 2 * sizeof(float) * decoder.activations_per_token() * tokens)) +
         2 * decoder.state_layout.recurrent_bytes;
}

int chosen_context(const ModelOptions& options, int fitting) {
  if (options.context > 0) return options.context;
  return options.kv_tokens > 0 ? std::min(fitting, options.kv_tokens) : fitting;
}

CachePlan plan_cache(const Decoder& decoder, double weight_bytes, std::uint64_t memory,
                     const ModelOptions& options) {
  const auto spare_of = [&](std::uint64_t total) {
    return spare_bytes(decoder, options.cache_bits, weight_bytes, total);
  };
  // The scheduler takes other models' memory off the budget, since they may come and go.
  return {chosen_context(options, default_context(decoder, options.cache_bits, spare_of(memory))),
          spare_of(usable_memory())};
}

}  // namespace fovea
