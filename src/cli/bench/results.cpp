#include "cli/bench/results.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace fovea::cli {
namespace {

Spread spread(const Contender& side, double RunTiming::*figure) {
  std::vector<double> runs;
  runs.reserve(side.samples.size());
  for (const RunTiming& sample : side.samples) runs.push_back(sample.*figure);
  std::vector<double> sorted = runs;
  std::ranges::sort(sorted);
  const double median = (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  return {median, sorted.front(), sorted.back(), std::move(runs)};
}

}  // namespace

BenchSummary summarise(const Contender& side) {
  return {side.samples.front().prompt_tokens, spread(side, &RunTiming::first_token_seconds),
          spread(side, &RunTiming::tokens_per_second), spread(side, &RunTiming::repeat_seconds)};
}

Speedup speedup(const BenchSummary& own, const BenchSummary& peer) {
  const double own_repeat = own.repeat_seconds.median;
  return {.first_token = peer.first_token_seconds.median / own.first_token_seconds.median,
          .generation = own.tokens_per_second.median / peer.tokens_per_second.median,
          .repeat = own_repeat > 0 ? peer.repeat_seconds.median / own_repeat : 0};
}

bool prompt_tokens_agree(int own, int peer) {
  constexpr int kFew = 4;
  return std::abs(own - peer) <= std::max(kFew, own / 50);
}

Shares shares(const ModelResults& model, const MachineLimits& machine) {
  const BenchSummary own = summarise(model.own);
  const double operations_per_second = model.cost.operations / own.first_token_seconds.median;
  const double bytes_per_second = model.cost.bytes_per_token * own.tokens_per_second.median;
  return {.int16_limit = operations_per_second / machine.int16_operations_per_second,
          .memory_bandwidth = bytes_per_second / machine.memory_bytes_per_second};
}

std::vector<StageTiming> stages(const ModelResults& model, const MachineLimits& machine) {
  std::vector<StageTiming> all;
  const auto add = [&](const char* name, double RunTiming::*figure, double work, const char* limit,
                       double rate) {
    const Spread seconds = spread(model.own, figure);
    all.push_back({.name = name,
                   .seconds = seconds,
                   .limit = model.info.uses_gpu ? "" : limit,
                   .work = work,
                   .share = work / seconds.median / rate});
  };
  const PromptCost& cost = model.cost;
  // Under `fast` some processors' decoders keep 16-bit inputs, but none can pass the int8 limit.
  const bool is_fast = model.info.precision == Precision::fast;
  const char* products = is_fast ? "int8" : "int16";
  const double product_rate =
      is_fast ? machine.int8_operations_per_second : machine.int16_operations_per_second;
  if (cost.tiles > 0) {
    all.push_back({.name = "pixels", .seconds = spread(model.own, &RunTiming::pixel_seconds)});
    add("tower", &RunTiming::tower_seconds, cost.image_operations, products, product_rate);
  }
  add("prompt", &RunTiming::prompt_seconds, cost.operations - cost.image_operations, products, product_rate);
  add("generation", &RunTiming::generation_seconds, cost.bytes_per_token * (model.generated_tokens - 1),
      "memory", machine.memory_bytes_per_second);
  return all;
}

}  // namespace fovea::cli
