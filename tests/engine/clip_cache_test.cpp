// What is decoded and encoded of a clip, and when.

#include <future>

#include "base/mapped_file.h"
#include "engine/clips.h"
#include "engine/load/loaded_model.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

/// Frames decoded and tiles encoded.
using Work = std::pair<std::int64_t, std::int64_t>;

Work work_of(const Model& model) {
  return {model.stats().frames_decoded, model.stats().tiles_encoded};
}

class ClipCaching : public testing::TestWithParam<std::string> {
 protected:
  Prompt other_chat() const {
    return {.messages = {{"system", {"Be brief."}}, {"user", {"Look:", clip_, "Why?"}}}};
  }

  const Video clip_ = moving_clip(6, 1);
  const Prompt question_ = ask({clip_, "What moves?"});
};

TEST_P(ClipCaching, AnotherChatDecodesAndEncodesNothingEvenIfTheTileCacheIsTooSmall) {
  Model model = load_tiny(GetParam(), {.tile_cache_bytes = 1});
  const int tiles = model.video_cost(clip_).tiles;
  EXPECT_EQ(model.cost(question_).tiles, tiles);
  EXPECT_EQ(trace(model, question_).tiles_encoded, tiles);
  EXPECT_EQ(work_of(model), Work(6, tiles));

  const Trace cached = trace(model, other_chat());
  EXPECT_EQ(work_of(model), Work(6, tiles));
  EXPECT_EQ(model.stats().tiles_reused, tiles);
  EXPECT_EQ(cached.logits, trace(model, other_chat(), 4, false).logits);
  EXPECT_EQ(work_of(model), Work(12, 2 * tiles));
}

TEST_P(ClipCaching, ThePrefixCacheAloneSparesASecondQuestionEveryFrame) {
  Model model = load_tiny(GetParam(), {.tile_cache_bytes = 0});
  trace(model, question_);
  const Work first = work_of(model);
  EXPECT_EQ(model.stats().tile_cache_bytes, 0);
  const Prompt second = ask({clip_, "And how fast?"});
  const Trace cached = trace(model, second);
  EXPECT_EQ(work_of(model), first);
  EXPECT_EQ(cached.logits, trace(model, second, 4, false).logits);

  const Prompt other_clip = ask({moving_clip(6, 1, 50), "What moves?"});
  EXPECT_EQ(trace(model, other_clip).logits, trace(model, other_clip, 4, false).logits);
}

TEST_P(ClipCaching, AStillSceneIsEncodedOnce) {
  Model model = load_tiny(GetParam());
  trace(model, ask({still_clip(20, 1)}), 1, false);
  EXPECT_EQ(work_of(model), Work(20, 1));
}

TEST_P(ClipCaching, AFrameThatDiffersInOneCornerEndsAStillScene) {
  RgbImage pixels = picture(0, {90, 60}).decode();
  const Image still = Image::from_pixels(pixels);
  for (std::uint8_t& byte : std::span(pixels.pixels).last(30)) byte ^= 0x80;
  const Image changed = Image::from_pixels(pixels);
  Model model = load_tiny(GetParam());
  trace(model, ask({Video::from_frames({still, still, changed, changed, still, still}, 1)}), 1);
  EXPECT_EQ(work_of(model), Work(6, 2));
}

TEST_P(ClipCaching, TheBatchApiAndOtherThreadsAndChunksGiveTheSameBits) {
  const Prompt mixed = ask({picture(1), clip_, "and", moving_clip(3, 1, 9, {60, 90}), picture(2)});
  Model model = load_tiny(GetParam(), {.threads = 1});
  const Trace expected = trace(model, mixed, 1);
  Model other = load_tiny(GetParam(), {.threads = 3, .batch_rows = 17});
  EXPECT_EQ(trace(other, mixed, 1).logits, expected.logits);

  const EncodedPrompt encoded = other.encode(mixed);
  Sequence sequence = other.new_sequence(encoded.variant);
  EXPECT_EQ(other.forward({{&sequence, encoded.segments}}).front().values, expected.logits.front());
  EXPECT_EQ(other.hidden_states(mixed, Pooling::none).count(), expected.completion.prompt_tokens);
}

INSTANTIATE_TEST_SUITE_P(, ClipCaching, video_kinds(), kind_as_name);

TEST(ClipCache, KeepsSaltsApart) {
  Model model = load_tiny("qwen3vl");
  const Prompt prompt = ask({moving_clip(4, 1)});
  for (const char* salt : {"one", "other", "one"})
    trace(model, prompt, {.max_tokens = 1, .cache_salt = salt});
  EXPECT_EQ(work_of(model), Work(8, 4));
}

TEST(ClipCache, OneThatIsTooSmallStillHoldsPartOfAClip) {
  const Video clip = moving_clip(20, 1);
  constexpr std::size_t kLimit = 50'000;
  Model model =
      load_tiny("smolvlm2", {.prefix_cache_bytes = 0, .tile_cache_bytes = 0, .video_cache_bytes = kLimit});
  const Trace first = trace(model, ask({clip}), 1);
  EXPECT_THAT(model.stats().tile_cache_bytes, testing::AllOf(testing::Gt(0), testing::Le(kLimit)));
  const Trace second = trace(model, ask({clip}), 1);
  EXPECT_THAT(second.tiles_encoded, testing::AllOf(testing::Gt(0), testing::Lt(first.tiles_encoded)));
  EXPECT_EQ(model.stats().frames_decoded, first.tiles_encoded + second.tiles_encoded);
  EXPECT_EQ(second.logits, first.logits);
}

TEST(ClipEncoding, BeginsLongBeforeTheLastFrameIsDecoded) {
  Model model = load_tiny("smolvlm2", {.threads = 2, .video_limits = {.max_frames = 100}});
  std::vector<int> done;
  const auto note = [&](const Progress& progress) {
    if (progress.stage != Progress::Stage::encoding_tiles) return;
    EXPECT_EQ(progress.total, 100);
    // One pass of 16 is being encoded, one waits, and one is being cut.
    EXPECT_LE(model.stats().frames_decoded, progress.done + 3 * 16);
    done.push_back(progress.done);
  };
  model.generate(ask({moving_clip(100, 1, 0, {20, 20})}), {.max_tokens = 0, .on_progress = note});
  EXPECT_THAT(done, testing::ElementsAre(0, 16, 32, 48, 64, 80, 96, 100));
}

TEST(ClipEncoding, StopsWhenItIsCancelled) {
  Model model = load_tiny("smolvlm2", {.threads = 2});
  const Prompt prompt = ask({moving_clip(64, 1, 0, {20, 20})});
  std::stop_source stop;
  const auto cancel = [&](const Progress&) { stop.request_stop(); };
  EXPECT_THROW(model.generate(prompt, {.on_progress = cancel, .stop = stop.get_token()}), Cancelled);
  EXPECT_LT(model.stats().frames_decoded, 64);

  const auto refuse = [](const Progress&) { throw Error("the caller has gone"); };
  EXPECT_THAT([&] { model.generate(prompt, {.on_progress = refuse}); }, fails_with("the caller has gone"));
  EXPECT_EQ(trace(model, prompt, 1).tiles_encoded, 64);
}

TEST(ClipEncoding, ADamagedFrameFailsTheRequestAndSpoilsNoCache) {
  const std::string file = read_file(data_path("images/plain.png"));
  std::vector frames(40, Image::from_bytes(file));
  frames.back() = Image::from_bytes(file.substr(0, file.size() / 2), "cut-off");
  const Prompt damaged = ask({Video::from_frames(frames, 1)});
  Model model = load_tiny("smolvlm2", {.threads = 2});
  for (int i = 0; i < 2; ++i) EXPECT_THAT([&] { trace(model, damaged); }, fails_with("cut-off"));

  frames.back() = frames.front();
  const Prompt sound = ask({Video::from_frames(frames, 1)});
  EXPECT_EQ(trace(model, sound).logits, trace(model, sound, 4, false).logits);
}

TEST(ClipEncoding, SeveralRequestsAtOnceGetTheBitsOfEachAlone) {
  Model model = load_tiny("qwen3vl");
  std::vector<Prompt> prompts;
  std::vector<std::future<Trace>> answers;
  for (int i = 0; i < 5; ++i) prompts.push_back(ask({moving_clip(8, 1, i % 3), picture(i)}));
  for (const Prompt& prompt : prompts)
    answers.push_back(std::async(std::launch::async, [&] { return trace(model, prompt); }));
  for (std::size_t i = 0; i < prompts.size(); ++i)
    EXPECT_EQ(answers[i].get().logits, trace(model, prompts[i], 4, false).logits);
}

TEST(ClipEncoding, APassMayHoldStillsAndPairs) {
  const LoadedModel model = load_model(FOVEA_TINY_MODELS "/qwen3vl", {});
  const auto pixels = [](int seed, int frames) { return picture(seed, {64, 32 * frames}).decode().pixels; };
  const std::vector<Tile> tiles{{.size = {64, 32}, .bytes = pixels(1, 2), .frames = 2},
                                {.size = {64, 32}, .bytes = pixels(2, 1)},
                                {.size = {64, 32}, .bytes = pixels(3, 2), .frames = 2},
                                {.size = {64, 32}, .bytes = pixels(4, 2), .frames = 2}};
  std::vector<const Tile*> all;
  for (const Tile& tile : tiles) all.push_back(&tile);
  Device& device = *model.image_device;
  const std::vector<Tensor> together = model.network.encoder->encode(device, all, {});
  ASSERT_EQ(together.size(), all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Tensor alone = model.network.encoder->encode(device, std::span(all).subspan(i, 1), {}).front();
    EXPECT_EQ(device.read(together[i]).values, device.read(alone).values);
  }
}

}  // namespace
}  // namespace fovea::test
