#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <string>

#include "base/utf8.h"
#include "constraints/grammar/builder.h"
#include "constraints/grammar/matcher.h"
#include "grammar_support.h"

namespace fovea::grammar {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t kLongestText = 6;
using Language = std::set<std::string>;

Language product(const Language& heads, const Language& tails) {
  Language result;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) {
      if (head.size() + tail.size() <= kLongestText) result.insert(head + tail);
    }
  }
  return result;
}

/// A random expression over a and b, which can also list its short texts straight from the definitions.
struct Expression {
  enum Kind { literal, reference, sequence, choice, repeat };

  Expression(std::mt19937& random, int depth, int rules) {
    kind = static_cast<Kind>(depth == 0 ? random() % 3 / 2 : random() % 5);
    for (int i = kind == literal ? random() % 5 : 0; i > 0; i -= 2) text += "ab"[random() % 2];
    rule = random() % rules;
    least = random() % 3;
    if (random() % 3 > 0) most = least + random() % 3;
    const int count = kind == repeat ? 1 : kind >= sequence ? 2 + random() % 2 : 0;
    while (std::ssize(parts) < count) parts.emplace_back(random, depth - 1, rules);
  }

  Node build(GrammarBuilder& builder, const std::vector<Node>& rules) const {
    std::vector<Node> nodes;
    for (const Expression& part : parts) nodes.push_back(part.build(builder, rules));
    if (kind == literal) return builder.literal(text);
    if (kind == reference) return rules[rule];
    if (kind == repeat) return builder.repeat(nodes[0], least, most);
    return kind == sequence ? builder.sequence(nodes) : builder.choice(nodes);
  }

  Language texts(const std::vector<Language>& rules) const {
    if (kind == literal) return {text};
    if (kind == reference) return rules[rule];
    Language result;
    if (kind == sequence) result = {""};
    for (const Expression& part : parts) {
      Language theirs = part.texts(rules);
      if (kind == sequence) result = product(result, theirs);
      if (kind == choice) result.merge(theirs);
      Language power{""};
      for (int count = 0; kind == repeat && count <= most.value_or(kLongestText); ++count) {
        if (count >= least) result.insert(power.begin(), power.end());
        power = product(power, theirs);
      }
    }
    return result;
  }

  Kind kind;
  std::string text;
  int rule;
  int least;
  std::optional<int> most;
  std::vector<Expression> parts;
};

Language all_short_texts() {
  Language all{""};
  for (std::size_t i = 0; i < kLongestText; ++i) all = product(all, {"", "a", "b"});
  return all;
}

std::string times(std::string_view piece, int count) {
  std::string result;
  while (count-- > 0) result += piece;
  return result;
}

TEST(Grammar, RandomOnesAcceptWhatTheirDefinitionsList) {
  const Language all = all_short_texts();
  int compared = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    std::mt19937 random(seed);
    const int count = 1 + seed % 3;
    std::vector<Expression> definitions;
    GrammarBuilder builder;
    std::vector<Node> rules;
    for (int i = 0; i < count; ++i) rules.push_back(builder.declare());
    for (const Node rule : rules)
      builder.define(rule, definitions.emplace_back(random, 3, count).build(builder, rules));
    std::optional<Grammar> grammar;
    try {
      grammar = builder.finish(rules[0]);
    } catch (const LeftRecursion&) {
      continue;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), HasSubstr("matches no text"));
    }

    std::vector<Language> languages(count);
    for (std::vector<Language> before; before != languages;) {
      before = languages;
      for (int i = 0; i < count; ++i) languages[i] = definitions[i].texts(languages);
    }
    if (!grammar) {
      ASSERT_THAT(languages[0], testing::IsEmpty()) << "seed " << seed;
      continue;
    }
    GrammarBuilder outer;
    Matcher matcher(seed % 2 == 0 ? *grammar : outer.finish(outer.embed(*grammar)));
    const State start = matcher.state();
    for (const std::string& text : all) {
      const State state = matcher.after(start, text);
      const bool may_go_on = matcher.after(state, "a") != kDead || matcher.after(state, "b") != kDead;
      matcher.move_to(state);
      ASSERT_EQ(matcher.is_complete(), languages[0].contains(text)) << "seed " << seed << ": " << text;
      ASSERT_EQ(state != kDead, may_go_on || matcher.is_complete()) << "seed " << seed << ": " << text;
    }
    compared += languages[0].size() > 1;
  }
  EXPECT_GT(compared, 400);
}

TEST(Grammar, AClassTakesItsCharactersAndOnlyValidUtf8) {
  const std::vector<char32_t> edges{1, 0x7F, 0x7FF, 0x840, 0xFFF, 0xD7FF, 0xE000, 0xFFFF, 0x3FFFF, 0x10FFFD};
  std::mt19937 random(1);
  const auto near_an_edge = [&] { return edges[random() % edges.size()] + char32_t(random() % 4) - 1; };
  for (int round = 0; round < 100; ++round) {
    std::vector<CharRange> ranges{{'a', 'a'}};
    for (int i = 0; i < 3; ++i) ranges.push_back({near_an_edge(), near_an_edge()});
    GrammarBuilder builder;
    const Grammar grammar = builder.finish(builder.one_of(ranges));
    for (int i = 0; i < 50; ++i) {
      const char32_t code = near_an_edge();
      const bool is_in = std::ranges::any_of(
          ranges, [&](CharRange range) { return range.first <= code && code <= range.last; });
      ASSERT_EQ(accepts(grammar, to_utf8(code)), is_in && (code < 0xD800 || code > 0xDFFF)) << int(code);
    }
  }
  GrammarBuilder builder;
  const Grammar any = builder.finish(builder.one_of({{0, 0xFFFFFFFF}}));
  for (const char* start :
       {"\x80", "\xC1", "\xE0\x9F", "\xED\xA0", "\xF0\x8F", "\xF4\x90", "\xF5", "\xC3\xC3"})
    EXPECT_FALSE(Matcher(any).read(start));
  EXPECT_TRUE(Matcher(any).read("\xF4\x8F"));
  EXPECT_FALSE(accepts(any, "\xF4\x8F"));
}

TEST(Grammar, TextWithoutAMarkerIsAllThatFindWouldMiss) {
  for (const char* marker : {"a", "aa", "aab", "abab", "abaab"}) {
    GrammarBuilder builder;
    const Grammar grammar = builder.finish(builder.text_without(marker));
    for (const std::string& text : all_short_texts())
      ASSERT_EQ(accepts(grammar, text), text.find(marker) == std::string::npos) << marker << " in " << text;
  }
  GrammarBuilder builder;
  EXPECT_TRUE(accepts(builder.finish(builder.text_without("")), std::string("\xFF\0a", 3)));
}

TEST(Grammar, ALongEnumTakesExactlyItsWords) {
  GrammarBuilder builder;
  std::vector<Node> words;
  for (int i = 0; i < 6000; i += 3) words.push_back(builder.literal("item" + std::to_string(i)));
  Matcher matcher(builder.finish(builder.choice(words)));
  const State start = matcher.state();
  for (int i = 0; i < 6100; ++i) {
    matcher.move_to(matcher.after(start, "item" + std::to_string(i)));
    ASSERT_EQ(matcher.is_complete(), i % 3 == 0 && i < 6000) << i;
  }
}

TEST(Grammar, LargeCountsAreExactInBoundedMemory) {
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= ("<" [^<>]{2,30000} ">"){2,2000000000})");
  Matcher matcher(grammar);
  ASSERT_TRUE(matcher.read("<ab><" + times("é", 30000)));
  EXPECT_LT(matcher.bytes(), 5 << 20);
  EXPECT_EQ(matcher.after(matcher.state(), "a"), kDead);
  EXPECT_TRUE(matcher.read(">") && matcher.is_complete());
}

TEST(Grammar, CountsWithAGapBetweenThemStayApart) {
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= ("a" | "aaa"){5})");
  for (int size = 0; size < 18; ++size)
    EXPECT_EQ(accepts(grammar, times("a", size)), size >= 5 && size <= 15 && size % 2 == 1) << size;
}

TEST(Grammar, AmbiguityDoesNotPileUp) {
  // Each would need a stack for every reading, and so for every byte, if stacks were not joined.
  for (const char* rules : {"root ::= (\"a\"{0,1000}){0,1000}", "root ::= ([a-z]+ \"x\"? \" \"?){2000}",
                            "root ::= ((\"a\"*)* \"a\"?)*", "root ::= (\"a\"?){100000}",
                            "root ::= \"a\" root | \"aa\" root | \"\""}) {
    Matcher matcher(Grammar::from_gbnf(rules));
    ASSERT_TRUE(matcher.read(times("a", 2000))) << rules;
    EXPECT_TRUE(matcher.is_complete()) << rules;
    const std::size_t before = matcher.bytes();
    EXPECT_NE(matcher.after(matcher.state(), "a"), kDead) << rules;
    EXPECT_LT(matcher.bytes() - before, 2000) << rules;
  }
}

TEST(Grammar, DeepNestingWithExponentiallyManyReadingsIsFollowed) {
  const Grammar grammar = Grammar::from_gbnf(R"(root ::= "[" root "]" | "[" root "}" | "[" root "]!" | "0")");
  const std::string text = times("[", 30000) + "0" + times("]}]!", 10000);
  EXPECT_TRUE(accepts(grammar, text));
  EXPECT_FALSE(accepts(grammar, text + "]"));
}

TEST(Grammar, ALongChainOfRulesNeedsNoStack) {
  GrammarBuilder builder;
  Node node = builder.literal("a");
  for (int i = 0; i < 100000; ++i) node = builder.optional(node);
  const Grammar grammar = builder.finish(node);
  EXPECT_TRUE(accepts(grammar, "a"));
  EXPECT_FALSE(accepts(grammar, "aa"));
}

TEST(Grammar, WhatCannotBeCompletedIsNeverBegun) {
  EXPECT_FALSE(
      Matcher(Grammar::from_gbnf(R"(root ::= "a" | "b" endless  endless ::= "c" endless)")).read("b"));
}

TEST(Grammar, RefusesWhatIsWrongOrTooMuch) {
  GrammarBuilder builder;
  EXPECT_THAT([&] { builder.finish(builder.choice({})); },
              ThrowsMessage<Error>(HasSubstr("matches no text")));
  EXPECT_THAT([&] { builder.finish(builder.optional(builder.declare())); },
              ThrowsMessage<Error>(HasSubstr("never defined")));
  EXPECT_THAT([&] { builder.text_without(times("a", 1025)); }, ThrowsMessage<Error>(HasSubstr("marker")));
  EXPECT_THAT([&] { builder.literal(std::string(3 << 20, 'a')); },
              ThrowsMessage<Error>(HasSubstr("too large")));

  Matcher matcher(Grammar::from_gbnf(R"(root ::= "a" root root | "")"));
  EXPECT_THAT([&] { matcher.after(matcher.state(), times("a", 1 << 20)); },
              ThrowsMessage<Error>(HasSubstr("too ambiguous")));
}

}  // namespace
}  // namespace fovea::grammar
