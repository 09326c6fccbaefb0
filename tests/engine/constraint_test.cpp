#include "engine/sampling/constraint.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <string>

#include "constraints/grammar/builder.h"
#include "constraints/grammar/token_trie.h"
#include "fovea/types/error.h"

namespace fovea {
namespace {

using grammar::TokenTrie;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr TokenId kStop = 0;

/// The stop token, and then `spellings`, of which those that start with <| are control tokens.
TokenTrie trie_of(const std::vector<std::string>& spellings) {
  std::vector<TokenTrie::Spelling> all{{"</s>"}};
  for (const std::string& bytes : spellings) all.push_back({bytes, bytes.starts_with("<|")});
  return TokenTrie(all);
}

std::vector<float> random_logits(std::mt19937& random, std::size_t count) {
  std::vector<float> logits(count);
  // Steps of an eighth make ties.
  for (float& logit : logits) logit = std::round(std::normal_distribution<float>(0, 16)(random)) / 8;
  return logits;
}

/// The same rules, by way of a sort of the whole vocabulary.
Sampling by_sorting(Sampling settings) {
  if (settings.top_k == 0) settings.top_k = 1 << 20;
  return settings;
}

/// Up to 8 tokens from a greedy model whose logits never change.
std::vector<TokenId> greedy_answer(Constraint constraint, const std::vector<float>& logits,
                                   const Sampling& settings = {}) {
  std::vector<TokenId> answer;
  while (answer.size() < 8 && (answer.empty() || answer.back() != kStop))
    answer.push_back(constraint.choose(Sampler(settings), logits, answer));
  return answer;
}

TEST(SamplerWithoutTopK, DrawsWhatASortWould) {
  std::mt19937 random(1);
  for (std::uint64_t seed = 0; seed < 1512; ++seed) {
    const Sampling settings{.temperature = std::array{0.01F, 0.8F, 50.0F}[seed % 3],
                            .top_k = 0,
                            .top_p = std::array{0.0F, 0.9F, 1.0F}[seed / 3 % 3],
                            .min_p = std::array{0.0F, 0.05F, 1.0F}[seed / 9 % 3],
                            .seed = seed};
    std::vector<float> logits = random_logits(random, 250 + seed % 7 * 60);
    for (float& logit : logits) logit *= std::array{0.03F, 1.0F, 2.0F, 20.0F}[seed % 4];
    ASSERT_EQ(Sampler(settings).choose(logits, {}), Sampler(by_sorting(settings)).choose(logits, {})) << seed;
  }
}

TEST(Constraint, ChoosesAsIfRefusedTokensHadNoChance) {
  std::mt19937 random(2);
  // Enough of them that inside the quotes they are tried lazily, and elsewhere listed.
  std::vector<std::string> spellings{"", "<|pad|>", "\"", ",", "1", "1", "a", "\xC3", "\xA9"};
  while (spellings.size() < 5000) {
    std::string& bytes = spellings.emplace_back();
    for (int i = random() % 7; i >= 0; --i)
      bytes += std::array{"a", "b", "c", "d", "e", "é", " ", ",", "1", "\"", "\xC3"}[random() % 11];
  }
  const TokenTrie trie = trie_of(spellings);
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= item ("," item)*
                                                item ::= "1"{1,3} | "\"" [^"]{2,40} "\"")");
  const std::vector<Sampling> kinds{{},
                                    {.temperature = 1},
                                    {.temperature = 2, .top_k = 0},
                                    {.temperature = 1, .top_k = 0, .top_p = 1, .min_p = 0},
                                    {.temperature = 1, .top_k = 5, .repeat_penalty = 1.5F},
                                    {.temperature = 1, .logit_bias = {{1, 100}, {2, 100}, {3, 3}}}};
  for (int round = 0; round < 18; ++round) {
    Sampling settings = kinds[round % kinds.size()];
    settings.seed = round;
    Constraint constraint(grammar, trie, {{kStop}});
    grammar::Matcher naive(grammar);
    std::vector<TokenId> history;
    while (history.size() < 12) {
      const std::vector<float> logits = random_logits(random, spellings.size() + 1);
      std::vector<float> masked = logits;
      if (!naive.is_complete()) masked[kStop] = -INFINITY;
      for (std::size_t i = 0; i < spellings.size(); ++i) {
        if (i < 2 || naive.after(naive.state(), spellings[i]) == grammar::kDead) masked[i + 1] = -INFINITY;
      }
      const TokenId token = constraint.choose(Sampler(settings), logits, history, 3);
      ASSERT_EQ(token, Sampler(by_sorting(settings)).choose(masked, history, 3)) << round;
      if (token == kStop) break;
      naive.read(spellings[token - 1]);
      history.push_back(token);
    }
  }
}

TEST(TokenTrie, ListsTheSameTokensByWalkAndBySweep) {
  const TokenTrie trie = trie_of({" a", "a", "a", " ", "  a", "a ", "ab", "b", "a<", "<|c|>", "<|d|>", ""});
  grammar::Matcher matcher(Grammar::from_gbnf(R"(root ::= "a" "b"? | "<|c|>")"));
  for (const bool drops_space : {false, true}) {
    const auto expected = testing::UnorderedElementsAreArray(drops_space ? std::vector{1, 2, 3, 4, 7, 10}
                                                                         : std::vector{2, 3, 7, 10});
    EXPECT_THAT(trie.few_fitting(matcher, drops_space, 100), testing::Optional(expected));
    EXPECT_THAT(trie.all_fitting(matcher, drops_space), expected);
  }
  EXPECT_FALSE(trie.few_fitting(matcher, false, 2));
}

TEST(Constraint, StopsOnlyWhereTheTextIsComplete) {
  const TokenTrie trie = trie_of({"a", "b"});
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= "</s>"? "a"{2,3})");
  EXPECT_THAT(greedy_answer({grammar, trie, {{kStop}}}, {9, 1, 5}), ElementsAre(1, 1, kStop));
  EXPECT_THAT(greedy_answer({grammar, trie, {{kStop}}}, {0, 1, 5}), ElementsAre(1, 1, 1, kStop));
  EXPECT_THAT(greedy_answer({grammar, trie, {.stop_tokens = {kStop}, .avoids_stopping = true}}, {9, 1, 5}),
              ElementsAre(1, 1, 1, kStop));
}

TEST(Constraint, NoBiasLetsARefusedTokenWin) {
  const TokenTrie trie = trie_of({"a", "b"});
  const Sampling settings{.temperature = 1,
                          .logit_bias = {{kStop, -INFINITY}, {1, -INFINITY}, {2, INFINITY}}};
  EXPECT_THAT(greedy_answer({Grammar::from_gbnf(R"(root ::= "a")"), trie, {{kStop}}}, {0, 0, 0}, settings),
              ElementsAre(1, kStop));
}

TEST(Constraint, AControlTokenFitsOnlyLiteralsAndFreeText) {
  const TokenTrie trie = trie_of({"<|call|>", "a"});
  const auto answer = [&](const Grammar& grammar) {
    return greedy_answer({grammar, trie, {{kStop}}}, {5, 9, 1});
  };
  EXPECT_THAT(answer(Grammar::from_gbnf("root ::= .+")), ElementsAre(2, kStop));
  EXPECT_THAT(answer(Grammar::from_gbnf(R"(root ::= "<" .+ | "a")")), ElementsAre(2, kStop));
  EXPECT_THAT(answer(Grammar::from_gbnf(R"(root ::= "<|call|>" .+)")), ElementsAre(1, 2, kStop));
  grammar::GrammarBuilder builder;
  EXPECT_THAT(answer(builder.finish(builder.text_without("><"))), ElementsAre(1, kStop));
}

TEST(Constraint, DoesNotSeeTheSpaceThatDecodingDrops) {
  const TokenTrie trie = trie_of({" a", "a", " "});
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= "aa")");
  const ConstraintOptions dropping{.stop_tokens = {kStop}, .drops_leading_space = true};
  EXPECT_THAT(greedy_answer({grammar, trie, {{kStop}}}, {0, 9, 1, 5}), ElementsAre(2, 2, kStop));
  EXPECT_THAT(greedy_answer({grammar, trie, dropping}, {0, 9, 1, 5}), ElementsAre(1, 2, kStop));
  EXPECT_THAT(greedy_answer({grammar, trie, dropping}, {0, 5, 1, 9}), ElementsAre(3, 2, 2, kStop));
}

TEST(Constraint, GoesOnFromTextThatItWasFed) {
  const TokenTrie trie = trie_of({"a", "b"});
  Constraint constraint(Grammar::from_gbnf(R"(root ::= "aab")"), trie, {{kStop}});
  EXPECT_FALSE(constraint.feed("ab"));
  EXPECT_TRUE(constraint.feed("aa"));
  EXPECT_FALSE(constraint.is_complete());
  EXPECT_THAT(greedy_answer(std::move(constraint), {0, 9, 1}), ElementsAre(2, kStop));
}

TEST(Constraint, FailsWhereTheModelCannotGoOn) {
  const TokenTrie trie = trie_of({"a", "b"});
  const auto answer = [&](const char* rules, const ConstraintOptions& options) {
    // With two logits, "b" is never drawn.
    return [=, &trie] { greedy_answer({Grammar::from_gbnf(rules), trie, options}, {0, 0}); };
  };
  EXPECT_THAT(answer(R"(root ::= "ab")", {{kStop}}), ThrowsMessage<Error>(HasSubstr("no token for")));
  EXPECT_THAT(answer(R"(root ::= "a")", {}), ThrowsMessage<Error>(HasSubstr("no stop token")));
}

}  // namespace
}  // namespace fovea
