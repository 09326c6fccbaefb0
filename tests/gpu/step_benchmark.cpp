// The host's time between two decode steps on a GPU: sampling, scheduling and preparing the inputs. The
// device's calls are replaced by ones that do nothing, so any driver will do, and the tokens are nonsense.

#include <fmt/core.h>
#include <ggml-backend.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/stopwatch.h"
#include "fovea/fovea.h"

namespace {

std::optional<fovea::Stopwatch> since_last_step;
std::vector<double> gaps;

void report(fovea::Model& model, const char* name, const fovea::Sampling& sampling) {
  constexpr int kTokens = 1500;
  const fovea::Prompt prompt{.messages = {{"user", {"Write a long story."}}}};
  gaps.clear();
  since_last_step.reset();
  model.generate(prompt, {.sampling = sampling,
                          .max_tokens = kTokens,
                          .ignore_stop_tokens = true,
                          .use_cache = false,
                          .on_text = [](std::string_view) {}});
  std::ranges::sort(gaps);
  double total = 0;
  for (const double gap : gaps) total += gap;
  fmt::print("{:<28} median {:.3f} ms, mean {:.3f}, 99th percentile {:.3f}, in {} steps\n", name,
             1e3 * gaps[gaps.size() / 2], 1e3 * total / static_cast<double>(gaps.size()),
             1e3 * gaps[gaps.size() * 99 / 100], gaps.size());
}

}  // namespace

// The program's own definitions come before the library's.

ggml_status ggml_backend_graph_compute_async(ggml_backend_t /*backend*/, ggml_cgraph* /*cgraph*/) {
  if (since_last_step) gaps.push_back(since_last_step->seconds());
  since_last_step.reset();
  return GGML_STATUS_SUCCESS;
}

void ggml_backend_synchronize(ggml_backend_t /*backend*/) {
  since_last_step.emplace();
}

void ggml_backend_tensor_set(ggml_tensor* /*tensor*/, const void* /*data*/, size_t /*offset*/,
                             size_t /*size*/) {}

void ggml_backend_tensor_memset(ggml_tensor* /*tensor*/, uint8_t /*value*/, size_t /*offset*/,
                                size_t /*size*/) {}

/// Distinct whole numbers, which pass both for logits and for token ids, and differ from step to step.
void ggml_backend_tensor_get(const ggml_tensor* /*tensor*/, void* data, size_t /*offset*/, size_t size) {
  static int calls = 0;
  int value = ++calls * 7 % 20'000 + static_cast<int>(size / sizeof(float));
  for (float& out : std::span(static_cast<float*>(data), size / sizeof(float)))
    out = static_cast<float>(value--);
}

/// A software driver takes no tensor as large as an LM head.
bool ggml_backend_supports_op(ggml_backend_t /*backend*/, const ggml_tensor* /*op*/) {
  return true;
}

/// So that the model is not split.
void ggml_backend_dev_memory(ggml_backend_dev_t /*device*/, size_t* free, size_t* total) {
  *free = *total = std::size_t{80} << 30;
}

/// fovea opens a software driver again for each graph, which it does not do to a real one.
const char* ggml_backend_dev_description(ggml_backend_dev_t /*device*/) {
  return "a device that does nothing";
}

int main(int argc, char** argv) try {
  if (argc != 3) {
    fmt::print(stderr, "usage: step_benchmark MODEL DEVICE\n");
    return 2;
  }
  fovea::Model model = fovea::Model::load(argv[1], {.context = 2048, .batch_rows = 64, .device = argv[2]});
  fmt::print("{} layers, {} tokens, on {}\n", model.info().layers, model.info().vocabulary_size,
             model.info().device);
  report(model, "greedy", {});
  report(model, "top-k 40", {.temperature = 0.8F, .seed = 1});
  report(model, "top-k 40, repeat penalty", {.temperature = 0.8F, .repeat_penalty = 1.0001F, .seed = 1});
  report(model, "top-k off, from all logits", {.temperature = 0.8F, .top_k = 0, .seed = 1});
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
