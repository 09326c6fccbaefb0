// What a clip becomes in a prompt. tests/parity/test_clips.py compares that with the references.

#include <cmath>

#include "engine/clips.h"
#include "engine/prompt/planner.h"
#include "engine/state/snapshot_points.h"
#include "models/idefics3/idefics3.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Prompt raw_prompt(std::vector<Part> parts) {
  return {.messages = {{"user", std::move(parts)}}, .raw = true};
}

Preprocessor preprocessor_of(const std::string& kind) {
  return Preprocessor::load(FOVEA_TINY_MODELS "/" + kind);
}

class ClipPrompts : public testing::TestWithParam<std::string> {
 protected:
  const Video clip_ = moving_clip(4, 1);
};

TEST_P(ClipPrompts, ARenderedChatComesBackRawUnderAnyTemplate) {
  for (const char* chosen : {"", "chatml", "smolvlm"}) {
    SCOPED_TRACE(chosen);
    const Model model = load_tiny(GetParam(), {.chat_template = chosen});
    const Prompt chat{.messages = {{"system", {clip_}}, {"user", {picture(1), "and", clip_, "Why?"}}}};
    const std::string text = model.prompt_text(chat, "@");
    ASSERT_EQ(std::ranges::count(text, '@'), 3);
    std::vector<Part> parts;
    std::size_t from = 0;
    for (const Part& media : std::vector<Part>{clip_, picture(1), clip_}) {
      const std::size_t at = text.find('@', from);
      parts.insert(parts.end(), {text.substr(from, at - from), media});
      from = at + 1;
    }
    parts.emplace_back(text.substr(from));
    EXPECT_EQ(model.prompt_tokens(raw_prompt(parts)), model.prompt_tokens(chat));
  }
}

TEST_P(ClipPrompts, APlaceholderPlacesAClipOnlyInARawPrompt) {
  const LoadedModel loaded = load_model(FOVEA_TINY_MODELS "/" + GetParam(), {});
  const std::string video(loaded.format->video().placeholder);
  const std::string image = loaded.format->placeholder(0).str();
  Model model = load_tiny(GetParam());
  // Each byte of it is a token of the tiny vocabularies, or a few are one.
  EXPECT_GT(model.cost(ask({clip_, video})).tokens, model.cost(ask({clip_, ""})).tokens + 3);
  EXPECT_EQ(model.cost(ask({clip_, video})).tiles, model.cost(ask({clip_})).tiles);

  const Prompt placed = raw_prompt({picture(1), clip_, "a" + video + "b" + image});
  EXPECT_EQ(trace(model, placed, 1, false).logits,
            trace(model, raw_prompt({"a", clip_, "b", picture(1)}), 1, false).logits);
  EXPECT_THAT(
      [&] {
        model.cost(raw_prompt({clip_, video + video}));
      },
      fails_with("placeholder(s) for 1 video(s)"));
  EXPECT_THAT(
      [&] {
        model.cost(raw_prompt({clip_, std::vector<TokenId>{70}}));
      },
      fails_with("without images or videos"));
}

TEST_P(ClipPrompts, OneFrameIsAClip) {
  Model model = load_tiny(GetParam());
  EXPECT_TRUE(model.info().reads_video);
  const Video clip = moving_clip(1, 30);
  EXPECT_THAT(model.video_cost(clip).frames, ElementsAre(0));
  EXPECT_EQ(trace(model, ask({clip})).tiles_encoded, 1);
}

TEST_P(ClipPrompts, ClipsAreMadeToFitTheContext) {
  const Model model = load_tiny(GetParam(), {.context = 600});
  const Video clip = still_clip(200, 1, {320, 240});
  const PromptCost alone = model.cost(ask({clip, "Why?"}));
  EXPECT_LE(alone.tokens, 525);
  EXPECT_THAT(alone.notices,
              ElementsAre(testing::AllOf(HasSubstr("clip: reduced from"), HasSubstr("a longer context"))));
  EXPECT_EQ(alone.tiles, model.video_cost(clip).tiles);

  EXPECT_LE(model.cost(ask({clip, clip, "Why?"})).tokens, 525);
  EXPECT_LE(model.cost(ask({clip, std::string(250, '7')})).tokens, 600);
  EXPECT_EQ(model.stats().frames_decoded, 0);
}

TEST_P(ClipPrompts, ATokenBudgetAlwaysHolds) {
  const Preprocessor preprocessor = preprocessor_of(GetParam());
  for (const int frames : {1, 3, 300, 100'000}) {
    for (const int tokens : {70, 71, 200, 1000, 5000}) {
      const VideoCost cost =
          preprocessor.video_cost({.size = {1280, 720}, .frames = frames, .fps = 30}, {.max_tokens = tokens});
      EXPECT_THAT(cost.video_tokens, testing::AllOf(testing::Gt(0), testing::Le(tokens)));
      EXPECT_TRUE(std::ranges::is_sorted(cost.frames));
      EXPECT_LT(cost.frames.back(), frames);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, ClipPrompts, video_kinds(), kind_as_name);

TEST(ClipBudgets, TheDefaultShrinksFramesAndThenTakesFewer) {
  const Preprocessor preprocessor = preprocessor_of("qwen3vl");
  const VideoCost half_minute = preprocessor.video_cost({.size = {1280, 720}, .frames = 900, .fps = 30});
  EXPECT_EQ(half_minute.frames.size(), 60);
  EXPECT_EQ(half_minute.size, (Size{480, 256}));
  EXPECT_EQ(
      half_minute.notice,
      "reduced from 60 frames of 832x480 pixels to 60 frames of 480x256 pixels, which is 3600 tokens; the "
      "model's full detail needs a limit of 11700 video tokens");

  const VideoInfo hour{.size = {1280, 720}, .frames = 108'000, .fps = 30};
  const VideoCost reduced = preprocessor.video_cost(hour);
  EXPECT_EQ(reduced.frames.size(), 68);
  EXPECT_EQ(reduced.frames.back(), hour.frames - 1);
  EXPECT_EQ(reduced.size, (Size{480, 256}));
  EXPECT_THAT(preprocessor.video_cost(hour, {.max_tokens = 4096}).notice, IsEmpty());
  EXPECT_THAT(preprocessor.video_cost(hour, {}, {.max_tokens = 1000}).notice, IsEmpty());
}

TEST(ClipBudgets, AClipsOwnLiesWithinTheLimits) {
  const Model model =
      load_tiny("smolvlm2", {.video_limits = {.fps = 2, .max_frames = 30, .max_tokens = 100}});
  const auto frames = [&](const VideoBudget& own) {
    return model.video_cost(still_clip(100, 10).with_budget(own)).frames.size();
  };
  EXPECT_EQ(frames({}), 20);
  EXPECT_EQ(frames({.fps = 0.5}), 5);
  EXPECT_EQ(frames({.max_frames = 7}), 7);
  EXPECT_EQ(frames({.max_tokens = 40}), 10);
  EXPECT_EQ(frames({.fps = 10, .max_frames = 90, .max_tokens = 900}), 25);
  EXPECT_THAT([&] { frames({.max_tokens = 3}); }, fails_with("clip: this model needs at least 4 tokens"));
  EXPECT_THAT([&] { frames({.fps = NAN}); }, fails_with("must be above 0"));
  EXPECT_THAT([&] { frames({.max_frames = 0}); }, fails_with("from 1 to 4096"));
  EXPECT_THAT([] { load_tiny("smolvlm2", {.video_limits = {.max_tokens = 0}}); }, fails_with("at least 1"));
  EXPECT_THAT([] { load_tiny("gemma4", {.video_limits = {.max_tokens = 9}}).video_cost(still_clip(1, 1)); },
              fails_with("the limit is 9; raise the videos' max_tokens"));
}

TEST(ClipBudgets, NoPairIsLargerThanAnImageMayBe) {
  const Model model = load_tiny("qwen3vl", {.image_limits = {.max_tokens = 30}});
  const VideoCost cost = model.video_cost(still_clip(4, 2, {640, 480}));
  EXPECT_LE(cost.video_tokens, 2 * 30);
  EXPECT_THAT(cost.notice, HasSubstr("a limit of 300 image tokens"));
}

TEST(ClipContext, AClipFillsMostOfItsRoomWhateverTheQuestion) {
  const Model model = load_tiny("smolvlm2", {.context = 1000});
  const Video clip = still_clip(200, 1);
  const PromptCost cost = model.cost(ask({clip}));
  EXPECT_THAT(cost.tokens, testing::AllOf(testing::Gt(650), testing::Lt(800)));
  EXPECT_EQ(model.cost(ask({clip, "What is in this clip, and why?"})).tiles, cost.tiles);
}

TEST(ClipContext, AShiftDropsAnOldClipRatherThanSqueezeANewOne) {
  Model model = load_tiny("qwen3vl", {.context = 600});
  const Prompt last = ask({still_clip(200, 1, {320, 240}), "Why?"});
  const Prompt chat{.messages = {last.messages[0], {"assistant", {"No."}}, last.messages[0]}};
  const Trace shifted = trace(model, chat, {.max_tokens = 2, .context_shift = true});
  EXPECT_EQ(shifted.completion.dropped_messages, 2);
  EXPECT_EQ(shifted.logits, trace(model, last, 2).logits);
  EXPECT_EQ(trace(model, chat, 2).completion.dropped_messages, 0);
}

TEST(ClipContext, ARecurrentModelTakesOneSnapshotForAClip) {
  const LoadedModel model = load_model(FOVEA_TINY_MODELS "/qwen35", {});
  const auto snapshots = [&](const Part& media) {
    return snapshot_points(plan_prompt(model, ask({media, "Why?"})), model.format->tokens().message_start)
        .size();
  };
  EXPECT_EQ(snapshots(still_clip(20, 1)), snapshots(picture(1, {200, 200})));
}

TEST(ClipTemplates, ATemplateThatKnowsVideosIsToldOfThem) {
  const Model model = load_tiny("qwen3vl", {.chat_template = R"({% for part in messages[0].content %}
{{ {'video': 'Video: <|vision_start|><|video_pad|><|vision_end|>',
    'image': '<|vision_start|><|image_pad|><|vision_end|>', 'text': part.text}[part.type] -}}
{% endfor %})"});
  EXPECT_EQ(model.prompt_text(ask({still_clip(2, 1), "a", picture(1)}), "@"), "Video: @a@");
}

TEST(ClipRefusals, NameTheClipAndTheModel) {
  const Prompt prompt = ask({picture(1), still_clip(2, 1)});
  for (const auto& [kind, reason] :
       {std::pair("smolvlm", "clip: this model (idefics3) reads only text and images, not video"),
        {"gemma3", "clip: this model (gemma3) reads only text and images, not video"},
        {"llama-text", "clip: this model (llama) reads only text, not video"}}) {
    Model model = load_tiny(kind);
    EXPECT_FALSE(model.info().reads_video);
    EXPECT_THAT([&] { model.generate(prompt); }, fails_with(reason));
    EXPECT_THAT([&] { model.prompt_text(prompt, "@"); }, fails_with(reason));
    EXPECT_EQ(model.stats().images_decoded, 0);
  }
  EXPECT_FALSE(preprocessor_of("smolvlm").reads_video());
  EXPECT_THAT([] { preprocessor_of("smolvlm").frames(still_clip(2, 1)); },
              fails_with("clip: this model (idefics3)"));
}

TEST(ClipDrawing, HasEveryFrameInAGrid) {
  // Three columns and two rows of 90 pixels, with gaps of 8.
  EXPECT_EQ(preprocessor_of("smolvlm2").draw_frames(moving_clip(5, 1)).size, (Size{302, 204}));
}

// The words are those of num2words.
TEST(ClipMarkup, SmolVlm2CountsFramesInWords) {
  const std::vector<std::pair<int, std::string>> cases{{1, "one"},
                                                       {13, "thirteen"},
                                                       {20, "twenty"},
                                                       {64, "sixty-four"},
                                                       {100, "one hundred"},
                                                       {101, "one hundred and one"},
                                                       {768, "seven hundred and sixty-eight"},
                                                       {1000, "one thousand"},
                                                       {1001, "one thousand and one"},
                                                       {1200, "one thousand, two hundred"},
                                                       {4096, "four thousand and ninety-six"}};
  for (const auto& [number, words] : cases) EXPECT_EQ(idefics3::in_english(number), words);
}

}  // namespace
}  // namespace fovea::test
