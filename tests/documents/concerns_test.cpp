#include "documents/concerns.h"

#include <gmock/gmock.h>

#include <cmath>

#include "documents/attempt.h"

namespace fovea::documents {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Concern> against_layer(const std::string& read, std::string_view layer) {
  std::vector<Concern> concerns;
  note_missing_words(std::vector<Block>{{.text = {{read}}}}, layer, concerns);
  return concerns;
}

TEST(Words, AreFoldedRunsOfLettersAndDigits) {
  EXPECT_THAT(words_of("The \uFB01rst, GRÜN_42 \xFF\x1B[0m"),
              ElementsAre("the", "first", "grün", "42", "0m"));
  EXPECT_THAT(words_of(" . . "), IsEmpty());
}

TEST(Concerns, HyphenationAndLigaturesAreNotMissingWords) {
  EXPECT_THAT(against_layer("Official documentation of configuration files",
                            "O\uFB03cial docu-\nmentation of con\uFB01gu-\nration \uFB01les"),
              IsEmpty());
}

TEST(Concerns, NameWordsThatTheTextLayerHasAndTheModelLost) {
  const auto concerns = against_layer("Dear reader", "Issue 28, April 2018\nDear reader");
  ASSERT_EQ(concerns.size(), 1U);
  EXPECT_THAT(concerns[0].message, HasSubstr("issue, 28, april, 2018"));
}

TEST(Concerns, NeighbouringDoubtfulBlocksAmongSureOnesAreOne) {
  std::vector<Block> blocks(20, {.text = {{"Sure"}}, .confidence = 0.999F});
  blocks[7] = {.text = {{"Fluent nonsense"}}, .confidence = 0.8F};
  blocks[8] = {.text = {{"and more of it"}}, .confidence = 0.7F};
  blocks[12] = {.kind = BlockKind::page_footer,
                .text = {{"left out anyway"}},
                .box = Box{{0, 0.9F}, {1, 1}},
                .confidence = 0.1F};
  std::vector<Concern> concerns;
  note_doubtful_blocks(blocks, 0.9F, concerns);
  ASSERT_EQ(concerns.size(), 1U);
  EXPECT_THAT(concerns[0].message, HasSubstr("Fluent nonsense"));
}

TEST(Retry, ForbidsDotLeadersButNeverWordsOrTags) {
  const std::vector<std::string> vocabulary = {" .", " the", "<ecel>", "\n", "0"};
  const auto bytes_of = [&](TokenId token) { return vocabulary[token]; };
  const Sampling without_dots = sampling_after_loop({.cycle = {0}}, {}, bytes_of);
  ASSERT_EQ(without_dots.logit_bias.size(), 1U);
  EXPECT_EQ(without_dots.logit_bias[0].id, 0);
  EXPECT_TRUE(std::isinf(without_dots.logit_bias[0].bias));
  EXPECT_EQ(without_dots.repeat_penalty, 1);

  const Sampling nudged = sampling_after_loop({.cycle = {1, 2, 3, 4}}, {}, bytes_of);
  EXPECT_THAT(nudged.logit_bias, IsEmpty());
  EXPECT_GT(nudged.repeat_penalty, 1);
  EXPECT_EQ(nudged.temperature, 0);
  EXPECT_GT(sampling_after_loop({.cycle = {1}}, nudged, bytes_of).temperature, 0);
}

}  // namespace
}  // namespace fovea::documents
