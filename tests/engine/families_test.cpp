// What is particular to each family, apart from its arithmetic, which tests/parity compares with the
// references.

#include <algorithm>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

ImageCost cost(const std::string& kind, Size size, const ImageBudget& budget) {
  return Preprocessor::load(FOVEA_TINY_MODELS "/" + kind).cost(size, budget);
}

class Phi : public testing::TestWithParam<std::string> {
 protected:
  std::vector<float> first_logits(std::vector<Part> parts) {
    return trace(model_, ask(std::move(parts)), 1).logits[0];
  }

  Model model_ = load_tiny(GetParam(), {.context = 8192});
  Image wide_ = picture(1, {200, 50});
  Image tall_ = picture(2, {40, 170});
  std::string after_image_ = GetParam() == "phi3v" ? "\n" : "";
};

TEST_P(Phi, TagsPlaceTheImagesAndPartsDoWithoutThem) {
  const std::string tags = "A <|image_2|>" + after_image_ + "B <|image_1|>" + after_image_ + "C";
  EXPECT_EQ(first_logits({wide_, tall_, tags}), first_logits({"A ", tall_, "B ", wide_, "C"}));
  EXPECT_NE(first_logits({wide_, tall_, tags}), first_logits({"A ", wide_, "B ", tall_, "C"}));
}

TEST_P(Phi, APlaceholderNeedsItsImageAndAudioIsRefused) {
  EXPECT_THAT([&] { first_logits({"<|image_1|>"}); }, fails_with("<|image_1|>, but 0 image(s)"));
  for (const std::string tag : {"<|image_2|>", "<|image_0|>", "<|image_99999999999|>"}) {
    EXPECT_THAT([&] { first_logits({wide_, tag}); }, fails_with(tag));
  }
  EXPECT_THAT([&] { first_logits({"<|audio_1|>"}); }, fails_with("audio input is not supported"));
  for (const char* audio : {"<|audio_1|>", "<|endoftext11|>"}) {
    EXPECT_THAT(
        [&] {
          model_.generate({{{"user", {audio}}}, true});
        },
        fails_with("audio input is not supported"));
  }
  EXPECT_THAT([&] { Image::from_bytes("RIFF....WAVEfmt ", "clip.wav"); },
              fails_with("audio input is not supported"));
}

TEST_P(Phi, OtherControlTokensStayText) {
  const TokenId end = model_.tokenize("<|end|>", true).at(0);
  EXPECT_EQ(
      std::ranges::count(model_.prompt_tokens(ask({"<|end|> <|image|> <|endoftext10|> <|image_|>"})), end),
      1);
}

TEST_P(Phi, UnflaggedMarkersStayTextToo) {
  const std::string marker = GetParam() == "phi3v" ? "</s>" : "<|tool|>";
  EXPECT_EQ(std::ranges::count(model_.tokenize(marker), model_.tokenize(marker, true).at(0)), 0);
}

TEST_P(Phi, StopsAtTheEndOfATurnOrText) {
  for (const std::string stop : {"<|end|>", "<|endoftext|>"})
    EXPECT_EQ(dictate(model_, "a" + stop + "b").text, "a");
}

TEST_P(Phi, SequencesOfEveryVariantShareABatch) {
  const std::vector<Segment> segments{{model_.tokenize("One batch for all")}};
  std::vector<Sequence> sequences;
  std::vector<BatchItem> batch;
  std::vector<std::vector<float>> alone;
  sequences.reserve(4);
  for (const Variant& variant : {Variant{false, false}, {true, false}, {false, true}, {true, true}}) {
    Sequence own = model_.new_sequence(variant);
    alone.push_back(model_.forward({{&own, segments}})[0].values);
    batch.push_back({&sequences.emplace_back(model_.new_sequence(variant)), segments});
  }
  const std::vector<Rows> together = model_.forward(batch);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(together[i].values, alone[i]);
  EXPECT_EQ(alone[0] != alone[1], GetParam() == "phi4mm");
  EXPECT_NE(alone[0], alone[2]);
}

TEST_P(Phi, ACachedPrefixDoesNotCrossTheRotarySwitch) {
  int limit = 1;
  while (!model_.variant(false, limit + 1).long_rope) ++limit;
  std::string text = "?";
  while (model_.cost(ask({text})).tokens < limit - 1)
    text += std::string(1 + (limit - model_.cost(ask({text})).tokens) / 2, '?');
  const Prompt below = ask({text.substr(0, text.size() - 3)});
  const Trace crossing = trace(model_, below, 10);
  const Trace again = trace(model_, below, 10);
  EXPECT_EQ(again.completion.cached_tokens, again.completion.prompt_tokens - 1);
  EXPECT_EQ(again.logits, crossing.logits);
  const Prompt above = ask({text + "??????????"});
  const Trace reusing = trace(model_, above, 1);
  EXPECT_GT(reusing.completion.cached_tokens, limit / 2);

  Model short_only = load_tiny(GetParam());
  trace(short_only, below, 1);
  const Trace fresh = trace(short_only, above, 1);
  EXPECT_EQ(fresh.completion.cached_tokens, 0);
  EXPECT_EQ(fresh.logits, reusing.logits);
}

INSTANTIATE_TEST_SUITE_P(, Phi, testing::Values("phi3v", "phi4mm"),
                         [](const auto& kind) { return kind.param; });

TEST(Budget, MovesPhi3sCropCountUpToSixteen) {
  EXPECT_EQ(cost("phi3v", {640, 480}, {.max_tokens = 756}).image_tokens, 313);
  EXPECT_EQ(cost("phi3v", {640, 480}, {.max_tokens = 757}).image_tokens, 757);
  EXPECT_EQ(cost("phi3v", {640, 480}, {.max_tokens = 100000}).image_tokens, 1921);
}

TEST(Budget, ChoosesPhi4sGrid) {
  EXPECT_EQ(cost("phi4mm", {1920, 1080}, {.max_tokens = 1000}).image_tokens, 753);
  EXPECT_EQ(cost("phi4mm", {100, 100}, {.min_tokens = 546}).image_tokens, 1329);
  EXPECT_EQ(cost("phi4mm", {100, 100}, {546, 1000}).image_tokens, 545);
}

TEST(Budget, AnEnlargedPhi4PictureHasNoEmptyTileAndNeverShrinks) {
  EXPECT_EQ(cost("phi4mm", {401, 601}, {.min_tokens = 1500}).tiles, 2 * 3 + 1);
  EXPECT_GE(cost("phi4mm", {640, 480}, {.min_tokens = 90000}).image_tokens,
            cost("phi4mm", {640, 480}, {.min_tokens = 7000}).image_tokens);
}

TEST(Budget, MovesFalconsSides) {
  EXPECT_EQ(cost("falcon", {2000, 2000}, {.max_tokens = 1000}).image_tokens, 31 * 31);
  EXPECT_EQ(cost("falcon", {32, 32}, {.min_tokens = 1000}).image_tokens, 32 * 32);
}

TEST(Budget, TheModelsLimitsAreCheckedAtLoadAndBindEveryPrompt) {
  EXPECT_THAT(
      [] {
        load_tiny("phi4mm", {.image_limits = {900, 800}});
      },
      fails_with("lower the images' min_tokens"));
  EXPECT_THAT([] { load_tiny("phi4mm", {.image_limits = {.max_tokens = 100}}); },
              fails_with("at least 545 tokens"));
  Prompt prompt = ask({picture(1, {900, 900})});
  prompt.image_budget.max_tokens = 5000;
  EXPECT_EQ(load_tiny("phi4mm", {.image_limits = {.max_tokens = 600}}).cost(prompt).tiles, 2);
}

class Falcon : public testing::Test {
 protected:
  /// The text that follows the image.
  std::string instruction(const std::string& text) const {
    std::string all;
    for (const TokenId token : model_.prompt_tokens(ask({text, picture(1)})))
      all += model_.token_bytes(token);
    return all.substr(all.find("<|end_of_image|>") + 16);
  }

  Model model_ = load_tiny("falcon");
};

TEST_F(Falcon, CategoriesStandForTheirInstructions) {
  for (const char* plain : {"", " \n", "plain", "text"}) {
    EXPECT_EQ(instruction(plain), "Extract the text content from this image.\n<|OCR_PLAIN|>");
  }
  EXPECT_EQ(instruction(" Table\n"), "Extract the table content from this image.\n<|OCR_PLAIN|>");
  EXPECT_EQ(instruction("page-footer"), "Extract the page-footer content from this image.\n<|OCR_PLAIN|>");
  EXPECT_EQ(instruction("Read it"), "Read it\n<|OCR_PLAIN|>");
}

TEST_F(Falcon, ATypedTaskTokenIsTheTokenAndOthersStayText) {
  EXPECT_EQ(model_.prompt_tokens(ask({"Read\n<|OCR_PLAIN|>"})), model_.prompt_tokens(ask({"Read"})));
  const TokenId end = model_.tokenize("<|end_of_query|>", true).at(0);
  EXPECT_EQ(std::ranges::count(model_.prompt_tokens(ask({"<|end_of_query|><|image|>"})), end), 0);
  EXPECT_THAT([&] { model_.generate({{{"system", {"Be brief"}}}}); }, fails_with("no system prompt"));
}

TEST_F(Falcon, StopsAtEitherTokenAndTrimsItsAnswer) {
  for (const std::string stop : {"<|end_of_query|>", "<|end_of_text|>"}) {
    EXPECT_EQ(dictate(model_, "\n a \n b\n\n" + stop + "c").text, "a \n b");
  }
}

TEST(Gemma, PagesThatTheWindowHasPassedAreFreed) {
  Model model = load_tiny("gemma3", {.batch_rows = 64});
  const auto bytes_at = [&](int tokens) {
    std::size_t bytes = 0;
    model.generate({{{"user", {std::vector<TokenId>(tokens, 70)}}}, true},
                   {.max_tokens = 1, .use_cache = false, .on_delta = [&](const Delta&) {
                      bytes = model.stats().kv_bytes;
                    }});
    return bytes;
  };
  // One of the seven layers sees everything. The others keep two blocks for reuse.
  const std::size_t layer_block = bytes_at(250) / 7;
  EXPECT_EQ(bytes_at(8 * 256 + 250), (9 + 6 * 3) * layer_block);
}

TEST(Gemma, APrefixIsReusedOnlyWhereItsWindowIsStillThere) {
  Model model = load_tiny("gemma3", {.batch_rows = 64});
  Model cold = load_tiny("gemma3");
  const auto prompt = [](int common) {
    return Prompt{{{"user", {std::vector<TokenId>(common, 70), std::vector<TokenId>(9, 71)}}}, true};
  };
  trace(model, prompt(1400));
  for (const auto& [common, cached] : {std::pair(1400, 1408), {900, 900}, {400, 0}}) {
    const Trace reusing = trace(model, prompt(common));
    EXPECT_EQ(reusing.completion.cached_tokens, cached);
    EXPECT_EQ(reusing.logits, trace(cold, prompt(common), 4, false).logits);
  }
}

TEST(Gemma, IdsWithoutTextAreNeverDrawnAndARawPromptStartsOnce) {
  Model model = load_tiny("gemma3");
  const TokenId image = model.tokenize("<image_soft_token>", true).at(0);
  const Sampling sampling{.repeat_penalty = 1.1F, .logit_bias = {{image, 100}, {image + 1, 100}}};
  EXPECT_LT(model.generate(ask({picture(1)}), {.sampling = sampling, .max_tokens = 1}).tokens[0].id, image);
  const std::vector<TokenId> started = model.tokenize("<bos>Hi", true);
  for (const char* text : {"Hi", "<bos>Hi"})
    EXPECT_EQ(model.prompt_tokens({{{"user", {text}}}, true}), started);
}

TEST(Gemma4, ABudgetPicksOneOfTheFiveThatItWasTrainedWith) {
  EXPECT_EQ(cost("gemma4", {640, 480}, {.min_tokens = 200}).image_tokens, 266);
  EXPECT_EQ(cost("gemma4", {640, 480}, {.max_tokens = 500}).image_tokens, 266);
  EXPECT_EQ(cost("gemma4", {640, 480}, {.max_tokens = 100000}).image_tokens, 1064);
  EXPECT_EQ(cost("gemma4", {1240, 1754}, {.max_tokens = 1120}).image_tokens, 1092);
}

TEST(Gemma4, StopsAtEachOfItsThreeTokens) {
  Model model = load_tiny("gemma4");
  for (const std::string stop : {"<eos>", "<turn|>", "<|tool_response>"})
    EXPECT_EQ(dictate(model, "a" + stop + "b").text, "a");
}

TEST(Qwen, EncodedRowsCarryTheDeepstack) {
  Model model = load_tiny("qwen3vl");
  const Prompt prompt = ask({picture(1), picture(2), "Compare"});
  const EncodedPrompt encoded = model.encode(prompt);
  EXPECT_EQ(std::get<Rows>(encoded.segments[1].rows).width, 4 * model.info().embedding_width);
  Sequence sequence = model.new_sequence();
  EXPECT_EQ(model.forward({{&sequence, encoded.segments}})[0].values, trace(model, prompt, 1).logits[0]);
}

TEST(Budgets, HoldForPicturesOfAnyShape) {
  for (const char* kind : {"pixtral", "mistral3", "qwen25vl", "qwen3vl"}) {
    for (const Size size : {Size{1, 1}, {3, 500}, {640, 480}, {9000, 50}}) {
      for (const int most : {1, 5, 60}) {
        EXPECT_THAT(cost(kind, size, {.max_tokens = most}).image_tokens,
                    testing::AllOf(testing::Ge(1), testing::Le(most)))
            << kind << " " << size.width;
      }
    }
    EXPECT_GE(cost(kind, {20, 20}, {.min_tokens = 50}).image_tokens, 50) << kind;
  }
  EXPECT_THAT([] { cost("qwen3vl", {1, 201}, {}); }, fails_with("at most 200 times"));
  EXPECT_EQ(cost("gemma3", {640, 480}, {}).tiles, 1);
  EXPECT_EQ(cost("gemma3", {640, 480}, {.min_tokens = 65}).tiles, 3);
}

}  // namespace
}  // namespace fovea::test
