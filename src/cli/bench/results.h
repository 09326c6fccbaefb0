#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/types/model_info.h"
#include "fovea/types/pixels.h"

namespace fovea::cli {

/// One answer, timed from the moment that the PNG is handed over.
struct RunTiming {
  int prompt_tokens = 0;
  double first_token_seconds = 0;
  double generation_seconds = 0;  ///< for the tokens after the first
  double tokens_per_second = 0;
  double repeat_seconds = 0;  ///< to the first token, for the same picture under another system prompt

  // A peer does not report these.
  double pixel_seconds = 0;
  double tower_seconds = 0;
  double prompt_seconds = 0;
};

/// fovea or a peer server, with its timings.
struct Contender {
  std::string name;
  std::string url;
  std::string version;  ///< empty if a peer does not say, as is `model`
  std::string model;
  std::vector<RunTiming> samples;
};

/// One figure over all runs.
struct Spread {
  double median = 0;
  double min = 0;
  double max = 0;
  std::vector<double> runs;
};

struct BenchSummary {
  int prompt_tokens = 0;
  Spread first_token_seconds;
  Spread tokens_per_second;
  Spread repeat_seconds;
};

/// The side needs at least one sample.
BenchSummary summarise(const Contender& side);

/// How many times better fovea did than a peer, by medians.
struct Speedup {
  double first_token = 0;
  double generation = 0;
  double repeat = 0;
};

Speedup speedup(const BenchSummary& own, const BenchSummary& peer);

/// Whether two sides read about the same prompt. Templates differ by a few tokens, and tilings by many.
bool prompt_tokens_agree(int own, int peer);

struct ModelResults {
  ModelInfo info;
  std::string quantize;
  int batch_rows = 0;
  Size picture;
  int pictures = 0;
  int video_frames = 0;  ///< those that fovea samples, if the prompt has a clip; `picture` is then its size
  bool repeats_picture = false;
  PromptCost cost;
  int generated_tokens = 0;
  double load_seconds = 0;
  double peak_memory_bytes = 0;
  Contender own;
  std::vector<Contender> peers;
};

struct BenchResults {
  std::string processor;
  MachineLimits machine;
  std::optional<ModelResults> model;
};

/// The fractions of the machine's limits that fovea's medians reach.
struct Shares {
  double int16_limit = 0;       ///< up to the first token
  double memory_bandwidth = 0;  ///< while generating
};

Shares shares(const ModelResults& model, const MachineLimits& machine);

/// A part of fovea's answer, and how near it comes to the limit that bounds it.
struct StageTiming {
  std::string name;
  Spread seconds;
  std::string limit;  ///< int16, int8 or memory; empty for pixels and on a GPU, which have no measured one
  double work = 0;    ///< operations, or bytes of memory
  double share = 0;
};

/// Pixels and the tower, if the prompt has a picture; then the prompt and generation.
std::vector<StageTiming> stages(const ModelResults& model, const MachineLimits& machine);

inline const char* precision_name(Precision precision) {
  return precision == Precision::fast ? "fast" : "exact";
}

std::string text_report(const BenchResults& results);
std::string json_report(const BenchResults& results);

}  // namespace fovea::cli
