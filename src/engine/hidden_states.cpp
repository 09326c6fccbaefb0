#include "engine/hidden_states.h"

#include <algorithm>

#include "engine/sampling/sampler.h"
#include "engine/schedule/prefill.h"

namespace fovea {

Rows hidden_states(Engine& engine, const Prompt& prompt, Pooling pooling, const GenerationOptions& options) {
  PlannedPrompt planned = plan_prompt(engine.model, prompt);
  require_fit(engine.model, planned);
  const int length = planned.size();
  const std::size_t width = engine.model.info.embedding_width;
  Rows result{static_cast<int>(width), std::vector<float>(width * (pooling == Pooling::none ? length : 1))};
  std::vector<double> sums(width);

  const auto take = [&](int row, std::span<const float> values) {
    if (pooling == Pooling::mean) {
      // A job that lost its pages starts again at row 0.
      for (std::size_t i = 0; i < width; ++i) sums[i] = (row == 0 ? 0 : sums[i]) + values[i];
    } else if (pooling == Pooling::none) {
      std::ranges::copy(values, &result.values[row * width]);
    } else if (row == (pooling == Pooling::first ? 0 : length - 1)) {
      std::ranges::copy(values, result.values.begin());
    }
  };
  Session session(engine, options);
  // Cached pages hold no hidden states.
  Job job(engine.scheduler, session.backpressure, std::move(planned), false);
  session.read_prompt(job, Output::hidden_states, [&](const Share& share) {
    for (int i = 0; i < share.rows(); ++i) take(share.first_row + i, share.output.row(i));
  });
  if (pooling == Pooling::mean) {
    std::ranges::transform(sums, result.values.begin(),
                           [&](double sum) { return static_cast<float>(sum / length); });
  }
  require_finite(result.values);
  return result;
}

}  // namespace fovea
