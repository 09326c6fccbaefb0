#include <algorithm>
#include <future>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

class EveryModel : public testing::TestWithParam<std::string> {};

TEST_P(EveryModel, ThreadsAndChunksDoNotChangeABit) {
  const Prompt prompt = ask({picture(1), std::string(300, '?')});
  Model first = load_tiny(GetParam(), {.threads = 1});
  const Trace expected = trace(first, prompt);
  for (const auto& [threads, rows] : {std::pair(2, 1), {3, 7}, {5, 100}, {16, 512}, {64, 512}}) {
    Model model = load_tiny(GetParam(), {.threads = threads, .batch_rows = rows});
    EXPECT_EQ(trace(model, prompt).logits, expected.logits) << threads << " threads, " << rows << " rows";
  }
}

TEST_P(EveryModel, NorDoTheyInEightBits) {
  const Prompt prompt = ask({picture(1), std::string(300, '?')});
  const auto logits = [&](int threads, int rows, Precision precision, CacheBits bits) {
    Model model = load_tiny(
        GetParam(), {.threads = threads, .batch_rows = rows, .precision = precision, .cache_bits = bits});
    return trace(model, prompt).logits;
  };
  const auto expected = logits(1, 512, Precision::fast, {8, 8});
  for (const auto& [threads, rows] : {std::pair(2, 1), {3, 7}, {16, 100}})
    EXPECT_EQ(logits(threads, rows, Precision::fast, {8, 8}), expected)
        << threads << " threads, " << rows << " rows";
  EXPECT_NE(logits(2, 512, Precision::exact, {8, 8}), expected);
  EXPECT_NE(logits(2, 512, Precision::fast, {8, 16}), expected);
  EXPECT_NE(logits(2, 512, Precision::fast, {16, 8}), expected);
}

TEST_P(EveryModel, CacheHitsDoNotChangeABit) {
  Model model = load_tiny(GetParam());
  Model cold = load_tiny(GetParam());
  for (const Prompt& prompt : {ask({picture(1), "One"}), ask({picture(1), "One"}), ask({picture(1), "Two"}),
                               ask({picture(2), "Two"}), ask({"Three", picture(2)}), ask({"Three"})}) {
    EXPECT_EQ(trace(model, prompt).logits, trace(cold, prompt, 4, false).logits);
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryModel, every_kind(), kind_as_name);

class Generation : public testing::Test {
 protected:
  Model model_ = load_tiny("smolvlm");
};

TEST_F(Generation, WorkIsNotRepeated) {
  const Prompt prompt = ask({picture(1), "What is it?"});
  const int tiles = model_.cost(prompt).tiles;
  EXPECT_EQ(trace(model_, prompt).tiles_encoded, tiles);
  const Trace again = trace(model_, prompt);
  EXPECT_EQ(again.completion.cached_tokens, again.completion.prompt_tokens - 1);
  EXPECT_EQ(trace(model_, ask({"Another start", picture(1)})).tiles_encoded, 0);
  EXPECT_EQ(trace(model_, prompt, 1, false).tiles_encoded, tiles);
  const Image blank = Image::from_pixels({{8, 8}, std::vector<std::uint8_t>(192, 255)});
  EXPECT_EQ(trace(model_, ask({blank})).tiles_encoded, 1);
}

TEST_F(Generation, EndsAtAStopTokenOrStringAndShowsOtherControlTokens) {
  const Completion by_token = dictate(model_, "a<global-img>b<end_of_utterance>c");
  EXPECT_EQ(by_token.text, "a<global-img>b");
  EXPECT_EQ(by_token.finish_reason, FinishReason::stop);
  EXPECT_EQ(dictate(model_, "one two three", {.stop_strings = {"o t"}}).text, "one tw");
  EXPECT_EQ(dictate(model_, "one").finish_reason, FinishReason::max_tokens);
}

TEST_F(Generation, StreamsWholeCharacters) {
  std::vector<std::string> pieces;
  dictate(model_, "写真", {.on_text = [&](std::string_view text) { pieces.emplace_back(text); }});
  EXPECT_THAT(pieces, testing::ElementsAre("写", "真"));
}

TEST_F(Generation, ControlTokensInAMessageStayTextUnlessThePromptIsRaw) {
  const TokenId end = model_.tokenize("<end_of_utterance>", true).at(0);
  Prompt prompt = ask({"<end_of_utterance> <image> <end_of_", "utterance>"});
  EXPECT_EQ(std::ranges::count(model_.prompt_tokens(prompt), end), 1);
  prompt.raw = true;
  EXPECT_THAT([&] { model_.prompt_tokens(prompt); }, fails_with("1 <image> placeholder(s) for 0 image(s)"));
  prompt.messages[0].parts.emplace_back(picture(1));
  EXPECT_EQ(std::ranges::count(model_.prompt_tokens(prompt), end), 2);
  EXPECT_EQ(model_.prompt_tokens(prompt).back(), end);
}

TEST_F(Generation, TheContextBoundsThePromptAndTheAnswer) {
  const Prompt prompt = ask({picture(1)});
  const int length = model_.cost(prompt).tokens;
  Model snug = load_tiny("smolvlm", {.context = length + 2});
  const Completion cut = trace(snug, prompt, 10).completion;
  EXPECT_EQ(cut.tokens.size(), 3);
  EXPECT_EQ(cut.finish_reason, FinishReason::context_full);

  Model small = load_tiny("smolvlm", {.context = length - 1});
  const GenerationOptions options{.on_progress = [](const Progress&) { ADD_FAILURE() << "work began"; }};
  EXPECT_THAT([&] { small.generate(prompt, options); },
              fails_with("; lower the images' max_tokens or raise context"));
  try {
    small.generate(prompt, options);
  } catch (const Error& error) {
    ASSERT_EQ(error.remedies().size(), 2);
    EXPECT_EQ(error.remedies()[0].setting, Setting::image_max_tokens);
    const auto only_context = [](const Remedy& remedy) {
      return remedy.setting == Setting::context ? "raise n_ctx" : "";
    };
    EXPECT_EQ(error.message(only_context), error.cause() + "; raise n_ctx");
  }
}

TEST_F(Generation, AStoppedRequestLeavesTheModelUsable) {
  const Prompt prompt = ask({picture(1), "What is it?"});
  const Trace expected = trace(model_, prompt);
  for (const auto stage : {Progress::Stage::encoding_tiles, Progress::Stage::reading_prompt}) {
    std::stop_source source;
    GenerationOptions options{.use_cache = false, .stop = source.get_token()};
    options.on_progress = [&](const Progress& progress) {
      if (progress.stage == stage) source.request_stop();
    };
    EXPECT_THROW(model_.generate(prompt, options), Cancelled);
    EXPECT_EQ(trace(model_, prompt).logits, expected.logits);
  }
}

TEST_F(Generation, ThreadsMayShareAModel) {
  const auto answer = [&](int seed) { return trace(model_, ask({picture(seed)})).logits; };
  auto first = std::async(std::launch::async, answer, 1);
  auto second = std::async(std::launch::async, answer, 2);
  EXPECT_EQ(first.get(), answer(1));
  EXPECT_EQ(second.get(), answer(2));
}

TEST_F(Generation, ABudgetChoosesTheTiling) {
  const auto preprocessor = Preprocessor::load(FOVEA_TINY_MODELS "/smolvlm");
  const int per_tile = preprocessor.cost({640, 480}).image_tokens / 13;
  EXPECT_EQ(preprocessor.cost({640, 480}, {.max_tokens = 13 * per_tile - 1}).tiles, 10);
  EXPECT_EQ(preprocessor.cost({640, 480}, {.max_tokens = per_tile}).tiles, 1);
  EXPECT_EQ(preprocessor.cost({640, 480}, {.min_tokens = 13 * per_tile + 1}).tiles, 21);
  EXPECT_THAT(
      [&] {
        preprocessor.cost({640, 480}, {.max_tokens = per_tile - 1});
      },
      fails_with("raise the images' max_tokens"));
  EXPECT_THAT([&] { preprocessor.cost({640, 480}, {200, 100}); }, fails_with("lower the images' min_tokens"));
}

TEST_F(Generation, BadRequestsNameTheirCause) {
  EXPECT_THAT([&] { model_.generate({}); }, fails_with("no messages"));
  EXPECT_THAT([&] { model_.generate({{{"<|im_start|>", {"hi"}}}}); }, fails_with("role must be"));
  EXPECT_THAT([&] { model_.generate(ask({"\xFF"})); }, fails_with("UTF-8"));
  EXPECT_THAT([&] { model_.generate(ask({"hi"}), {.sampling = {.top_p = 2}}); }, fails_with("top-p"));
  EXPECT_THAT([&] { Image::from_pixels({{2, 2}, {1, 2, 3}}); }, fails_with("take 12 bytes, not 3"));
}

}  // namespace
}  // namespace fovea::test
