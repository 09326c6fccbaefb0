#include "engine/state/prefix_cache.h"
#include "engine/state/sequence_state.h"
#include "engine/state/token_layout.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;

constexpr std::size_t kBlockBytes = 1 << 20;

/// `tokens` of token 0, and then `others` of another token.
struct Text {
  explicit Text(int tokens, int others = 0) {
    for (int token = 0; token < tokens + others; ++token) prompt.append(token < tokens ? 0 : 1);
    keys.extend(prompt);
  }

  PlannedPrompt prompt;
  TokenKeys keys;
};

void grow(SequenceState& sequence, int length) {
  sequence.reserve(length, length);
  while (std::ssize(sequence.layout()) < length) sequence.append(next_causal_layout(sequence.layout()));
  sequence.commit(length);
}

std::shared_ptr<BlockPool> make_pool(const std::vector<int>& windows, std::size_t block_bytes) {
  StateLayout layout;
  for (const int window : windows) layout.groups.push_back({.window = window});
  return std::make_shared<BlockPool>(layout, std::vector{block_bytes});
}

class KvBlocks : public testing::Test {
 protected:
  explicit KvBlocks(const std::vector<int>& windows = {0}) : pool_(make_pool(windows, kBlockBytes)) {}

  std::size_t in_use() const { return pool_->bytes_in_use() / pool_->block_bytes(0); }

  void remember(const Text& text, Variant variant = {}) {
    SequenceState sequence(pool_, variant);
    grow(sequence, text.prompt.size());
    sequence.slide_windows(sequence.length());
    cache_.insert(text.keys, sequence.fork(), variant);
  }

  int reusable(const Text& text, Variant variant = {}) {
    return cache_.find(text.keys, text.prompt.layout, variant).tokens;
  }

  std::shared_ptr<BlockPool> pool_;
  PrefixCache cache_{*pool_, 8 * kBlockBytes};
};

TEST_F(KvBlocks, GoBackToThePool) {
  SequenceState first(pool_, {});
  grow(first, 2 * kKvBlockSize + 1);
  EXPECT_THAT(first.block_tables()[0], ElementsAre(0, 1, 2));
  first.truncate(2 * kKvBlockSize);
  SequenceState second(pool_, {});
  grow(second, 1);
  EXPECT_THAT(second.block_tables()[0], ElementsAre(2));
}

TEST_F(KvBlocks, ABorrowerCopiesOnlyTheBlockThatItAddsTo) {
  SequenceState owner(pool_, {});
  grow(owner, kKvBlockSize + 5);
  SequenceState borrower(pool_, {});
  borrower.restore(owner.fork(), owner.layout(), {});
  EXPECT_EQ(owner.bytes_to_reserve(kKvBlockSize + 6, kKvBlockSize + 6), 0);
  borrower.reserve(kKvBlockSize + 6, kKvBlockSize + 6);
  EXPECT_THAT(borrower.block_tables()[0], ElementsAre(0, 2));
  ASSERT_EQ(borrower.pending_copies().size(), 1);
  EXPECT_EQ(*borrower.fork().blocks[1][0], 1) << "the copy has not been made yet";
}

TEST_F(KvBlocks, PendingTokensAreNotForked) {
  SequenceState sequence(pool_, {});
  grow(sequence, 5);
  for (int i = 0; i < 3; ++i) sequence.append(next_causal_layout(sequence.layout()));
  sequence.commit(6);
  EXPECT_EQ(sequence.fork().tokens, 6);
  sequence.rollback();
  EXPECT_EQ(sequence.layout().size(), 6);
}

TEST_F(KvBlocks, ThePrefixCacheFindsTheLongestMatchOfTheSameVariant) {
  remember(Text(300, 10));
  remember(Text(400, 10));
  EXPECT_EQ(reusable(Text(350, 10)), 350);
  EXPECT_EQ(reusable(Text(300, 20)), 310);
  EXPECT_EQ(reusable(Text(400, 10)), 409);
  EXPECT_EQ(reusable(Text(0, 10)), 0);
  EXPECT_EQ(reusable(Text(350), {.long_rope = true}), 0);
  EXPECT_EQ(in_use(), 3);
}

TEST_F(KvBlocks, ALongerBlockReplacesItsOwnBeginning) {
  for (const int tokens : {10, 30, 20}) remember(Text(tokens));
  EXPECT_EQ(in_use(), 1);
  EXPECT_EQ(reusable(Text(40)), 30);
}

TEST_F(KvBlocks, TheOldestSequenceShrinksFromItsEnd) {
  remember(Text(4 * kKvBlockSize));
  remember(Text(0, 5 * kKvBlockSize));
  EXPECT_EQ(reusable(Text(0, 9 * kKvBlockSize)), 5 * kKvBlockSize);
  EXPECT_EQ(reusable(Text(9 * kKvBlockSize)), 2 * kKvBlockSize);
  EXPECT_LE(cache_.bytes(), 8 * kBlockBytes);
}

TEST_F(KvBlocks, BlocksThatAddFewTokensAreKeptOnlyWhileRecent) {
  constexpr std::size_t kLargeBlock = 8 << 20;
  // The tokens that all have in common end inside a block, at its end, or so that the rest runs over its end.
  for (const int common : {0, 200, kKvBlockSize, kKvBlockSize - 3}) {
    const auto pool = make_pool({0}, kLargeBlock);
    PrefixCache cache(*pool, 1000 * kLargeBlock);
    const auto prompt = [&](TokenId own) {
      Text text(common);
      for (int token = 0; token < 6; ++token) text.prompt.append(own);
      text.keys.extend(text.prompt);
      return text;
    };
    const auto insert = [&](const Text& text) {
      SequenceState sequence(pool, {});
      grow(sequence, text.prompt.size());
      cache.insert(text.keys, sequence.fork(), {});
    };
    const auto found = [&](const Text& text) { return cache.find(text.keys, text.prompt.layout, {}).tokens; };
    insert(Text(0, kKvBlockSize + 200));
    for (TokenId own = 2; own < 62; ++own) insert(prompt(own));
    EXPECT_LE(pool->bytes_in_use() / kLargeBlock, 4 + 2 * 3);
    EXPECT_EQ(found(prompt(61)), common + 5);
    EXPECT_EQ(found(prompt(60)), common + 5);
    EXPECT_EQ(found(prompt(2)), common);
    EXPECT_EQ(found(Text(0, 2 * kKvBlockSize)), kKvBlockSize + 200) << "older, but worth its memory";
  }
}

TEST_F(KvBlocks, AMarkerThatSeesIntoAnImageIsKeyedByIt) {
  const auto marker_key = [](std::uint8_t shade) {
    PlannedPrompt prompt{.images = {Image::from_pixels({{1, 1}, {shade, 0, 0}})}, .image_plans = {{}}};
    prompt.append(0);
    prompt.append(1);
    prompt.layout[0].visible.last = 1;
    prompt.image_refs[1] = {0, 0};
    TokenKeys keys;
    keys.extend(prompt);
    return std::string(keys.slice(0, 1));
  };
  EXPECT_NE(marker_key(1), marker_key(2));
}

class WindowedKvBlocks : public KvBlocks {
 protected:
  WindowedKvBlocks() : KvBlocks({0, 100}) {}
};

TEST_F(WindowedKvBlocks, AreFreedOncePassedAndThenLimitReuse) {
  remember(Text(3 * kKvBlockSize + 50));
  EXPECT_EQ(in_use(), 4 + 2);
  EXPECT_EQ(reusable(Text(3 * kKvBlockSize, 9)), 3 * kKvBlockSize);
  EXPECT_EQ(reusable(Text(2 * kKvBlockSize + 99, 9)), 2 * kKvBlockSize + 99);
  EXPECT_EQ(reusable(Text(2 * kKvBlockSize + 98, 9)), 0);
}

StateLayout::Layer paged(int window, int head_size = 64, Device* device = nullptr) {
  return {{.heads = {1, 1, 1, head_size}, .window = window}, device};
}

std::vector<int> places_of(const StateLayout& layout) {
  std::vector<int> places;
  for (const auto [group, layer] : layout.layer_slots) places.push_back(10 * group + layer);
  return places;
}

TEST(StateLayout, GroupsLayersOfOneWindowIntoEqualBlocks) {
  const StateLayout layout(std::vector{paged(9), paged(9), paged(0), paged(9), paged(9), paged(0), paged(9)});
  ASSERT_EQ(layout.caches.size(), 1);
  EXPECT_EQ(layout.caches[0].layers_per_block, 2);
  std::vector<int> windows;
  for (const StateLayout::CacheGroup& group : layout.groups) windows.push_back(group.window);
  EXPECT_THAT(windows, ElementsAre(9, 0, 9, 9));
  EXPECT_THAT(places_of(layout), ElementsAre(0, 1, 10, 20, 21, 11, 30));
}

TEST(StateLayout, GivesEachHeadShapeACacheAndOtherKindsOfStateNoBlocks) {
  StateLayout::Layer shared = paged(0, 512);
  shared.state.kind = StateSpec::Kind::shared_kv;
  shared.state.source_layer = 2;
  const StateLayout::Layer recurrent{{.kind = StateSpec::Kind::recurrent, .recurrent_bytes = 7}};
  const StateLayout layout(std::vector{paged(9), paged(9), paged(0, 512), recurrent, shared, recurrent});
  ASSERT_EQ(layout.caches.size(), 2);
  EXPECT_EQ(layout.caches[0].layers_per_block, 2);
  EXPECT_EQ(layout.caches[1].layers_per_block, 1);
  EXPECT_THAT(places_of(layout), ElementsAre(0, 1, 10, -10, 10, -10));
  EXPECT_EQ(layout.recurrent_bytes, 14);
  EXPECT_THAT(
      [&] {
        StateLayout(std::vector{paged(9), paged(9), paged(0), shared});
      },
      fails_with("layer 3 can share"));
}

}  // namespace
}  // namespace fovea::test
