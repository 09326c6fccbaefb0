// What a decode step costs the host, by counters, and that replaying it changes nothing.

#include <gmock/gmock.h>

#include <future>
#include <random>

#include "base/thread_pool.h"
#include "device/reference.h"
#include "engine/drafts.h"
#include "engine/generation.h"
#include "engine/sampling/sampler.h"
#include "gpu/gpu_support.h"
#include "gpu/spy.h"
#include "support/helpers.h"

namespace fovea::test {
namespace steps {
namespace {

/// An engine, whose device's counters a Model would hide.
class Decoding {
 public:
  explicit Decoding(const std::string& kind, const std::string& device = tested_gpu().name,
                    const std::function<void(Decoder&)>& change = {})
      : options_{.context = 1024,
                 .device = device,
                 .image_limits = {.max_tokens = 600},
                 .tile_cache_bytes = 0},
        engine(load(kind, change), options_) {}

  Gpu& gpu() const { return dynamic_cast<Gpu&>(engine.model.network.decoder.output_device()); }

  Completion answer(const Prompt& prompt, GenerationOptions options) {
    options.ignore_stop_tokens = true;
    options.use_cache = false;
    return generate(engine, prompt, plan_prompt(engine.model, prompt), 1, options).front();
  }

  /// Forces `tokens`, and returns the logits behind them.
  Rows recite(const Prompt& prompt, std::span<const TokenId> tokens, Completion* completion = nullptr) {
    Rows rows{engine.model.info.vocabulary_size};
    GenerationOptions options{.max_tokens = static_cast<int>(tokens.size())};
    options.speculate = completion != nullptr;
    options.choose_token = [&](std::span<const float> logits) {
      rows.values.insert(rows.values.end(), logits.begin(), logits.end());
      return tokens[rows.count() - 1];
    };
    const Completion result = answer(prompt, options);
    if (completion != nullptr) *completion = result;
    return rows;
  }

 private:
  LoadedModel load(const std::string& kind, const std::function<void(Decoder&)>& change) const {
    LoadedModel model = load_model(FOVEA_TINY_MODELS "/" + kind, options_);
    if (change) change(model.network.decoder);
    return model;
  }

  ModelOptions options_;

 public:
  Engine engine;
};

std::vector<TokenId> ids_of(const Completion& completion) {
  std::vector<TokenId> ids;
  for (const GeneratedToken& token : completion.tokens) ids.push_back(token.id);
  return ids;
}

struct Cost {
  std::int64_t uploads = 0;
  std::int64_t bytes_read = 0;
  std::int64_t graphs_run = 0;
  std::int64_t ops_recorded = 0;
  std::int64_t replays = 0;
};

constexpr int kCountedSteps = 3;

/// Of the last steps but one of an answer that does not speculate.
Cost cost_of_steps(Decoding& decoding, const Prompt& prompt, GenerationOptions options,
                   std::vector<TokenId>* tokens = nullptr) {
  const Spy spy;
  std::vector<Cost> totals;
  options.max_tokens = kCountedSteps + 3;
  options.speculate = false;
  options.on_delta = [&](const Delta&) {
    const auto [ops, replays] = decoding.gpu().counters();
    totals.push_back({std::ssize(spy.uploads), static_cast<std::int64_t>(spy.bytes_downloaded),
                      spy.graphs_run, ops, replays});
  };
  const Completion completion = decoding.answer(prompt, options);
  if (tokens != nullptr) *tokens = ids_of(completion);
  const Cost& from = totals.at(1);
  const Cost& to = totals.at(1 + kCountedSteps);
  return {to.uploads - from.uploads, to.bytes_read - from.bytes_read, to.graphs_run - from.graphs_run,
          to.ops_recorded - from.ops_recorded, to.replays - from.replays};
}

void expect_replayed(const Cost& cost) {
  EXPECT_EQ(cost.replays, kCountedSteps);
  EXPECT_EQ(cost.graphs_run, kCountedSteps);
  EXPECT_EQ(cost.uploads, kCountedSteps);
}

using GpuStep = testing::TestWithParam<std::string>;

TEST_P(GpuStep, IsReplayedFromOneUploadAndGreedyReadsUnderAKilobyte) {
  Decoding decoding(GetParam());
  const Decoder& decoder = decoding.engine.model.network.decoder;
  // A picture switches the LoRA on, and is slow.
  const bool is_adapted = GetParam() == "phi4mm-mlp-outliers";
  Prompt prompt = is_adapted ? ask({picture(1, {60, 40}), "What?"}) : ask({"Hi"});
  prompt.raw = !is_adapted;  // a software driver is far quicker on up to eight tokens
  const Cost cost = cost_of_steps(decoding, prompt, {});
  expect_replayed(cost);
  // The one op fetches the MTP layer's hidden state.
  EXPECT_EQ(cost.ops_recorded, decoder.mtp ? kCountedSteps : 0);
  EXPECT_THAT(cost.bytes_read / kCountedSteps, testing::AllOf(testing::Gt(0), testing::Lt(100)));
}

INSTANTIATE_TEST_SUITE_P(, GpuStep, kinds_in({"vision_families"}), kind_as_name);
INSTANTIATE_TEST_SUITE_P(Slow, GpuStep, kinds_in({"families", "vision_variants"}), kind_as_name);

TEST(GpuSampling, TopKIsChosenOnTheDeviceUnlessAllLogitsAreNeeded) {
  Decoding decoding("smolvlm");
  const Prompt prompt = ask({"Hello"});
  const std::int64_t all_logits = kCountedSteps * sizeof(float) * decoding.engine.model.info.vocabulary_size;
  const auto bytes_read = [&](const Sampling& sampling) {
    std::vector<TokenId> chosen;
    std::vector<TokenId> from_all;
    const Cost cost = cost_of_steps(decoding, prompt, {.sampling = sampling}, &chosen);
    expect_replayed(cost);
    const Cost with_logprobs =
        cost_of_steps(decoding, prompt, {.sampling = sampling, .logprobs = 0}, &from_all);
    EXPECT_EQ(with_logprobs.bytes_read, all_logits);
    EXPECT_EQ(chosen, from_all);
    return cost.bytes_read;
  };
  constexpr std::int64_t kOf64Candidates = kCountedSteps * sizeof(float) * (2 * 64 + 1);
  EXPECT_EQ(bytes_read({}), kCountedSteps * 36);
  EXPECT_EQ(bytes_read({.temperature = 2, .seed = 1}), kOf64Candidates);
  EXPECT_EQ(bytes_read({.repeat_penalty = 1.5F}), kOf64Candidates);
  EXPECT_EQ(bytes_read({.temperature = 1, .top_k = 0, .seed = 1}), all_logits);
  EXPECT_EQ(bytes_read({.logit_bias = {{70, 5}}}), all_logits);

  // With nearly every token forbidden, the candidates settle nothing, and the logits follow.
  Sampling forbidding;
  for (TokenId id = 0; id < decoding.engine.model.info.vocabulary_size; ++id)
    forbidding.logit_bias.push_back({id, id == 70 ? -1000 : -INFINITY});
  EXPECT_EQ(bytes_read(forbidding), kOf64Candidates + all_logits);
}

TEST(GpuSampling, ADeviceWithoutTopKGivesAllLogits) {
  Decoding decoding("smolvlm");
  Spy spy;
  spy.missing_operation = "TOP_K";
  decoding.answer(ask({"Hello"}), {.max_tokens = 3, .speculate = false});
  EXPECT_EQ(spy.bytes_downloaded / (sizeof(float) * decoding.engine.model.info.vocabulary_size), 3);
}

TEST(GpuSampling, CandidatesGiveTheTokenThatAllLogitsGiveOrNone) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  int settled = 0;
  constexpr int kCases = 1000;
  for (int i = 0; i < kCases; ++i) {
    std::vector<float> logits(400);
    const int levels = i % 2 == 0 ? 100'000 : 60;  // few make ties
    for (float& logit : logits) logit = 10.0F * static_cast<float>(below(levels)) / levels - 8;
    std::vector<TokenId> history(below(300));
    for (TokenId& token : history) token = below(400);
    Sampling settings{.temperature = i % 3 == 0 ? 0 : 1.0F, .top_k = 1 + below(100), .seed = i};
    if (i % 5 == 0) settings.repeat_penalty = 1.3F;
    if (i % 7 == 0) settings.frequency_penalty = 0.5F;
    if (i % 11 == 0) settings.logit_bias = {{likeliest(logits, 1).front().id, -3}};
    settings.repeat_last_n = -1;
    const int sampled = i % 13 == 0 ? 200 : 400;

    // A device may take any of equal logits, so this takes those that the host would not.
    const Sampler sampler(settings);
    std::vector<TokenCandidate> candidates =
        likeliest(std::vector(logits.rbegin(), logits.rend()), sampler.candidates_needed());
    for (TokenCandidate& candidate : candidates) candidate.id = 399 - candidate.id;
    std::ranges::sort(candidates, {}, &TokenCandidate::id);
    const std::optional<TokenId> token = sampler.choose_from(candidates, sampled, history, 0);
    if (!token) continue;
    ++settled;
    EXPECT_EQ(*token, sampler.choose(std::span(logits).first(sampled), history)) << i;
  }
  EXPECT_THAT(settled, testing::AllOf(testing::Gt(kCases / 2), testing::Lt(kCases)));
}

TEST(GpuSampling, OneLogitThatIsNotFiniteFailsTheRequest) {
  for (const float value : {NAN, -INFINITY}) {
    Decoding decoding("smolvlm", tested_gpu().name, [&](Decoder& decoder) {
      Rows bias{decoder.vocabulary_size(), std::vector<float>(decoder.vocabulary_size())};
      bias.values[77] = value;
      decoder.lm_head.bias = decoder.output_device().upload(view_of(bias));
    });
    EXPECT_THAT([&] { decoding.answer(ask({"Hello"}), {.max_tokens = 1}); }, fails_with("not finite"));
  }
}

TEST(GpuSampling, AReplayedStepThatIsNotFiniteFailsOnlyItsRequest) {
  Rows table;
  Decoding decoding("smolvlm", tested_gpu().name, [&](Decoder& decoder) {
    table = {decoder.width(), decoder.embeddings.to_floats()};
    decoder.embeddings = view_of(table);
  });
  std::size_t sent = 0;
  GenerationOptions options{
      .sampling = {.temperature = 5, .min_p = 0, .seed = 2}, .max_tokens = 6, .speculate = false};
  options.on_delta = [&](const Delta& delta) { sent = delta.so_far.tokens.size(); };
  const Prompt prompt = ask({"Hello"});
  const std::vector<TokenId> sound = ids_of(decoding.answer(prompt, options));
  float& value = table.values.at(static_cast<std::size_t>(sound.at(3)) * table.width);
  const float before = std::exchange(value, NAN);
  EXPECT_THAT([&] { decoding.answer(prompt, options); }, fails_with("not finite"));
  EXPECT_EQ(sent, 4);
  value = before;
  EXPECT_EQ(ids_of(decoding.answer(prompt, options)), sound);
}

TEST(GpuStreaming, TheNextStepRunsWhileATokenIsSentAndHoldsUpNobody) {
  Decoding decoding("smolvlm");
  GenerationOptions options{.max_tokens = 5, .speculate = false};
  const std::vector<TokenId> alone = ids_of(decoding.answer(ask({"Hello"}), options));

  std::vector<bool> was_running;
  GenerationOptions watched = options;
  watched.on_delta = [&](const Delta& delta) {
    if (delta.is_end) return;
    was_running.push_back(decoding.gpu().is_running_step());
    if (delta.so_far.tokens.size() != 3) return;
    auto other = std::async(std::launch::async, [&] { return decoding.answer(ask({"Hello"}), options); });
    EXPECT_EQ(ids_of(other.get()), alone);
  };
  EXPECT_EQ(ids_of(decoding.answer(ask({"Hello"}), watched)), alone);
  // The first token is sent at once, and no step follows the last.
  EXPECT_THAT(was_running, testing::ElementsAre(false, true, true, true, false));

  std::stop_source source;
  int deltas = 0;
  options.stop = source.get_token();
  options.on_delta = [&](const Delta&) {
    if (++deltas == 3) source.request_stop();
  };
  EXPECT_THROW(decoding.answer(ask({"Hello"}), options), Cancelled);
  EXPECT_EQ(deltas, 3);
}

TEST(GpuReplay, StepsIntoANewBlockAgreeWithTheCpu) {
  const std::vector<TokenId> tokens{71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82};
  Decoding cpu("smolvlm", "cpu");
  Decoding gpu("smolvlm");
  std::string text;
  while (plan_prompt(cpu.engine.model, ask({text += 'x'})).size() < kKvBlockSize - 6) continue;
  EXPECT_LT(worst_row_error(gpu.recite(ask({text}), tokens), cpu.recite(ask({text}), tokens)), kModelError);
  EXPECT_EQ(gpu.gpu().counters().steps_replayed, std::ssize(tokens) - 3);
}

TEST(GpuReplay, QueryScalesStartAndGrowWithinAnAnswer) {
  const std::vector<TokenId> tokens{71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82};
  const auto shorten = [](Decoder& decoder) {
    decoder.rope.query_scale_beta = 1;
    decoder.rope.query_scale_period = 6;
  };
  Decoding cpu("ministral3-text", "cpu", shorten);
  Decoding gpu("ministral3-text", tested_gpu().name, shorten);
  Prompt prompt = ask({"Hi"});
  prompt.raw = true;
  EXPECT_LT(worst_row_error(gpu.recite(prompt, tokens), cpu.recite(prompt, tokens)), kModelError);
  // Of the eleven steps, one is recorded without the scales and one with them.
  EXPECT_EQ(gpu.gpu().counters().steps_replayed, std::ssize(tokens) - 3);
}

TEST(GpuReplay, YarnAgreesWithTheCpu) {
  const std::vector<TokenId> tokens{71, 72, 73, 74, 75};
  Prompt prompt = ask({"Hi"});
  prompt.raw = true;
  // With a whole head, and with a quarter of one.
  for (const char* kind : {"llama-text-yarn", "qwen35-yarn"}) {
    Decoding cpu(kind, "cpu");
    Decoding gpu(kind);
    EXPECT_LT(worst_row_error(gpu.recite(prompt, tokens), cpu.recite(prompt, tokens)), kModelError) << kind;
    EXPECT_GT(gpu.gpu().counters().steps_replayed, 0) << kind;
  }
}

TEST(GpuReplay, ABatchIsReplayedFromOneUpload) {
  Decoding decoding("qwen35");
  const Prompt prompt = ask({"Hello"});
  const Spy spy;
  std::vector<std::pair<std::int64_t, std::int64_t>> totals;
  GenerationOptions options{.max_tokens = 7, .ignore_stop_tokens = true};
  options.on_delta = [&](const Delta& delta) {
    if (delta.choice == 0)
      totals.emplace_back(std::ssize(spy.uploads), decoding.gpu().counters().steps_replayed);
  };
  const std::vector<Completion> answers =
      generate(decoding.engine, prompt, plan_prompt(decoding.engine.model, prompt), 3, options);
  EXPECT_EQ(totals.at(5).first - totals.at(2).first, 3);
  EXPECT_EQ(totals.at(5).second - totals.at(2).second, 3);
  EXPECT_EQ(ids_of(answers[2]), ids_of(answers[0]));
}

TEST(GpuReplay, AnUploadThatWasNotPreparedIsNeverStale) {
  const std::unique_ptr<Gpu> gpu = open_gpu(tested_gpu(), std::make_shared<ThreadPool>(1));
  const auto sum = [&](float first, float second, bool prepares_both) {
    Tensor x;
    Tensor y;
    const auto prepare = [&] {
      x = gpu->upload(view_of({1, {first}}));
      if (prepares_both) y = gpu->upload(view_of({1, {second}}));
    };
    const auto compute = [&] {
      return std::vector{gpu->add(x, y ? y : gpu->upload(view_of({1, {second}})))};
    };
    return gpu->read(gpu->run_step({{}, prepare, compute}).front()).values.front();
  };
  for (const bool prepares_both : {false, true}) {
    EXPECT_EQ(sum(1, 2, prepares_both), 3);
    EXPECT_EQ(sum(10, 20, prepares_both), 30);
    EXPECT_EQ(gpu->counters().steps_replayed, prepares_both ? 1 : 0);
  }
}

TEST(GpuReplay, AStepIsCapturedAgainOnceAnOperandIsFreed) {
  const std::unique_ptr<Gpu> gpu = open_gpu(tested_gpu(), std::make_shared<ThreadPool>(1));
  Tensor weight;
  for (const float value : {1.0F, 2.0F}) {
    weight = gpu->upload(view_of({1, {value}}));
    const Step step{{}, [] {}, [&] { return std::vector{gpu->add(weight, weight)}; }};
    for (int i = 0; i < 2; ++i) EXPECT_EQ(gpu->read(gpu->run_step(step).front()).values.front(), 2 * value);
  }
  EXPECT_EQ(gpu->counters().steps_replayed, 2);
}

TEST(GpuSpeculation, LookedUpDraftsSavePassesInFewGraphs) {
  std::vector<TokenId> tokens;
  for (int i = 0; i < 70; ++i) tokens.push_back(i == 45 ? 90 : 70 + i % 6);
  Decoding cpu("smolvlm", "cpu");
  Decoding gpu("smolvlm");
  const Spy spy;
  Completion completion;
  EXPECT_LT(
      worst_row_error(gpu.recite(ask({"Hello"}), tokens, &completion), cpu.recite(ask({"Hello"}), tokens)),
      kModelError);
  EXPECT_GE(completion.drafts.accepted, 30);
  EXPECT_GT(completion.drafts.drafted, completion.drafts.accepted);
  // Five numbers of drafts, and no other step is recorded.
  EXPECT_GE(gpu.gpu().counters().steps_replayed, completion.passes - 5);
}

using GpuMtp = testing::TestWithParam<std::string>;

TEST_P(GpuMtp, DraftsWhatTheCpuDraftsAndIsReplayed) {
  Decoding cpu(GetParam(), "cpu");
  Decoding gpu(GetParam());
  const Prompt prompt = ask({"Hello"});
  std::vector<TokenId> tokens{70};
  while (tokens.size() < 20) tokens.push_back(mtp_drafts_after(cpu.engine, prompt, tokens, 1).at(0));
  Completion on_cpu;
  Completion on_gpu;
  EXPECT_LT(worst_row_error(gpu.recite(prompt, tokens, &on_gpu), cpu.recite(prompt, tokens, &on_cpu)),
            kModelError);
  EXPECT_GE(on_gpu.drafts.accepted, 7);
  // At most five graphs verify, and one drafts.
  EXPECT_GE(gpu.gpu().counters().steps_replayed, on_gpu.passes + on_gpu.drafts.accepted - 6);
  const std::span start = std::span(tokens).first(3);
  EXPECT_EQ(mtp_drafts_after(gpu.engine, prompt, start, 3), mtp_drafts_after(cpu.engine, prompt, start, 3));
}

INSTANTIATE_TEST_SUITE_P(, GpuMtp, testing::Values("qwen35"), kind_as_name);
INSTANTIATE_TEST_SUITE_P(Slow, GpuMtp, testing::Values("qwen35-moe", "glm-ocr"), kind_as_name);

}  // namespace
}  // namespace steps
}  // namespace fovea::test
