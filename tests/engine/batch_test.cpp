#include <algorithm>
#include <cmath>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using Tokens = std::vector<TokenId>;

Tokens some_tokens(int count, int seed = 0) {
  Tokens tokens;
  for (int i = 0; i < count; ++i) tokens.push_back(40 + (i * i + 13 * i + seed) % 199);
  return tokens;
}

class Batch : public testing::Test {
 protected:
  std::vector<float> alone(std::vector<Segment> segments, std::vector<int> logit_rows = {-1}) {
    Sequence sequence = model_.new_sequence();
    return model_.forward({{&sequence, std::move(segments), std::move(logit_rows)}})[0].values;
  }

  void expect_company_to_change_no_bit();

  Model model_ = load_tiny("smolvlm", {.context = 700});
};

TEST_F(Batch, ATokenAndItsEmbeddingRowGiveTheSameBits) {
  const Tokens tokens = some_tokens(3);
  EXPECT_EQ(alone({{Tokens{tokens[0]}}, {model_.embed({&tokens[1], 1})}, {Tokens{tokens[2]}}}),
            alone({{tokens}}));
  EXPECT_EQ(alone({{model_.embed(tokens)}}), alone({{tokens}}));
  EXPECT_NE(alone({{model_.embed(some_tokens(3, 1))}}), alone({{tokens}}));
}

void Batch::expect_company_to_change_no_bit() {
  const std::vector<Segment> with_image = model_.encode(ask({picture(1), "What is it?"})).segments;
  const Tokens long_text = some_tokens(300);
  Sequence first = model_.new_sequence();
  Sequence second = model_.new_sequence();
  Sequence third = model_.new_sequence();
  model_.forward({{&third, {{long_text}}, {}}});

  const std::vector<Rows> together = model_.forward(
      {{&first, {{some_tokens(7, 5)}}, {2, -1}}, {&third, {{Tokens{77}}}}, {&second, with_image}});

  EXPECT_EQ(together[0].values, alone({{some_tokens(7, 5)}}, {2, 6}));
  EXPECT_EQ(together[1].values, alone({{long_text}, {Tokens{77}}}));
  EXPECT_EQ(together[2].values, alone(with_image));
}

TEST_F(Batch, CompanyDoesNotChangeABit) {
  expect_company_to_change_no_bit();
}

TEST_F(Batch, CompanyDoesNotChangeABitInEightBits) {
  for (const char* kind : {"smolvlm", "phi4mm", "gemma3"}) {
    SCOPED_TRACE(kind);
    model_ = load_tiny(kind, in_eight_bits());
    expect_company_to_change_no_bit();
  }
}

TEST_F(Batch, AnEncodedPromptGivesTheLogitsThatGenerationSees) {
  const Prompt prompt = ask({"Compare", picture(1), picture(2, {40, 80})});
  EXPECT_EQ(alone(model_.encode(prompt).segments), trace(model_, prompt, 1).logits[0]);
}

TEST_F(Batch, TruncationForgetsRowsWithoutATrace) {
  Sequence sequence = model_.new_sequence();
  Rows poison = model_.embed(some_tokens(300));
  std::ranges::fill(poison.values, NAN);
  model_.forward({{&sequence, {{some_tokens(243)}, {poison}}}});
  sequence.truncate(243);
  EXPECT_EQ(model_.forward({{&sequence, {{some_tokens(3, 3)}}}})[0].values,
            alone({{some_tokens(243)}, {some_tokens(3, 3)}}));
  EXPECT_EQ(sequence.length(), 246);
}

TEST_F(Batch, ALayoutDecidesWhatARowSees) {
  const std::vector<RowLayout> both_ways{{{0}, {0, 1}}, {{1}, {0, 1}}};
  EXPECT_EQ(alone({{Tokens{50, 60}}}, {0}), alone({{Tokens{50, 61}}}, {0}));
  EXPECT_NE(alone({{Tokens{50, 60}, both_ways}}, {0}), alone({{Tokens{50, 61}, both_ways}}, {0}));
  const std::vector<RowLayout> apart{{{0}, {0, 0}}, {{0}, {1, 1}}};
  EXPECT_EQ(alone({{Tokens{50, 60}, apart}}), alone({{Tokens{60}}}));

  Sequence sequence = model_.new_sequence();
  model_.forward({{&sequence, {{Tokens{50, 60}, both_ways}}}});
  EXPECT_THAT([&] { sequence.truncate(1); }, fails_with("inside the bidirectional span"));
}

TEST_F(Batch, BadInputIsRefusedAndChangesNothing) {
  Sequence good = model_.new_sequence();
  Sequence other = model_.new_sequence();
  Sequence foreign = load_tiny("docling").new_sequence();
  const std::vector<std::pair<BatchItem, std::string>> cases{
      {{&other, {{Tokens{-1}}}}, "outside the model's vocabulary"},
      {{&other, {{Tokens{1 << 20}}}}, "outside the model's vocabulary"},
      {{&other, {{Rows{3, {1, 2, 3}}}}}, "embeddings must be whole rows"},
      {{&other, {}, {}}, "has no rows"},
      {{&other, {{Tokens{50}}}, {1}}, "logits for row 1 of 1"},
      {{&other, {{Tokens{50, 51}, {RowLayout{}}}}}, "2 rows has a layout of 1"},
      {{&other, {{Tokens{50}, {{{0}, {0, 1}}}}}}, "cannot see rows 0 to 1"},
      {{&other, {{Tokens{50}, {{{NAN}, {0, 0}}}}}}, "not finite"},
      {{&other, {{some_tokens(701)}}}, "context of 700"},
      {{&good, {{Tokens{50}}}}, "in the batch twice"},
      {{&foreign, {{Tokens{50}}}}, "a sequence that this model made"},
      {{nullptr, {{Tokens{50}}}}, "a sequence that this model made"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { model_.forward({{&good, {{Tokens{45}}}}, bad.first}); }, fails_with(bad.second));
    EXPECT_EQ(good.length() + other.length(), 0);
  }
}

}  // namespace
}  // namespace fovea::test
