#include "engine/hidden_states.h"

#include <algorithm>

#include "engine/sampling/sampler.h"
#include "engine/schedule/prefill.h"

namespace fovea {

Rows hidden_states(Engine& engine, PlannedPrompt planned, Pooling pooling, const GenerationOptions& options) {
  require_fit(engine.model, planned);
  const int length = planned.size();
  const std::size_t width = engine.model.info.embedding_width;
  Rows result{static_cast<int>(width), std::vector<float>(width * (pooling == Pooling::none ? length : 1))};
  std::vector<double> sums(width);

  const auto take = [&](int token, std::span<const float> values) {
    if (pooling == Pooling::mean) {
      // A preempted sequence starts again at its first token.
      for (std::size_t i = 0; i < width; ++i) sums[i] = (token == 0 ? 0 : sums[i]) + values[i];
    } else if (pooling == Pooling::none) {
      std::ranges::copy(values, &result.values[token * width]);
    } else if (token == (pooling == Pooling::first ? 0 : length - 1)) {
      std::ranges::copy(values, result.values.begin());
    }
  };
  Backpressure backpressure;
  // The prefix cache holds no hidden states.
  ScheduledSequence sequence(engine.scheduler, backpressure, std::move(planned), false);
  Prefill(engine, options, backpressure).run(sequence, Output::hidden_states, [&](const BatchEntry& chunk) {
    for (int i = 0; i < chunk.tokens(); ++i) take(chunk.first_token + i, chunk.output.row(i));
  });
  if (pooling == Pooling::mean) {
    std::ranges::transform(sums, result.values.begin(),
                           [&](double sum) { return static_cast<float>(sum / length); });
  }
  require_finite(result.values);
  return result;
}

}  // namespace fovea
