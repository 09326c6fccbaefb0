#include "engine/warm_up.h"

#include <algorithm>

#include "base/error.h"
#include "device/gpu.h"
#include "engine/generation.h"
#include "image/canvas.h"

namespace fovea {
namespace {

void answer_for_warm_up(Engine& engine, const Prompt& prompt, const Sampling& sampling) {
  const GenerationOptions options{
      .sampling = sampling, .max_tokens = 3, .ignore_stop_tokens = true, .use_cache = false};
  try {
    generate(engine, prompt, plan_prompt(engine.model, prompt), 1, options);
  } catch (const EngineFailure&) {
    throw;
  } catch (const Error&) {
    // A short context or a chat template has refused this prompt, and may take the user's.
  }
}

}  // namespace

void warm_up(Engine& engine) {
  if (has_tower_on_gpu(engine.model)) {
    Prompt prompt{.messages = {{"user", {Image::from_pixels(white_image({640, 480})), "Describe it."}}}};
    prompt.image_budget.low_detail = true;
    answer_for_warm_up(engine, prompt, engine.model.info.sampling);
  }
  // Back ends have other kernels for few tokens, and a greedy choice is one more.
  answer_for_warm_up(engine, {.messages = {{"user", {"Hello"}}}}, {.temperature = 0});
  engine.restart_stats();
}

bool gains_from_warm_up(const LoadedModel& model) {
  return !model.gpus.empty() && std::ranges::none_of(model.gpus, &Gpu::is_software);
}

}  // namespace fovea
