// Tiny models on the GPU, against the CPU.

#include <gtest/gtest.h>

#include <future>

#include "gpu/gpu_support.h"
#include "gpu/spy.h"

namespace fovea::test {
namespace {

using GpuFamily = testing::TestWithParam<std::string>;

TEST_P(GpuFamily, AgreesWithTheCpu) {
  Prompt prompt = ask({picture(1, {150, 100}), "What is this?"});
  prompt.image_budget.low_detail = true;
  Model cpu = load_on_cpu(GetParam());
  Model gpu = load_on_gpu(GetParam());
  const double error = logit_error(trace(gpu, prompt), trace(cpu, prompt));
  RecordProperty("error", std::to_string(error));
  EXPECT_LT(error, kModelError);
}

// On a software driver, tests whose names start with Slow are left to `make check-full`.
INSTANTIATE_TEST_SUITE_P(, GpuFamily, kinds_in({"vision_families"}), kind_as_name);
INSTANTIATE_TEST_SUITE_P(Slow, GpuFamily, kinds_in({"vision_variants"}), kind_as_name);

INSTANTIATE_TEST_SUITE_P(SlowYarnAndFp8, GpuFamily, testing::Values("qwen3vl-yarn", "qwen3vl-moe-fp8"),
                         kind_as_name);

TEST(GpuEngine, ChunksAndWindowsAgreeWithTheCpuAcrossABlock) {
  const Prompt prompt = ask({std::string(260, 'x')});
  Model cpu = load_on_cpu("mistral-text");
  Model gpu = load_on_gpu("mistral-text", {.batch_rows = 100});
  EXPECT_LT(logit_error(trace(gpu, prompt), trace(cpu, prompt)), kModelError);
}

TEST(SlowGpuEngine, ChunksWindowsAndPagesAgreeWithTheCpu) {
  const Prompt prompt = ask({std::string(700, 'x') + " and then?"});
  for (const char* kind : {"gemma3", "gemma4"}) {
    Model cpu = load_on_cpu(kind);
    Model gpu = load_on_gpu(kind, {.batch_rows = 100});
    EXPECT_LT(logit_error(trace(gpu, prompt), trace(cpu, prompt)), kModelError) << kind;
  }
}

TEST(SlowGpuEngine, RecurrentStateResumesFromASnapshotAndSharesPasses) {
  Model cpu = load_on_cpu("qwen35");
  Model gpu = load_on_gpu("qwen35", {.batch_rows = 16});
  const Image image = picture(1, {150, 100});
  trace(gpu, ask({image, "What is this?"}));
  const std::vector<Prompt> prompts{ask({image, "And that?"}), ask({image, "Which colours are in it?"})};
  std::vector<std::future<Trace>> answers;
  for (const Prompt& prompt : prompts)
    answers.push_back(std::async(std::launch::async, [&] { return trace(gpu, prompt, 12); }));
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    const Trace resumed = answers[i].get();
    EXPECT_GT(resumed.completion.cached_tokens, 16);
    EXPECT_LT(logit_error(resumed, trace(cpu, prompts[i], 12)), kModelError);
  }
}

TEST(GpuEngine, BothCachesAreUsed) {
  const Image image = picture(1, {150, 100});
  const Prompt same_start = ask({image, "And what is that?"});
  const Prompt same_image = ask({"Look: ", image});
  Model cpu = load_on_cpu("smolvlm");
  Model gpu = load_on_gpu("smolvlm");
  EXPECT_GT(trace(gpu, ask({image, "What is this?"})).tiles_encoded, 0);

  const Trace continued = trace(gpu, same_start);
  EXPECT_GT(continued.completion.cached_tokens, 100);
  EXPECT_LT(logit_error(continued, trace(cpu, same_start)), kModelError);
  const Trace moved = trace(gpu, same_image);
  EXPECT_EQ(moved.tiles_encoded, 0);
  EXPECT_LT(logit_error(moved, trace(cpu, same_image)), kModelError);
}

TEST(GpuEngine, RequestsSharePassesAndWaitForBlocks) {
  Model cpu = load_on_cpu("llama-text");
  Model gpu = load_on_gpu("llama-text", {.context = 768, .kv_tokens = 768});
  std::vector<Prompt> prompts;
  for (int i = 0; i < 5; ++i) prompts.push_back(ask({std::string(3 + i, static_cast<char>('a' + i))}));
  std::vector<std::future<Trace>> answers;
  for (const Prompt& prompt : prompts)
    answers.push_back(std::async(std::launch::async, [&] { return trace(gpu, prompt, 12); }));
  for (std::size_t i = 0; i < prompts.size(); ++i)
    EXPECT_LT(logit_error(answers[i].get(), trace(cpu, prompts[i], 12)), kModelError) << i;
  EXPECT_GT(gpu.stats().sequences_in_passes, gpu.stats().passes);
}

TEST(SlowGpuEngine, RequestsSharePassesAndTooFewPages) {
  Model cpu = load_on_cpu("phi4mm");
  Model gpu = load_on_gpu("phi4mm", {.context = 1024, .kv_tokens = 1024});
  std::vector<Prompt> prompts{ask({picture(1, {60, 40}), "What?"})};
  for (int i = 1; i < 5; ++i) prompts.push_back(ask({std::string(235 + i, static_cast<char>('a' + i))}));
  std::vector<std::future<Trace>> answers;
  answers.reserve(prompts.size());
  for (const Prompt& prompt : prompts)
    answers.push_back(std::async(std::launch::async, [&] { return trace(gpu, prompt, 24); }));
  for (std::size_t i = 0; i < prompts.size(); ++i)
    EXPECT_LT(logit_error(answers[i].get(), trace(cpu, prompts[i], 24)), kModelError) << i;
  EXPECT_GT(gpu.stats().sequences_in_passes, gpu.stats().passes);
}

void expect_quantised_agreement(const std::string& kind, const std::string& type) {
  SCOPED_TRACE(kind + " " + type);
  // The CPU rounds the matmuls' inputs to 8 bits, which is 16 times as coarse as F16.
  constexpr double kByteModelError = 16 * kModelError;
  Prompt prompt = ask({picture(1, {100, 60}), "What is this?"});
  prompt.image_budget.low_detail = true;
  Model cpu = load_on_cpu(kind, {.quantize = type});
  Model gpu = load_on_gpu(kind, {.quantize = type});
  EXPECT_LT(logit_error(trace(gpu, prompt), trace(cpu, prompt)), kByteModelError);
  EXPECT_LT(gpu.info().weight_bytes, load_on_cpu(kind).info().weight_bytes * 0.6);
}

TEST(GpuEngine, QuantisedWeightsAgreeWithTheCpu) {
  expect_quantised_agreement("smolvlm", "q4_k_m");
}

TEST(SlowGpuEngine, OtherQuantisedWeightsAndExpertsAgreeWithTheCpu) {
  expect_quantised_agreement("smolvlm", "q8_0");
  expect_quantised_agreement("qwen35-moe", "q4_k_m");
}

TEST(GpuEngine, ACancelledRequestLeavesNothingBehind) {
  const Prompt prompt = ask({picture(1, {150, 100}), "What is this?"});
  Model cpu = load_on_cpu("smolvlm");
  Model gpu = load_on_gpu("smolvlm");
  std::stop_source source;
  const GenerationOptions cancelled{.on_progress =
                                        [&](const Progress& progress) {
                                          if (progress.stage == Progress::Stage::reading_prompt)
                                            source.request_stop();
                                        },
                                    .stop = source.get_token()};
  EXPECT_THROW(gpu.generate(prompt, cancelled), Cancelled);
  EXPECT_EQ(gpu.stats().kv_bytes, gpu.stats().prefix_cache_bytes);
  EXPECT_LT(logit_error(trace(gpu, prompt), trace(cpu, prompt)), kModelError);
}

}  // namespace
}  // namespace fovea::test
