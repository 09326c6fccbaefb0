#include <fmt/core.h>
#include <sys/resource.h>

#include <fstream>

#include "cli/answer.h"
#include "cli/bench/peer.h"
#include "cli/bench/picture.h"
#include "cli/bench/report.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/stopwatch.h"
#include "cli/streams.h"
#include "fovea/io.h"
#include "fovea/system.h"

namespace fovea::cli {
namespace {

constexpr Size kDefaultSize = {640, 480};

double peak_memory_bytes() {
  // getrusage is only the fallback: on Linux its peak carries over from the program that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<double>(usage.ru_maxrss);
#else
  return static_cast<double>(usage.ru_maxrss) * 1024;
#endif
}

RgbImage base_picture(const BenchCommand& bench, Reporter& reporter) {
  if (bench.image.empty()) return generated_picture(bench.size.value_or(kDefaultSize));
  const RgbImage picture = open_image(bench.image, reporter).decode();
  return resized(picture, bench.size.value_or(picture.size));
}

Prompt prompt_of(const Question& question) {
  std::vector<Image> images;
  if (!question.png.empty()) images.push_back(Image::from_bytes(question.png, "the picture"));
  return {.messages = {user_message(images, question.text)}};
}

Question question_about(const RgbImage& picture, const BenchCommand& bench) {
  return {picture.pixels.empty() ? "" : to_png(picture), bench.prompt, bench.tokens};
}

Sample time_fovea(Model& model, const Question& question) {
  return interruptible([&](const std::stop_token& stop) {
    const GenerationOptions options = {
        .max_tokens = question.tokens, .ignore_stop_tokens = true, .use_cache = false, .stop = stop};
    const Stopwatch wall;
    const Completion completion = model.generate(prompt_of(question), options);
    return Sample{.prompt_tokens = completion.prompt_tokens,
                  .first_token_seconds = wall.seconds() - completion.generation_seconds,
                  .tokens_per_second = tokens_per_second(completion)};
  });
}

void take_turns(Model& model, const RgbImage& picture, const BenchCommand& bench, ModelResults& results,
                Reporter& reporter) {
  std::mt19937 random(std::random_device{}());  // a peer outlives this program, and may remember its last run
  for (int run = 1; run <= bench.runs; ++run) {
    const auto record = [&](Side& side, const Sample& sample) {
      side.samples.push_back(sample);
      reporter.release();
      reporter.note(fmt::format("run {}/{}, {}: first token in {:.3f} s, then {:.1f} tokens/s", run,
                                bench.runs, side.name, sample.first_token_seconds, sample.tokens_per_second));
    };
    const Question question = question_about(unseen_copy(picture, random), bench);
    record(results.own, time_fovea(model, question));
    for (Side& peer : results.peers) record(peer, time_peer(peer.name, question));
  }
}

ModelResults measure_model(const BenchCommand& bench, Reporter& reporter) {
  RgbImage picture = base_picture(bench, reporter);
  for (const std::string& url : bench.peers) check_peer(url);
  LoadedModel loaded = load_model(bench.model, reporter);
  if (!loaded.model.info().reads_images && bench.image.empty() && !bench.size) picture = {};

  ModelResults results = {.name = bench.model.name,
                          .info = loaded.model.info(),
                          .picture = picture.size,
                          .cost = loaded.model.cost(prompt_of(question_about(picture, bench))),
                          .generated_tokens = bench.tokens,
                          .load_seconds = loaded.seconds,
                          .own = {.name = "fovea"}};
  if (bench.tokens > results.info.context - results.cost.tokens) {
    throw Error(
        fmt::format("{} prompt tokens and {} new ones exceed the context of {}; change -c, -n or --size",
                    results.cost.tokens, bench.tokens, results.info.context));
  }
  for (const std::string& notice : results.cost.notices) reporter.note(notice);
  for (const std::string& url : bench.peers) results.peers.push_back({.name = url});

  take_turns(loaded.model, picture, bench, results, reporter);
  results.peak_memory_bytes = peak_memory_bytes();
  return results;
}

}  // namespace

void execute(const BenchCommand& bench) {
  Reporter reporter;
  BenchResults results;
  if (!bench.model.name.empty()) results.model = measure_model(bench, reporter);
  // Last, because its buffers would count towards the model's peak memory.
  results.machine = measure_machine(bench.model.options.threads);
  write_output(bench.json ? json_report(results) : text_report(results));
}

}  // namespace fovea::cli
