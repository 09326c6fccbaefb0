#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/types/model_info.h"
#include "fovea/types/pixels.h"

namespace fovea::cli {

/// One answer, timed from the moment that the PNG is handed over.
struct Sample {
  int prompt_tokens = 0;
  double first_token_seconds = 0;
  double tokens_per_second = 0;  ///< after the first
};

/// fovea, or a peer.
struct Side {
  std::string name;
  std::vector<Sample> samples;
};

struct Spread {
  double median = 0;
  double min = 0;
  double max = 0;
};

struct Summary {
  int prompt_tokens = 0;
  Spread first_token_seconds;
  Spread tokens_per_second;
};

/// The side needs at least one sample.
Summary summarise(const Side& side);

/// How many times better fovea did than a peer, by medians.
struct Speedup {
  double first_token = 0;
  double generation = 0;
};

Speedup speedup(const Summary& own, const Summary& peer);

struct ModelResults {
  std::string name;
  ModelInfo info;
  Size picture;
  PromptCost cost;
  int generated_tokens = 0;
  double load_seconds = 0;
  double peak_memory_bytes = 0;
  Side own;
  std::vector<Side> peers;
};

struct BenchResults {
  MachineLimits machine;
  std::optional<ModelResults> model;
};

/// The fractions of the machine's limits that fovea's medians reach.
struct Shares {
  double int16_limit = 0;       ///< up to the first token
  double memory_bandwidth = 0;  ///< while generating
};

Shares shares(const ModelResults& model, const MachineLimits& machine);

}  // namespace fovea::cli
