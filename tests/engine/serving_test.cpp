#include <future>
#include <latch>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

constexpr int kBlock = 256;

/// Tokens and log-probabilities.
using Bits = std::vector<std::pair<TokenId, float>>;

Bits bits(const Completion& completion) {
  Bits result;
  for (const GeneratedToken& token : completion.tokens) result.emplace_back(token.id, token.logprob);
  return result;
}

GenerationOptions sampled(int tokens, std::uint64_t seed = 1) {
  return {.sampling = {.temperature = 1, .seed = seed},
          .max_tokens = tokens,
          .ignore_stop_tokens = true,
          .logprobs = 0};
}

/// Some share a picture or a beginning, and some have no picture.
std::vector<Prompt> crowd() {
  std::vector<Prompt> prompts;
  for (int i = 0; i < 9; ++i) {
    const std::string text = std::string(20 * i, '?') + std::to_string(i);
    prompts.push_back(i % 3 == 0 ? ask({text}) : ask({picture(i % 2, {40, 30}), text}));
  }
  return prompts;
}

std::vector<Bits> answer_together(Model& model, const std::vector<Prompt>& prompts,
                                  const GenerationOptions& options) {
  std::latch start(std::ssize(prompts));
  std::vector<std::future<Bits>> futures;
  for (const Prompt& prompt : prompts) {
    futures.push_back(std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      return bits(model.generate(prompt, options));
    }));
  }
  std::vector<Bits> answers;
  for (std::future<Bits>& future : futures) answers.push_back(future.get());
  return answers;
}

Bits answer_alone(Model& model, const Prompt& prompt, GenerationOptions options) {
  options.use_cache = false;
  return bits(model.generate(prompt, options));
}

class Serving : public testing::TestWithParam<std::string> {};

TEST_P(Serving, CompanyDoesNotChangeABit) {
  Model alone = load_tiny(GetParam());
  const std::vector<Prompt> prompts = crowd();
  std::vector<Bits> expected;
  for (const Prompt& prompt : prompts) expected.push_back(answer_alone(alone, prompt, sampled(12)));
  // Prompts share passes with streams, run in interrupted passes of their own, or wait for blocks.
  for (const ModelOptions& options : {ModelOptions{},
                                      {.batch_rows = 16},
                                      {.context = 4 * kBlock, .kv_tokens = 1, .prefix_cache_bytes = 0}}) {
    Model model = load_tiny(GetParam(), options);
    EXPECT_EQ(answer_together(model, prompts, sampled(12)), expected);
    EXPECT_EQ(answer_together(model, prompts, sampled(12)), expected);
  }
}

TEST_P(Serving, ChoicesShareThePromptAndSurvivePreemption) {
  const Prompt prompt = ask({picture(1, {40, 30}), "What is it?"});
  Model roomy = load_tiny(GetParam());
  const int context = roomy.cost(prompt).tokens + kBlock + 10;
  const GenerationOptions options = sampled(kBlock + 10, 5);
  Model tight =
      load_tiny(GetParam(), {.context = context, .kv_tokens = context + kBlock, .prefix_cache_bytes = 0});
  const std::vector<Completion> answers = tight.generate_choices(prompt, 4, options);
  for (int i = 0; i < 4; ++i)
    EXPECT_EQ(bits(answers[i]), answer_alone(roomy, prompt, sampled(kBlock + 10, 5 + i)));
  EXPECT_GT(tight.stats().preemptions, 0);
  EXPECT_EQ(tight.stats().images_decoded, 1);
  EXPECT_EQ(tight.stats().kv_bytes, 0);
}

TEST_P(Serving, HiddenStatesDoNotDependOnChunks) {
  const Prompt prompt = ask({picture(1), "What is it?"});
  Model whole = load_tiny(GetParam());
  Model chunked = load_tiny(GetParam(), {.batch_rows = 7});
  for (const Pooling pooling : {Pooling::none, Pooling::mean, Pooling::first, Pooling::last}) {
    const Rows rows = whole.hidden_states(prompt, pooling);
    EXPECT_EQ(rows.count(), pooling == Pooling::none ? whole.cost(prompt).tokens : 1);
    EXPECT_EQ(chunked.hidden_states(prompt, pooling).values, rows.values);
  }
}

INSTANTIATE_TEST_SUITE_P(, Serving, every_kind(), kind_as_name);

TEST(Sharing, ChoicesRunInCommonPassesOnCommonBlocks) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({std::string(2 * kBlock, '\1')});
  ASSERT_EQ(model.cost(prompt).tokens / kBlock, 2);
  GenerationOptions options = sampled(5);
  options.use_cache = false;
  options.speculate = false;
  std::size_t most_bytes = 0;
  options.on_delta = [&](const Delta&) { most_bytes = std::max(most_bytes, model.stats().kv_bytes); };
  model.generate(prompt, options);
  const std::size_t block_bytes = std::exchange(most_bytes, 0) / 3;
  const ModelStats before = model.stats();
  model.generate_choices(prompt, 8, options);
  EXPECT_EQ(model.stats().passes - before.passes, 5);
  EXPECT_EQ(most_bytes, (2 + 8) * block_bytes);
}

TEST(Sharing, ConversationsDoNotEvictEachOther) {
  Model model = load_tiny("smolvlm");
  const std::vector<Prompt> prompts = crowd();
  for (const Prompt& prompt : prompts) model.generate(prompt, sampled(2));
  const ModelStats before = model.stats();
  for (const Prompt& prompt : prompts) {
    const Completion again = model.generate(prompt, sampled(2));
    EXPECT_EQ(again.cached_tokens, again.prompt_tokens - 1);
  }
  EXPECT_EQ(model.stats().images_decoded, before.images_decoded);
}

TEST(Sharing, WithoutTheCacheNothingIsReadOrKept) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({picture(1)});
  answer_alone(model, prompt, sampled(2));
  EXPECT_EQ(model.stats().kv_bytes + model.stats().tile_cache_bytes, 0);
  model.generate(prompt, sampled(2));
  EXPECT_EQ(trace(model, prompt, 2, false).completion.cached_tokens, 0);
}

TEST(Sharing, TilesInFlightAreEncodedOnceEvenWithoutACache) {
  Model model = load_tiny("smolvlm", {.tile_cache_bytes = 0});
  std::latch both_have_tiles(2);
  GenerationOptions options = sampled(1);
  options.on_progress = [&](const Progress& progress) {
    if (progress.stage == Progress::Stage::encoding_tiles && progress.done == 0)
      both_have_tiles.arrive_and_wait();
  };
  answer_together(model, {ask({"a", picture(1)}), ask({"b", picture(1)})}, options);
  const int tiles = model.cost(ask({picture(1)})).tiles;
  EXPECT_EQ(model.stats().tiles_encoded, tiles);
  EXPECT_EQ(model.stats().tiles_reused, tiles);
}

TEST(Sharing, TheCachesKeepToTheirLimits) {
  constexpr std::size_t kLimit = 300'000;
  Model model = load_tiny("smolvlm", {.prefix_cache_bytes = kLimit, .tile_cache_bytes = kLimit / 10});
  for (int i = 0; i < 12; ++i) model.generate(ask({picture(i)}), sampled(1));
  const ModelStats stats = model.stats();
  EXPECT_THAT(stats.kv_bytes, testing::AllOf(testing::Gt(0), testing::Le(kLimit)));
  EXPECT_THAT(stats.tile_cache_bytes, testing::AllOf(testing::Gt(0), testing::Le(kLimit / 10)));
}

TEST(Sharing, APreemptedAnswerResumesFromThePrefixCache) {
  Model model = load_tiny("smolvlm", {.kv_tokens = 2 * kBlock});
  EXPECT_EQ(model.info().context, 2 * kBlock);
  const Prompt prompt = ask({"Hello"});
  const std::vector<Completion> answers = model.generate_choices(prompt, 2, sampled(kBlock));
  EXPECT_GT(model.stats().preemptions, 0);
  EXPECT_EQ(bits(answers[1]), answer_alone(model, prompt, sampled(kBlock, 2)));
}

TEST(Waiting, APromptKeepsAllItsBlocksBetweenItsChunks) {
  Model model = load_tiny("smolvlm", {.batch_rows = kBlock});
  std::vector<std::size_t> bytes;
  GenerationOptions options = sampled(1);
  options.on_progress = [&](const Progress&) { bytes.push_back(model.stats().kv_bytes); };
  answer_alone(model, ask({std::string(2 * kBlock, '\1')}), options);
  ASSERT_GT(bytes.size(), 3);
  EXPECT_THAT(bytes, testing::Each(bytes.back()));
}

TEST(Waiting, AStalledCallerHoldsUpNobodyAndAWaitingOneCanLeave) {
  Model model = load_tiny("smolvlm", {.context = 2 * kBlock, .kv_tokens = 1, .prefix_cache_bytes = 0});
  const Prompt small = ask({"Hello"});
  const Prompt large = ask({std::string(kBlock, '\1')});
  const Bits expected = answer_alone(model, small, sampled(3));

  GenerationOptions stalling = sampled(3);
  stalling.on_delta = [&, once = true](const Delta&) mutable {
    if (!std::exchange(once, false)) return;
    EXPECT_EQ(std::async(std::launch::async, answer_alone, std::ref(model), small, sampled(3)).get(),
              expected);
    std::stop_source source;
    // Should it get its blocks after all, it waits in its first callback.
    std::latch stopped(1);
    const GenerationOptions options{.on_progress = [&](const Progress&) { stopped.wait(); },
                                    .stop = source.get_token()};
    auto waiting = std::async(std::launch::async, [&] { model.generate(large, options); });
    EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    source.request_stop();
    stopped.count_down();
    EXPECT_THROW(waiting.get(), Cancelled);
  };
  EXPECT_EQ(bits(model.generate(small, stalling)), expected);
}

/// The parameter is how many milliseconds the reader takes for a token, until the other request has ended.
class SlowReader : public testing::TestWithParam<int> {};

TEST_P(SlowReader, GivesUpItsBlocksAndGetsTheSameAnswer) {
  Model model = load_tiny("smolvlm", {.context = 2 * kBlock, .kv_tokens = 1, .prefix_cache_bytes = 0});
  const Prompt small = ask({"Hello"});
  const Prompt large = ask({std::string(kBlock, '\1')});
  const Bits expected = answer_alone(model, small, sampled(200));
  const Bits expected_other = answer_alone(model, large, sampled(3));

  std::future<Bits> other;
  bool was_overtaken = false;
  GenerationOptions slow = sampled(200);
  slow.on_delta = [&](const Delta& delta) {
    if (!other.valid())
      other = std::async(std::launch::async, answer_alone, std::ref(model), large, sampled(3));
    if (!delta.is_end)
      was_overtaken = other.wait_for(std::chrono::milliseconds(GetParam())) == std::future_status::ready;
  };
  EXPECT_EQ(bits(model.generate(small, slow)), expected);
  EXPECT_EQ(other.get(), expected_other);
  EXPECT_TRUE(was_overtaken);
  EXPECT_EQ(model.stats().preemptions, 1);
}

INSTANTIATE_TEST_SUITE_P(, SlowReader, testing::Values(200, 20'000));

TEST(Waiting, ACallerThatStallsBetweenTilesHoldsUpNoOtherImage) {
  Model model = load_tiny("smolvlm");
  int others = 0;
  GenerationOptions stalling = sampled(1);
  stalling.on_progress = [&](const Progress&) {
    const Prompt other = ask({picture(++others)});
    std::async(std::launch::async, answer_alone, std::ref(model), other, sampled(1)).get();
  };
  model.generate(ask({picture(0)}), stalling);
  EXPECT_EQ(model.stats().images_decoded, 1 + others);
}

TEST(Deltas, GiveEachTokenAndThenTheEnd) {
  Model model = load_tiny("smolvlm");
  std::string text;
  std::size_t calls = 0;
  GenerationOptions options{.stop_strings = {"ee", "o t"}};
  options.on_delta = [&](const Delta& delta) {
    text += delta.text;
    EXPECT_EQ(delta.so_far.tokens.size(), delta.is_end ? calls : ++calls);
  };
  EXPECT_EQ(dictate(model, "one two three", options).stop_string, "o t");
  EXPECT_EQ(text, "one tw");
}

}  // namespace
}  // namespace fovea::test
