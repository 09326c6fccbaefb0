#include "engine/speculation/drafter.h"

#include <gmock/gmock.h>

#include <numeric>

namespace fovea::test {
namespace {

std::vector<TokenId> counting(int count) {
  std::vector<TokenId> tokens(count);
  std::iota(tokens.begin(), tokens.end(), 0);
  return tokens;
}

TokenId next_in(const NgramIndex& text, const std::vector<TokenId>& recent, int cursor = 0) {
  return text.find(recent, cursor).value_or(NgramIndex::NgramMatch{}).next;
}

Drafter predicting(std::vector<TokenId> tokens) {
  return Drafter(std::make_shared<DraftSources>(DraftSources{NgramIndex(std::move(tokens)), NgramIndex()}));
}

TEST(NgramIndex, PrefersALongerMatchAndThenTheNextOne) {
  const NgramIndex text({1, 2, 50, 9, 1, 2, 60, 1, 2, 70});
  EXPECT_EQ(next_in(text, {8, 1, 2}), 50);
  EXPECT_EQ(next_in(text, {8, 1, 2}, 3), 60);
  EXPECT_EQ(next_in(text, {8, 1, 2}, 10), 70);
  EXPECT_EQ(next_in(text, {9, 1, 2}, 7), 60);
  EXPECT_EQ(next_in(text, {8}, 3), 9);
  EXPECT_EQ(next_in(text, {8}, 10), NgramIndex::kGap);
  EXPECT_FALSE(NgramIndex({1, NgramIndex::kGap}).find(std::vector{1}, 0));
}

TEST(NgramIndex, FindsFarPlacesInALongTextThatHasGrown) {
  NgramIndex text;
  for (const TokenId token : counting(100'000)) text.add(token);
  int found = 0;
  for (TokenId token = 100; token < 100'000; token += 100)
    found += next_in(text, {token - 4, token - 3, token - 2, token - 1}) == token;
  EXPECT_GT(found, 990);
}

TEST(Drafter, TrustIsEarnedWithoutSpendingRowsAndLostAgain) {
  Drafter drafter = predicting(counting(1000));
  EXPECT_THAT(drafter.draft(100, 1), testing::IsEmpty());
  for (const TokenId token : counting(10)) drafter.add(token);
  ASSERT_THAT(drafter.draft(100, 1), testing::Not(testing::IsEmpty()));
  EXPECT_EQ(drafter.draft(100, 1).front().token, 10);
  for (TokenId token = 900; token > 700; token -= 10) drafter.add(token);
  EXPECT_THAT(drafter.draft(100, 1), testing::IsEmpty());
}

TEST(Drafter, AFullerPassGetsShorterDrafts) {
  Drafter drafter = predicting(counting(1000));
  for (const TokenId token : counting(200)) drafter.add(token % 10 == 5 ? 2000 + token : token);
  drafter.record_acceptance(100, 100);
  EXPECT_GT(drafter.draft(100, 1).size(), drafter.draft(100, 8).size());
}

TEST(Drafter, AnAnswerThatFoilsEveryDraftWastesUnderATwentiethOfItsRows) {
  // It follows the prediction exactly as long as nothing is drafted.
  Drafter drafter = predicting(counting(10'000));
  int wasted = 0;
  for (int passes = 1; passes <= 2000; ++passes) {
    const int drafted = static_cast<int>(drafter.draft(100, 1).size());
    drafter.add(drafted > 0 ? 20'000 + passes : passes);
    drafter.record_acceptance(drafted, 0);
    wasted += drafted;
    if (passes < 100) continue;
    ASSERT_LT(wasted, 0.05 * (passes + wasted));
  }
  EXPECT_GT(wasted, 0);
}

}  // namespace
}  // namespace fovea::test
