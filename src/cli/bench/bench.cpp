#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <utility>

#include "base/error.h"
#include "cli/bench/results.h"
#include "cli/bench/timing.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "fovea/io.h"
#include "fovea/system.h"
#include "fovea/types/pixels.h"
#include "server/remedies.h"

namespace fovea::cli {
namespace {

using Pixel = std::array<std::uint8_t, 3>;

template <typename PixelAt>
RgbImage paint(Size size, PixelAt pixel_at) {
  RgbImage picture{size};
  picture.pixels.reserve(std::size_t{3} * size.width * size.height);
  for (std::size_t y = 0; y < static_cast<std::size_t>(size.height); ++y) {
    for (std::size_t x = 0; x < static_cast<std::size_t>(size.width); ++x) {
      const Pixel pixel = pixel_at(x, y);
      picture.pixels.insert(picture.pixels.end(), pixel.begin(), pixel.end());
    }
  }
  return picture;
}

/// Gradients under a chequered pattern. What a picture shows does not change the work.
RgbImage generated_picture(Size size) {
  constexpr std::size_t kSquare = 40;
  return paint(size, [size](std::size_t x, std::size_t y) {
    const bool dark = (x / kSquare + y / kSquare) % 2 == 0;
    return Pixel{static_cast<std::uint8_t>(255 * x / size.width),
                 static_cast<std::uint8_t>(255 * y / size.height),
                 static_cast<std::uint8_t>(dark ? 48 : 208)};
  });
}

/// By nearest neighbour.
RgbImage resized(const RgbImage& picture, Size size) {
  const Size from = picture.size;
  return paint(size, [&](std::size_t x, std::size_t y) {
    const std::size_t index = y * from.height / size.height * from.width + x * from.width / size.width;
    const std::uint8_t* pixel = &picture.pixels[index * 3];
    return Pixel{pixel[0], pixel[1], pixel[2]};
  });
}

/// Adds faint noise to every pixel, so that no cache has seen the picture or any tile of it.
RgbImage unseen_copy(RgbImage picture, std::mt19937& random) {
  constexpr unsigned kNoisyBits = 0b111;
  for (std::uint8_t& level : picture.pixels) level ^= random() & kNoisyBits;
  return picture;
}

/// The processor's model, or its architecture if the system does not name the model.
std::string processor_name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  utsname names{};
  uname(&names);
  return names.machine;
}

/// This process's largest resident size so far.
double peak_memory_bytes() {
  // The peak that getrusage gives carries over from the program that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return 0;
}

constexpr Size kDefaultSize = {640, 480};

RgbImage base_picture(const BenchCommand& bench, Reporter& reporter) {
  if (bench.image.empty()) return generated_picture(bench.size.value_or(kDefaultSize));
  const RgbImage picture = open_image(bench.image, read_streamed(bench.image), reporter).decode();
  return resized(picture, bench.size.value_or(picture.size));
}

/// What the runs ask about.
struct BenchSubject {
  BenchSubject(const BenchCommand& bench, Reporter& reporter) : picture(base_picture(bench, reporter)) {
    constexpr std::size_t kLargestVideoMegabytes = 1000;
    if (bench.video.empty()) return;
    std::optional<std::string> streamed = read_streamed(bench.video);
    video_bytes = streamed ? std::move(*streamed) : read_input(bench.video, kLargestVideoMegabytes);
    video = open_video(bench.video, video_bytes);
  }

  RgbImage picture;
  std::string video_bytes;  ///< every side gets these, and opens the clip on its own clock
  std::optional<Video> video;
};

/// A text-only model gets none, unless a flag asks for one. It then refuses the prompt.
int picture_count(const BenchCommand& bench, const ModelInfo& info) {
  if (!bench.video.empty()) return 0;
  const bool is_asked_for = !bench.image.empty() || bench.size || bench.pictures > 1 || bench.repeats_picture;
  return info.reads_images || is_asked_for ? bench.pictures : 0;
}

BenchPrompt unseen_question(const BenchSubject& subject, int pictures, const BenchCommand& bench) {
  std::mt19937 random(std::random_device{}());  // a peer outlives this program, and may remember its last run
  BenchPrompt question{.video = subject.video_bytes,
                       .text = bench.prompt,
                       .tokens = bench.tokens,
                       .uses_cache = bench.repeats_picture};
  for (int i = 0; i < pictures; ++i) question.pngs.push_back(to_png(unseen_copy(subject.picture, random)));
  return question;
}

BenchPrompt under_another_system_prompt(BenchPrompt question) {
  question.system = "Answer as a museum guide would.";
  question.tokens = 2;  // the fewest that give a time for generation
  return question;
}

PromptCost cost_if_it_fits(const Model& model, const BenchPrompt& question) {
  PromptCost cost = model.cost(prompt_of(question));
  const int context = model.info().context;
  if (question.tokens <= context - cost.tokens) return cost;
  fail("{} prompt tokens and {} new ones exceed the context of {}; change -c, -n or --size", cost.tokens,
       question.tokens, context);
}

void time_all_runs(Model& model, const BenchSubject& subject, const BenchCommand& bench,
                   ModelResults& results, Reporter& reporter) {
  for (int run = 1; run <= bench.runs; ++run) {
    const BenchPrompt question = unseen_question(subject, results.pictures, bench);
    const auto time_run = [&](Contender& side, const std::function<RunTiming(const BenchPrompt&)>& time) {
      RunTiming& sample = side.samples.emplace_back(time(question));
      std::string line =
          fmt::format("run {}/{}, {}: first token in {:.3f} s, then {:.1f} tokens/s", run, bench.runs,
                      side.name, sample.first_token_seconds, sample.tokens_per_second);
      if (bench.repeats_picture) {
        sample.repeat_seconds = time(under_another_system_prompt(question)).first_token_seconds;
        line += fmt::format("; repeated in {:.3f} s", sample.repeat_seconds);
      }
      reporter.release();
      reporter.note(line);
      if (!prompt_tokens_agree(results.cost.tokens, sample.prompt_tokens)) {
        reporter.note_once(
            fmt::format("warning: {} counts {} prompt tokens and fovea {}, so their work is not the same",
                        side.name, sample.prompt_tokens, results.cost.tokens));
      }
    };
    time_run(results.own, std::bind_front(time_fovea, std::ref(model)));
    for (Contender& peer : results.peers) time_run(peer, std::bind_front(time_peer, peer.url));
  }
}

ModelResults measure_model(const BenchCommand& bench, Reporter& reporter) {
  const BenchSubject subject(bench, reporter);
  std::vector<Contender> peers(bench.peers.size());
  std::ranges::transform(bench.peers, peers.begin(), greet_peer);
  TimedModel loaded = load_model(bench.model, reporter);
  Model& model = loaded.model;

  const int pictures = picture_count(bench, model.info());
  const BenchPrompt example = unseen_question(subject, pictures, bench);
  const PromptCost cost = cost_if_it_fits(model, example);
  if (bench.repeats_picture) cost_if_it_fits(model, under_another_system_prompt(example));

  ModelResults results = {
      .info = model.info(),
      .quantize = bench.model.options.quantize,
      .batch_rows = bench.model.options.batch_rows,
      .picture = subject.video  ? subject.video->info().size
                 : pictures > 0 ? subject.picture.size
                                : Size{},
      .pictures = pictures,
      .video_frames = subject.video ? static_cast<int>(model.video_cost(*subject.video).frames.size()) : 0,
      .repeats_picture = bench.repeats_picture,
      .cost = cost,
      .generated_tokens = bench.tokens,
      .load_seconds = loaded.seconds,
      .own = {.name = "fovea", .version = version(), .model = bench.model.name},
      .peers = std::move(peers)};
  for (const std::string& notice : results.cost.notices) reporter.note_once(server::with_its_flag(notice));

  time_all_runs(model, subject, bench, results, reporter);
  results.peak_memory_bytes = peak_memory_bytes();
  return results;
}

std::string record_tasks(const BenchCommand& bench, Reporter& reporter) {
  const BenchSubject subject(bench, reporter);
  Model model = load_model(bench.model, reporter).model;
  if (model.info().uses_gpu) fail("--tasks records the CPU's threads; add --device cpu");
  const BenchPrompt question = unseen_question(subject, picture_count(bench, model.info()), bench);
  cost_if_it_fits(model, question);
  std::string report = task_report(model, question, bench.runs);
  reporter.release();
  return report;
}

}  // namespace

void execute(const BenchCommand& bench) {
  Reporter reporter;
  if (bench.records_tasks) return write_output(record_tasks(bench, reporter));
  BenchResults results{.processor = processor_name()};
  if (!bench.model.name.empty()) results.model = measure_model(bench, reporter);
  // Last, because its buffers would count towards the model's peak memory.
  results.machine = measure_machine(bench.model.options.threads);
  write_output(bench.json ? json_report(results) : text_report(results));
}

}  // namespace fovea::cli
