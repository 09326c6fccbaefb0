#pragma once

// The tensor layouts of decoders that several families share.
// `embed_tokens`, `layers` and `norm` lie under `model`, and `lm_head` under `root`.

#include <string>

#include "checkpoint/config.h"
#include "nn/decoder.h"
#include "nn/weight_loader.h"

namespace fovea {

Decoder load_llama(const Config& config, const WeightLoader& root, const WeightLoader& model, bool tied);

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
