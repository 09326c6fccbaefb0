// Tiny models that are split between the CPU and GPUs, against the CPU.

#include <future>

#include "fovea/c_api.h"
#include "gpu/gpu_support.h"
#include "gpu/spy.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

/// Two handles on the tested GPU stand for two GPUs.
Model load_on_two_gpus(const std::string& kind, ModelOptions options) {
  options.device = tested_gpu().name + "," + tested_gpu().name;
  options.context = 1024;
  options.tile_cache_bytes = std::size_t{8} << 20;
  return load_tiny(kind, options);
}

Prompt about_a_small_picture() {
  Prompt prompt = ask({picture(1, {60, 40}), "What?"});
  prompt.image_budget.low_detail = true;
  return prompt;
}

double error_against(Model& cpu, Model split, const Prompt& prompt) {
  return logit_error(trace(split, prompt, 2), trace(cpu, prompt, 2));
}

/// The CPU keeps the tower, the first layer and any experts of the second.
void expect_split_agreement(const std::string& kind, const Prompt& prompt) {
  Model cpu = load_on_cpu(kind);
  const int layers = cpu.info().layers;
  const Model split = load_on_two_gpus(
      kind, {.offloads_images = false, .gpu_layers = layers, .cpu_moe_layers = 2, .tensor_split = {1, 1}});
  EXPECT_EQ(split.info().gpu_layers, layers);
  EXPECT_THAT(split.info().device,
              testing::ContainsRegex("for .*, .* for .*, cpu .* for 1 layer, .*images on cpu"));
  EXPECT_LT(error_against(cpu, split, prompt), kModelError);
}

using SplitFamily = testing::TestWithParam<std::string>;

TEST_P(SplitFamily, AgreesWithTheCpu) {
  // A software driver is far quicker on up to eight tokens, which leaves no room for a chat template.
  Prompt prompt = ask({"What?"});
  prompt.raw = true;
  expect_split_agreement(GetParam(), prompt);
}

INSTANTIATE_TEST_SUITE_P(, SplitFamily, kinds_in({"vision_families"}), kind_as_name);
INSTANTIATE_TEST_SUITE_P(Experts, SplitFamily, testing::Values("gemma4-moe", "qwen3vl-moe"), kind_as_name);

using SlowSplitFamily = testing::TestWithParam<std::string>;

TEST_P(SlowSplitFamily, AgreesWithTheCpuAboutAPicture) {
  expect_split_agreement(GetParam(), about_a_small_picture());
}

INSTANTIATE_TEST_SUITE_P(, SlowSplitFamily, kinds_in({"vision_families"}), kind_as_name);

TEST(GpuSplit, ATowerOnTheGpuFeedsLayersOnTheCpu) {
  Model cpu = load_on_cpu("qwen3vl");
  for (const int layers : {1, 3}) {
    EXPECT_LT(error_against(cpu, load_on_gpu("qwen3vl", {.gpu_layers = layers}), about_a_small_picture()),
              kModelError)
        << layers;
  }
}

TEST(GpuSplit, RequestsSharePassesAndSnapshotsAcrossDevices) {
  Model cpu = load_on_cpu("qwen35-moe");
  Model split =
      load_on_two_gpus("qwen35-moe", {.batch_rows = 16, .gpu_layers = 4, .cpu_moe_layers = kAllLayers});
  const std::string start(20, 'x');
  trace(split, ask({start + " at first"}), 1);
  const std::vector<Prompt> prompts{ask({start + " and that?"}), ask({start + " or which?"})};
  std::vector<std::future<Trace>> answers;
  for (const Prompt& prompt : prompts)
    answers.push_back(std::async(std::launch::async, [&] { return trace(split, prompt, 4); }));
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    const Trace resumed = answers[i].get();
    EXPECT_GE(resumed.completion.cached_tokens, 16);
    EXPECT_LT(logit_error(resumed, trace(cpu, prompts[i], 4)), kModelError);
  }
}

/// What four more decode steps add, once their graphs have been built.
struct StepTraffic {
  std::size_t uploads;
  std::size_t downloads;
  int graphs_built;
};

StepTraffic traffic_of_four_steps(Model model) {
  const auto count = [&](int tokens) {
    const Spy spy;
    trace(model, ask({"Hi"}), {.max_tokens = tokens, .use_cache = false, .speculate = false});
    return StepTraffic{spy.uploads.size(), spy.downloads.size(), spy.graphs_built};
  };
  count(3);
  const StepTraffic before = count(3);
  const StepTraffic after = count(7);
  return {after.uploads - before.uploads, after.downloads - before.downloads, after.graphs_built};
}

TEST(GpuSplit, ExpertsOnTheCpuCostOneTransferEachWayInALayer) {
  const StepTraffic one = traffic_of_four_steps(load_on_gpu("qwen3vl-moe", {.cpu_moe_layers = 1}));
  const StepTraffic two = traffic_of_four_steps(load_on_gpu("qwen3vl-moe", {.cpu_moe_layers = 2}));
  EXPECT_EQ(two.uploads - one.uploads, 4);
  EXPECT_EQ(one.downloads, 4 * 2);
  EXPECT_EQ(two.downloads, 4 * 3);
  EXPECT_EQ(two.graphs_built, 0);
}

TEST(GpuSplit, TheDefaultFitsTheModelAndSaysSo) {
  const ModelOptions options{.context = 256, .batch_rows = 16, .offloads_images = false};
  Spy spy;
  // A tiny model needs a split only within a few megabytes, which bisection finds.
  std::size_t too_little = 400'000'000;
  std::size_t enough = 800'000'000;
  ModelInfo info;
  while (info.cpu_moe_layers == 0 && enough - too_little > 100'000) {
    spy.free_bytes = (too_little + enough) / 2;
    try {
      info = load_on_gpu("qwen35-moe", options).info();
      enough = spy.free_bytes;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("needs about")) << "a planned split must load";
      too_little = spy.free_bytes;
    }
  }
  EXPECT_GT(info.cpu_moe_layers, 0);
  EXPECT_THAT(info.device, testing::HasSubstr(", experts of "));
  EXPECT_THAT(info.warnings, testing::Contains(testing::HasSubstr("so the CPU takes")));
}

TEST(GpuSplit, OneThatCannotFitIsRefusedBeforeAWeightIsUploaded) {
  Spy spy;
  spy.free_bytes = 900'000'000;
  const ModelOptions options{
      .context = 400'000, .batch_rows = 16, .offloads_images = false, .gpu_layers = kAllLayers};
  EXPECT_THAT([&] { load_on_gpu("phi3v", options); }, fails_with("has 0.9 GB free; set "));
  EXPECT_EQ(spy.buffers_taken, 0);
}

TEST(GpuSplit, TheCApiTakesASplit) {
  const std::string gpus = tested_gpu().name + "," + tested_gpu().name;
  const auto error_of = [&](fovea_model_options options) {
    options.size = sizeof options;
    options.context = 256;
    options.device = gpus.c_str();
    fovea_model* model = nullptr;
    const fovea_status status = fovea_model_load(FOVEA_TINY_MODELS "/llama-text", &options, nullptr, &model);
    fovea_model_free(model);
    return std::string(status == FOVEA_OK ? "" : fovea_last_error());
  };
  const float proportions[] = {1, -1};
  EXPECT_EQ(
      error_of(
          {.gpu_layers = -1, .cpu_moe_layers = -1, .tensor_split = proportions, .tensor_split_count = 1}),
      "");
  EXPECT_THAT(error_of({.tensor_split = proportions, .tensor_split_count = 2}), testing::HasSubstr("not -1"));
  EXPECT_THAT(error_of({.split_mode = "none", .main_gpu = 2}), testing::HasSubstr("no GPU 2"));
  EXPECT_THAT(error_of({.split_mode = "row"}), testing::HasSubstr("layer or none"));
  Spy spy;
  spy.free_bytes = 1;
  EXPECT_THAT(error_of({.gpu_layers = 2}), testing::HasSubstr("with 2 layers offloaded"));
}

}  // namespace
}  // namespace fovea::test
