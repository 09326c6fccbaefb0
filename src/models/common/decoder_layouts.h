#pragma once

// The tensor layouts of decoders that several families share.
// `embed_tokens`, `layers` and `norm` lie under `model`, and `lm_head` under `root`.

#include <functional>
#include <string>

#include "checkpoint/config.h"
#include "nn/decoder.h"
#include "nn/tower.h"
#include "nn/weight_loader.h"

namespace fovea {

/// How a family's decoder differs from Llama's.
struct LlamaSettings {
  bool tied = false;  ///< a stored `lm_head` is used in any case
  bool qkv_bias = false;
  bool head_norms = false;    ///< `q_norm` and `k_norm`
  bool key_norm = true;       ///< false for a layer that computes no keys
  float query_scale = 1;      ///< on top of 1 / sqrt(head size); needs head_norms
  bool output_norms = false;  ///< attention's and the MLP's results are normalised too
  float norm_offset = 0;      ///< added to every norm's weight
  bool mlp_exceeds_f16 = false;
  std::string_view activation_key = "hidden_act";
  std::string_view rope_section;  ///< of `rope_parameters`, where that has one for each kind of layer

  /// Whether a layer has the `sliding_window`, unless `layer_types` says.
  std::function<bool(int layer)> slides = [](int) { return false; };

  /// A layer's experts, if it has them in place of its MLP.
  std::function<std::optional<MixtureOfExperts>(const WeightLoader& layer, int index)> load_experts;
};

using LayerLoader = std::function<DecoderLayer(const WeightLoader& layer, int index)>;

/// Where a checkpoint has its decoder.
struct DecoderWeights {
  /// Of a text or a vision model, under any of the prefixes that transformers has used.
  static DecoderWeights find(const WeightLoader& weights);

  WeightLoader root;
  WeightLoader model;
  std::string embeddings = "embed_tokens.weight";
};

/// The embeddings, the final norm and the LM head around layers of any kind. RoPE is left to the caller.
Decoder load_decoder(const Config& config, const DecoderWeights& weights, const LlamaSettings& settings,
                     const LayerLoader& load_layer);

/// The norms around a layer's two halves, and those of its heads, whose shape must be set.
void load_norms(const WeightLoader& weights, int width, const LlamaSettings& settings, float epsilon,
                TransformerLayer& layer);

/// For each layer; 0 where it sees everything.
std::vector<int> read_windows(const Config& config, const LlamaSettings& settings);

Decoder load_llama(const Config& config, const WeightLoader& root, const WeightLoader& model,
                   const LlamaSettings& settings);

Decoder load_llama(const Config& config, const WeightLoader& weights, const LlamaSettings& settings);

/// A LoRA adapter stored beside each matrix, as PEFT names it.
struct AdapterSettings {
  std::string name;
  int rank = 0;  ///< 0 if there is none
  float scale = 0;
};

struct Phi3Settings {
  AdapterSettings adapter;
  std::string embeddings = "embed_tokens.weight";  ///< under `model`
};

/// Llama with fused `qkv_proj` and `gate_up_proj`.
Decoder load_phi3(const Config& config, const WeightLoader& root, const WeightLoader& model,
                  const Phi3Settings& settings);

}  // namespace fovea
