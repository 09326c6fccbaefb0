#include "cli/bench/results.h"

#include <algorithm>

namespace fovea::cli {
namespace {

Spread spread(const std::vector<Sample>& samples, double Sample::*figure) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const Sample& sample : samples) values.push_back(sample.*figure);
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return {median, values.front(), values.back()};
}

}  // namespace

Summary summarise(const Side& side) {
  return {side.samples.front().prompt_tokens, spread(side.samples, &Sample::first_token_seconds),
          spread(side.samples, &Sample::tokens_per_second)};
}

Speedup speedup(const Summary& own, const Summary& peer) {
  return {.first_token = peer.first_token_seconds.median / own.first_token_seconds.median,
          .generation = own.tokens_per_second.median / peer.tokens_per_second.median};
}

Shares shares(const ModelResults& model, const MachineLimits& machine) {
  const Summary own = summarise(model.own);
  const double operations_per_second = model.cost.operations / own.first_token_seconds.median;
  const double bytes_per_second = model.cost.bytes_per_token * own.tokens_per_second.median;
  return {.int16_limit = operations_per_second / machine.int16_operations_per_second,
          .memory_bandwidth = bytes_per_second / machine.memory_bytes_per_second};
}

}  // namespace fovea::cli
