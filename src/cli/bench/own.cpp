#include "cli/bench/timing.h"

#include "base/stopwatch.h"
#include "cli/answer.h"
#include "cli/interrupt.h"

namespace fovea::cli {

Prompt prompt_of(const BenchPrompt& question) {
  std::vector<Part> images;
  if (!question.video.empty()) images.emplace_back(Video::from_bytes(question.video, "the video"));
  for (const std::string& png : question.pngs) images.emplace_back(Image::from_bytes(png, "the picture"));
  Prompt prompt;
  if (!question.system.empty()) prompt.messages.push_back({"system", {question.system}});
  prompt.messages.push_back(user_message(images, question.text));
  return prompt;
}

RunTiming time_fovea(Model& model, const BenchPrompt& question) {
  return interruptible([&](const std::stop_token& stop) {
    const ModelStats before = model.stats();
    const Stopwatch wall;
    // The pixels' time is summed over pictures cut at once, so the prompt's is not what the other stages
    // leave.
    double last_tile_at = 0;
    const auto note_tile = [&](const Progress& progress) {
      if (progress.stage == Progress::Stage::encoding_tiles) last_tile_at = wall.seconds();
    };
    const Completion completion = model.generate(prompt_of(question), {.max_tokens = question.tokens,
                                                                       .ignore_stop_tokens = true,
                                                                       .use_cache = question.uses_cache,
                                                                       .on_progress = note_tile,
                                                                       .stop = stop,
                                                                       .speculate = false});
    const double first_token_at = wall.seconds() - completion.generation_seconds;
    const ModelStats after = model.stats();
    return RunTiming{.prompt_tokens = completion.prompt_tokens,
                     .first_token_seconds = first_token_at,
                     .generation_seconds = completion.generation_seconds,
                     .tokens_per_second = tokens_per_second(completion),
                     .pixel_seconds = after.pixel_seconds - before.pixel_seconds,
                     .tower_seconds = after.encoding_seconds - before.encoding_seconds,
                     .prompt_seconds = first_token_at - last_tile_at};
  });
}

}  // namespace fovea::cli
