#pragma once

// Tensor layouts that several families share.

#include "checkpoint/config.h"
#include "nn/decoder.h"
#include "nn/tower.h"
#include "nn/weight_loader.h"

namespace fovea {

/// A Llama decoder whose `embed_tokens`, `layers` and `norm` lie under `model`, and its `lm_head` under
/// `root`.
Decoder load_llama(const Config& config, const WeightLoader& root, const WeightLoader& model, bool tied);

struct TowerSettings {
  int width = 0;
  int mlp_width = 0;
  int blocks = 0;
  HeadShape heads;
  Activation activation = Activation::none;
  float epsilon = 0;
  Patching patching;
  int positions = 0;
};

/// A SigLIP tower: `embeddings`, `encoder.layers` and `post_layernorm`.
Tower load_tower(const TowerSettings& settings, const WeightLoader& weights);

}  // namespace fovea
