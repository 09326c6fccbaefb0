#include <array>
#include <cmath>

#include "engine/media/tile_cache.h"
#include "engine/sampling/sampler.h"
#include "engine/state/token_layout.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

using Shares = std::array<double, 4>;

constexpr int kDraws = 4000;

// Four standard deviations of a share of one half.
constexpr double kShareError = 0.032;

std::vector<float> logits() {
  return {std::log(0.3F), std::log(0.05F), std::log(0.5F), std::log(0.15F)};
}

Shares shares(Sampling settings) {
  settings.seed = 7;
  const Sampler sampler(settings);
  Shares counts{};
  for (std::vector<TokenId> history; history.size() < kDraws; history.push_back(0)) {
    counts.at(sampler.choose(logits(), history)) += 1.0 / kDraws;
  }
  return counts;
}

auto is_about(const Shares& expected) {
  return Pointwise(DoubleNear(kShareError), expected);
}

TEST(Sampler, FindsTheBestLogitAndABadOneWhereverTheyLie) {
  const Sampler greedy(Sampling{});
  for (TokenId id = 0; id < 100; ++id) {
    std::vector<float> row(100);
    row[id] = 1;
    EXPECT_EQ(greedy.choose(row, {}), id);
    require_finite(row);
    row[id] = id % 2 == 0 ? NAN : -INFINITY;
    EXPECT_THAT([&] { require_finite(row); }, fails_with("not finite"));
  }
}

TEST(Sampler, DrawsFromTheDistributionThatEachRuleLeaves) {
  EXPECT_THAT(shares({.temperature = 0}), is_about({0, 0, 1, 0}));
  EXPECT_THAT(shares({1, 0, 1, 0}), is_about({0.3, 0.05, 0.5, 0.15}));
  EXPECT_THAT(shares({0.5, 0, 1, 0}), is_about({0.247, 0.007, 0.685, 0.062}));
  EXPECT_THAT(shares({1, 2, 1, 0}), is_about({0.375, 0, 0.625, 0}));
  EXPECT_THAT(shares({1, 0, 0.81F, 0}), is_about({0.316, 0, 0.526, 0.158}));
  EXPECT_THAT(shares({1, 0, 1, 0.4F}), is_about({0.375, 0, 0.625, 0}));
}

TEST(Sampler, TheSeedAloneFixesTheDraws) {
  const auto draws = [](std::uint64_t seed) {
    std::vector<TokenId> history;
    while (history.size() < 30)
      history.push_back(Sampler({.temperature = 1, .seed = seed}).choose(logits(), history));
    return history;
  };
  EXPECT_EQ(draws(1), draws(1));
  EXPECT_NE(draws(1), draws(2));
}

TEST(Sampler, PenaltiesLookBackOverTheirWindow) {
  const std::vector<TokenId> history{2, 2, 1};
  EXPECT_EQ(Sampler({.repeat_penalty = 2}).choose(logits(), history), 0);
  EXPECT_EQ(Sampler({.repeat_penalty = 2}).choose(std::vector<float>{2, 0, 3, 0}, history), 0);
  EXPECT_EQ(Sampler({.repeat_penalty = 2, .repeat_last_n = 1}).choose(logits(), history), 2);
  EXPECT_EQ(Sampler({.presence_penalty = 0.3F}).choose(logits(), history), 2);
  EXPECT_EQ(Sampler({.presence_penalty = 0.6F}).choose(logits(), history), 0);
  EXPECT_EQ(Sampler({.frequency_penalty = 0.3F}).choose(logits(), history), 0);
}

TEST(Sampler, BiasesComeFirst) {
  EXPECT_EQ(Sampler({.logit_bias = {{1, 3}}}).choose(logits(), {}), 1);
  EXPECT_THAT(shares({.temperature = 1, .top_p = 1, .logit_bias = {{2, -INFINITY}}}),
              is_about({0.6, 0.1, 0, 0.3}));
}

TEST(Sampler, LogprobsAreNormalised) {
  std::vector<float> shifted = logits();
  for (float& logit : shifted) logit += 20;
  const GeneratedToken token = with_logprobs(1, shifted, 2);
  EXPECT_NEAR(token.logprob, std::log(0.05), 1e-5);
  ASSERT_THAT(token.top,
              ElementsAre(testing::Field(&TokenLogprob::id, 2), testing::Field(&TokenLogprob::id, 0)));
  EXPECT_NEAR(token.top[1].logprob, std::log(0.3), 1e-5);
}

TEST(RowLayout, NoCutFallsInsideABidirectionalSpan) {
  std::vector<RowLayout> layout;
  while (layout.size() < 12) layout.push_back(next_causal_layout(layout));
  for (int row = 3; row < 9; ++row) layout[row].visible.last = 8;
  EXPECT_EQ(chunk_end(layout, 0, 2), 2);
  EXPECT_EQ(chunk_end(layout, 2, 4), 3);
  EXPECT_EQ(chunk_end(layout, 3, 1), 9);
  EXPECT_EQ(chunk_end(layout, 3, 100), 12);
  EXPECT_EQ(last_split_point(layout, 8), 3);
  EXPECT_EQ(last_split_point(layout, 9), 9);
}

TEST(TileCache, DropsWhatWasUnusedForLongest) {
  const Tensor rows{std::make_shared<DeviceData>(), 50, 50};
  TileCache cache(25'000);
  const auto has = [&](const char* key) { return static_cast<bool>(TileCache::Pin(cache, key).rows()); };
  TileCache::Pin(cache, "a").fill(rows);
  TileCache::Pin(cache, "b").fill(rows);
  has("a");
  TileCache::Pin(cache, "c").fill(rows);
  EXPECT_TRUE(has("a") && has("c"));
  EXPECT_FALSE(has("b"));
  EXPECT_LE(cache.bytes(), 25'000);
}

TEST(TileCache, AClaimedTileStaysWhateverTheLimit) {
  TileCache cache(0);
  {
    const TileCache::Pin waiting(cache, "a");
    TileCache::Pin(cache, "a").fill({std::make_shared<DeviceData>(), 5, 5});
    EXPECT_TRUE(waiting.rows());
  }
  EXPECT_FALSE(TileCache::Pin(cache, "a").rows());
}

TEST(TileCache, KeysCoverShapeAndPixels) {
  const std::vector<std::uint8_t> bytes{1, 2, 3, 4, 5, 6};
  EXPECT_NE(TileCache::key({{2, 1}, bytes}), TileCache::key({{1, 2}, bytes}));
  EXPECT_NE(TileCache::key({{1, 1}, {}, {1, 2, 3}}), TileCache::key({{1, 1}, {}, {1, 2, 4}}));
}

}  // namespace
}  // namespace fovea::test
