// What adapters share and what they keep apart. tests/parity holds their results to PEFT's.

#include <cmath>

#include "engine/clips.h"
#include "fovea/estimate.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using AdapterScales = std::vector<float>;

/// The first changes the tower too, and the second only the decoder.
Model load_adapted(const std::string& kind, ModelOptions options = {}) {
  for (const char* name : {"both", "decoder", "dora"})
    options.adapters.push_back({data_path("adapters") / kind / name});
  return load_tiny(kind, options);
}

Prompt ask_adapted(AdapterScales scales, const std::string& text = "What is this?") {
  Prompt prompt = ask({picture(1), text});
  prompt.adapter_scales = std::move(scales);
  return prompt;
}

using AdaptedFamily = testing::TestWithParam<std::string>;

TEST_P(AdaptedFamily, HasTheBitsOfTheBaseModelWhenAllAreOff) {
  for (ModelOptions options : {ModelOptions{}, in_eight_bits()}) {
    Model base = load_tiny(GetParam(), options);
    options.applies_adapters = false;
    Model model = load_adapted(GetParam(), options);
    const Trace expected = trace(base, ask_adapted({}));
    EXPECT_NE(trace(model, ask_adapted({1, 1, 1})).logits, expected.logits);
    EXPECT_EQ(trace(model, ask_adapted({})).logits, expected.logits);
  }
}

TEST_P(AdaptedFamily, SharesABatchWithEqualBits) {
  for (const ModelOptions& options : {ModelOptions{}, in_eight_bits()}) {
    Model model = load_adapted(GetParam(), options);
    const std::vector<AdapterScales> choices{{1, 0, 0}, {0, 0, 0}, {0, 0.5F, 0}, {-0.3F, 2, 1}, {0, 0, 1}};
    std::vector<Sequence> sequences;
    sequences.reserve(choices.size());
    std::vector<BatchItem> batch;
    for (const AdapterScales& scales : choices) {
      const EncodedPrompt encoded = model.encode(ask_adapted(scales));
      batch.push_back({&sequences.emplace_back(model.new_sequence(encoded.variant)), encoded.segments});
    }
    const std::vector<Rows> prompts = model.forward(batch);
    for (BatchItem& item : batch) item.segments = {{std::vector<TokenId>{71}}};  // as `trace` goes on
    const std::vector<Rows> steps = model.forward(batch);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      const Trace alone = trace(model, ask_adapted(choices[i]), 2, false);
      EXPECT_EQ(prompts[i].values, alone.logits[0]) << i;
      EXPECT_EQ(steps[i].values, alone.logits[1]) << i;
    }
  }
}

TEST_P(AdaptedFamily, FindsAPrefixOnlyAtTheSameScales) {
  Model model = load_adapted(GetParam());
  for (const AdapterScales& scales : {AdapterScales{0, 0, 0}, {0, 1, 0}, {0, 0.5F, 0}, {0.5F, 0, 0}}) {
    const Trace first = trace(model, ask_adapted(scales));
    const Trace again = trace(model, ask_adapted(scales));
    EXPECT_EQ(first.completion.cached_tokens, 0);
    EXPECT_GT(again.completion.cached_tokens, 0);
    EXPECT_EQ(again.logits, trace(model, ask_adapted(scales), 4, false).logits);
  }
  EXPECT_GT(trace(model, ask_adapted({-0.0F, 1, 0})).completion.cached_tokens, 0);
}

TEST_P(AdaptedFamily, SharesTilesUnlessTheTowerDiffers) {
  Model model = load_adapted(GetParam());
  EXPECT_TRUE(model.info().adapters[0].changes_images);
  EXPECT_FALSE(model.info().adapters[1].changes_images);
  const int tiles = model.cost(ask_adapted({})).tiles;
  EXPECT_EQ(trace(model, ask_adapted({0, 0, 0})).tiles_encoded, tiles);
  EXPECT_EQ(trace(model, ask_adapted({0, 1, 0})).tiles_encoded, 0);
  EXPECT_EQ(trace(model, ask_adapted({1, 1, 0})).tiles_encoded, tiles);
  EXPECT_EQ(trace(model, ask_adapted({0.5F, 1, 0})).tiles_encoded, tiles);
  EXPECT_EQ(trace(model, ask_adapted({1, 0, 0})).tiles_encoded, 0);
}

INSTANTIATE_TEST_SUITE_P(, AdaptedFamily, testing::Values("smolvlm", "qwen35"), kind_as_name);

TEST(LoadedAdapters, ShareAClipUnlessTheTowerDiffers) {
  Model model = load_adapted("qwen35", {.prefix_cache_bytes = 0, .tile_cache_bytes = 1});
  Prompt prompt = ask({moving_clip(4, 1), "What moves?"});
  const auto frames_decoded_at = [&](AdapterScales scales) {
    prompt.adapter_scales = std::move(scales);
    const std::int64_t before = model.stats().frames_decoded;
    const Trace cached = trace(model, prompt);
    const std::int64_t frames = model.stats().frames_decoded - before;
    EXPECT_EQ(cached.logits, trace(model, prompt, 4, false).logits);
    return frames;
  };
  EXPECT_EQ(frames_decoded_at({0, 0, 0}), 4);
  EXPECT_EQ(frames_decoded_at({0, 1, 0}), 0);
  EXPECT_EQ(frames_decoded_at({1, 0, 0}), 4);
  EXPECT_EQ(frames_decoded_at({1, 1, 0}), 0);
}

TEST(LoadedAdapters, StayOutOfARequestThatAProgressCallbackMakes) {
  Model model = load_adapted("smolvlm", {.applies_adapters = false});
  const Prompt inner = ask({"Hi"});
  const Trace expected = trace(model, inner, 1, false);
  int calls = 0;
  const auto ask_again = [&](const Progress& progress) {
    if (progress.stage != Progress::Stage::encoding_tiles) return;
    EXPECT_EQ(trace(model, inner, 1, false).logits, expected.logits);
    ++calls;
  };
  model.generate(ask_adapted({1, 0, 0}), {.max_tokens = 1, .on_progress = ask_again});
  EXPECT_GT(calls, 0);
}

TEST(LoadedAdapters, CountInTheEstimate) {
  const auto bytes_with = [](std::vector<Adapter> adapters) {
    return estimate_model(FOVEA_TINY_MODELS "/smolvlm", {.adapters = std::move(adapters)}).memory_bytes;
  };
  // It holds an LM head and a table of embeddings, in 16 bits.
  const std::filesystem::path saved = data_path("adapters/smolvlm/saved");
  const auto stored = static_cast<double>(file_size(saved / "adapter_model.safetensors"));
  EXPECT_NEAR(bytes_with({{saved}}) - bytes_with({}), stored, stored / 2);
  EXPECT_THAT([&] { bytes_with({{data_path("adapters/gemma3/both")}}); }, fails_with("for another model"));
}

TEST(LoadedAdapters, SurviveAContextShift) {
  Prompt last = ask({"Two?"});
  last.adapter_scales = {0, 0.5F, 0};
  Prompt chat = last;
  chat.messages = {{"user", {std::string(100, '\1')}}, {"assistant", {"One."}}, last.messages[0]};
  Model model = load_adapted("smolvlm", {.context = load_adapted("smolvlm").cost(chat).tokens + 1});
  const Trace shifted = trace(model, chat, {.max_tokens = 6, .context_shift = true});
  ASSERT_EQ(shifted.completion.dropped_messages, 2);
  EXPECT_EQ(shifted.logits.back(), trace(model, last, 6, false).logits.back());
}

TEST(LoadedAdapters, RefuseBadScalesBeforeAnyEncoding) {
  Model model = load_adapted("smolvlm");
  EXPECT_THAT([&] { model.generate(ask_adapted({1})); }, fails_with("has 3 adapters"));
  EXPECT_THAT([&] { model.generate(ask_adapted({1, NAN, 0})); }, fails_with("scale must be"));
  EXPECT_THAT([&] { model.new_sequence({.adapter_scales = {1}}); }, fails_with("has 3 adapters"));
  EXPECT_EQ(model.stats().images_decoded, 0);
}

}  // namespace
}  // namespace fovea::test
