#pragma once

// How the machine's memory is shared out between weights, activations and the KV cache.

#include <span>
#include <string>
#include <string_view>

#include "checkpoint/weights.h"
#include "fovea/types/model_info.h"
#include "nn/decoder.h"

namespace fovea {

/// Of the host's memory, what the KV cache leaves to activations and the system.
constexpr double kActivationsAndSystem = 1e9;

double values_of(const Shape& shape);

/// What a checkpoint's weights will take on a CPU. `unused` is Family::unused_tensors.
double packed_bytes(const Weights& weights, std::span<const std::string_view> unused, Precision precision);

/// What one weight of a matrix takes. A GPU widens no quantised type.
double packed_bytes_on_cpu(DataType type, Precision precision);
double packed_bytes_on_gpu(DataType type);

/// What the table of token embeddings takes besides, in the host's memory. A table of per-layer embeddings
/// counts only if it is not used as it is `stored`.
double embedding_bytes(const Weights& weights, const Weights& stored);

/// Weights need a little more memory than their own, or there is no room to work.
double with_least_working_bytes(double weight_bytes);

/// Fails, with the size that is needed, unless the weights leave room to work.
void require_memory(const std::string& model, double weight_bytes, std::uint64_t memory);

/// For a pass over this many tokens.
std::size_t working_bytes(const Decoder& decoder, int tokens);

struct CachePlan {
  int context = 0;
  std::size_t bytes = 0;  ///< for the KV cache
};

/// The context that the options ask for, where `fitting` is the default.
int chosen_context(const ModelOptions& options, int fitting);

/// In the host's memory, of which other models leave `memory` now.
CachePlan plan_cache(const Decoder& decoder, double weight_bytes, std::uint64_t memory,
                     const ModelOptions& options);

}  // namespace fovea
