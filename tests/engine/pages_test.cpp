#include "engine/state/sequence_state.h"
#include "engine/state/prefix_cache.h"
#include "engine/state/token_layout.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;

constexpr std::size_t kPageBytes = 1 << 20;

/// `rows` of token 0, and then `others` of another token.
struct Text {
  explicit Text(int rows, int others = 0) {
    for (int row = 0; row < rows + others; ++row) prompt.append(row < rows ? 0 : 1);
    keys.extend(prompt);
  }

  PlannedPrompt prompt;
  RowKeys keys;
};

void grow(KvSequence& sequence, int length) {
  sequence.reserve(length, length);
  while (sequence.length() < length) sequence.append(causal_row_after(sequence.layout()));
}

class Pages : public testing::Test {
 protected:
  explicit Pages(std::vector<int> windows = {0}) : pool_(std::make_shared<PagePool>(std::move(windows))) {}

  void remember(const Text& text, Variant variant = {}) {
    KvSequence sequence(pool_, variant);
    grow(sequence, text.prompt.size());
    sequence.slide_windows(sequence.length());
    cache_.insert(text.keys, sequence.share(), variant);
  }

  int reusable(const Text& text, Variant variant = {}) {
    return cache_.find(text.keys, text.prompt.layout, variant).rows;
  }

  std::shared_ptr<PagePool> pool_;
  PrefixCache cache_{*pool_, kPageBytes, 8 * kPageBytes};
};

TEST_F(Pages, GoBackToThePool) {
  KvSequence first(pool_, {});
  grow(first, 2 * kKvBlockSize + 1);
  EXPECT_THAT(first.page_tables()[0], ElementsAre(0, 1, 2));
  first.resize(2 * kKvBlockSize);
  KvSequence second(pool_, {});
  grow(second, 1);
  EXPECT_THAT(second.page_tables()[0], ElementsAre(2));
}

TEST_F(Pages, ABorrowerCopiesOnlyThePageThatItAddsTo) {
  KvSequence owner(pool_, {});
  grow(owner, kKvBlockSize + 5);
  KvSequence borrower(pool_, {});
  borrower.adopt(owner.share(), owner.layout(), {});
  EXPECT_EQ(owner.pages_to_reserve(kKvBlockSize + 6, kKvBlockSize + 6), 0);
  borrower.reserve(kKvBlockSize + 6, kKvBlockSize + 6);
  EXPECT_THAT(borrower.page_tables()[0], ElementsAre(0, 2));
  ASSERT_EQ(borrower.copies().size(), 1);
  EXPECT_EQ(*borrower.share().sheets[1][0], 1) << "the copy has not been made yet";
}

TEST_F(Pages, ThePrefixCacheFindsTheLongestMatchOfTheSameVariant) {
  remember(Text(300, 10));
  remember(Text(400, 10));
  EXPECT_EQ(reusable(Text(350, 10)), 350);
  EXPECT_EQ(reusable(Text(300, 20)), 310);
  EXPECT_EQ(reusable(Text(400, 10)), 409);
  EXPECT_EQ(reusable(Text(0, 10)), 0);
  EXPECT_EQ(reusable(Text(350), {.long_rope = true}), 0);
  EXPECT_EQ(pool_->in_use(), 3);
}

TEST_F(Pages, ALongerSheetReplacesItsOwnBeginning) {
  for (const int rows : {10, 30, 20}) remember(Text(rows));
  EXPECT_EQ(pool_->in_use(), 1);
  EXPECT_EQ(reusable(Text(40)), 30);
}

TEST_F(Pages, TheOldestSequenceShrinksFromItsEnd) {
  remember(Text(4 * kKvBlockSize));
  remember(Text(0, 5 * kKvBlockSize));
  EXPECT_EQ(reusable(Text(0, 9 * kKvBlockSize)), 5 * kKvBlockSize);
  EXPECT_EQ(reusable(Text(9 * kKvBlockSize)), 2 * kKvBlockSize);
  EXPECT_LE(cache_.bytes(), 8 * kPageBytes);
}

TEST_F(Pages, SheetsThatAddFewRowsAreKeptOnlyWhileRecent) {
  constexpr std::size_t kLargePage = 8 << 20;
  // The rows that all have in common end inside a sheet, at its end, or so that the rest runs over its end.
  for (const int common : {0, 200, kKvBlockSize, kKvBlockSize - 3}) {
    PrefixCache cache(*pool_, kLargePage, 1000 * kLargePage);
    const auto prompt = [&](TokenId own) {
      Text text(common);
      for (int row = 0; row < 6; ++row) text.prompt.append(own);
      text.keys.extend(text.prompt);
      return text;
    };
    const auto insert = [&](const Text& text) {
      KvSequence sequence(pool_, {});
      grow(sequence, text.prompt.size());
      cache.insert(text.keys, sequence.share(), {});
    };
    const auto found = [&](const Text& text) { return cache.find(text.keys, text.prompt.layout, {}).rows; };
    insert(Text(0, kKvBlockSize + 200));
    for (TokenId own = 2; own < 62; ++own) insert(prompt(own));
    EXPECT_LE(pool_->in_use(), 4 + 2 * 3);
    EXPECT_EQ(found(prompt(61)), common + 5);
    EXPECT_EQ(found(prompt(60)), common + 5);
    EXPECT_EQ(found(prompt(2)), common);
    EXPECT_EQ(found(Text(0, 2 * kKvBlockSize)), kKvBlockSize + 200) << "older, but worth its memory";
  }
}

TEST_F(Pages, AMarkerThatSeesIntoAnImageIsKeyedByIt) {
  const auto marker_key = [](std::uint8_t shade) {
    PlannedPrompt prompt{.images = {Image::from_pixels({{1, 1}, {shade, 0, 0}})}, .plans = {{}}};
    prompt.append(0);
    prompt.append(1);
    prompt.layout[0].visible.last = 1;
    prompt.image_rows[1] = {0, 0};
    RowKeys keys;
    keys.extend(prompt);
    return std::string(keys.rows(0, 1));
  };
  EXPECT_NE(marker_key(1), marker_key(2));
}

class WindowedPages : public Pages {
 protected:
  WindowedPages() : Pages({0, 100}) {}
};

TEST_F(WindowedPages, AreFreedOncePassedAndThenLimitReuse) {
  remember(Text(3 * kKvBlockSize + 50));
  EXPECT_EQ(pool_->in_use(), 4 + 2);
  EXPECT_EQ(reusable(Text(3 * kKvBlockSize, 9)), 3 * kKvBlockSize);
  EXPECT_EQ(reusable(Text(2 * kKvBlockSize + 99, 9)), 2 * kKvBlockSize + 99);
  EXPECT_EQ(reusable(Text(2 * kKvBlockSize + 98, 9)), 0);
}

TEST(CacheLayout, GroupsLayersOfOneWindowIntoEqualPages) {
  const CacheLayout layout(std::vector{9, 9, 0, 9, 9, 0, 9});
  EXPECT_EQ(layout.layers_per_page, 2);
  EXPECT_THAT(layout.windows, ElementsAre(9, 0, 9, 9));
  std::vector<int> places;
  for (const auto [group, layer] : layout.places) places.push_back(10 * group + layer);
  EXPECT_THAT(places, ElementsAre(0, 1, 10, 20, 21, 11, 30));
}

}  // namespace
}  // namespace fovea::test
