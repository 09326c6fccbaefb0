#include "fovea/documents/loop_guard.h"

#include <map>

#include "documents/answers.h"

namespace fovea::documents::markup_test {
namespace {

struct Caught {
  int after = 0;  ///< tokens
  std::string kept;
  std::string cycle;
};

/// In `answer`, ^ parts the tokens.
std::optional<Caught> watch(std::string_view answer, const LoopLimits& limits = {}) {
  LoopGuard guard(limits);
  std::map<std::string, TokenId> ids;
  Strings vocabulary;
  Strings tokens;
  std::istringstream stream{std::string(answer)};
  for (std::string token; std::getline(stream, token, '^');) {
    if (ids.emplace(token, static_cast<TokenId>(vocabulary.size())).second) vocabulary.push_back(token);
    tokens.push_back(token);
    const std::optional<Loop> loop = guard.add(ids[token], token);
    if (!loop) continue;
    Caught caught = {static_cast<int>(tokens.size())};
    for (std::size_t i = 0; i < loop->keep; ++i) caught.kept += tokens.at(i);
    for (const TokenId id : loop->cycle) caught.cycle += vocabulary.at(id);
    return caught;
  }
  return std::nullopt;
}

/// 300 blocks, with each one's number wherever `block` has a #.
std::string numbered_blocks(std::string_view block) {
  std::string answer;
  for (int i = 0; i < 300; ++i) {
    for (const char c : block) answer += c == '#' ? std::to_string(i) : std::string(1, c);
  }
  return answer;
}

TEST(LoopGuard, CatchesDotsWithinARow) {
  const Caught caught = watch("<otsl>^<fcel>^Intro^" + times(1000, " .^")).value();
  EXPECT_EQ(caught.after, 203);
  EXPECT_EQ(caught.kept, "<otsl><fcel>Intro .");
  EXPECT_EQ(caught.cycle, " .");
}

TEST(LoopGuard, CatchesALineUnderChangingBoxesHoweverTheyAreTokenised) {
  for (const std::string box :
       {"<^loc^_^#^><^loc^_^1#^>^(", "<rec_^#^>^<rec_^#^1^>(", "<loc_#><loc_#>^(", "<loc_#>("}) {
    const std::string answer =
        "<text>^Real^.^</text>^\n^" + numbered_blocks("<text>^" + box + "^a^)^.^</text>^\n^");
    const Caught caught = watch(answer, {.lines = 40}).value();
    EXPECT_THAT(texts_of(doctags(caught.kept)), ElementsAre("Real.", "(a)."));
    EXPECT_THAT(caught.kept, testing::EndsWith("</text>"));
    EXPECT_FALSE(watch(answer, {.lines = 300}));
  }
}

TEST(LoopGuard, CatchesBlocksInOnePlaceAtOnce) {
  EXPECT_EQ(watch(times(100, "<text>^" + kBox + "^a^</text>^")).value().after, 16);
}

TEST(LoopGuard, CountsALongParagraphAsSeveralLines) {
  std::string paragraph;
  for (int i = 100; i < 200; ++i) paragraph += " word" + std::to_string(i) + '^';
  EXPECT_LT(watch(times(100, paragraph + "\n\n^"), {.lines = 40}).value().after, 700);
  EXPECT_EQ(watch(times(100, paragraph)).value().after, 400);
}

TEST(LoopGuard, CatchesWhatPrintsNothing) {
  for (const char* token : {"<ecel>^", "\n^", "<nl>^", " ^", "<loc_1>^", "^"}) {
    EXPECT_LT(watch("a^\n^" + times(1000, token)).value().after, 250) << token;
  }
}

TEST(LoopGuard, LetsEqualRowsPassUpToThePagesLines) {
  const std::string words = times(30, "long ");
  for (const std::string& row :
       Strings{"<fcel>^" + words + "^<fcel>^0^<nl>^", "<ecel>^<ecel>^<ecel>^<nl>^",
               "<tr^><td^>" + words + "^</^td^></^tr^>\n^", "<tr>^\n<td>a</td>^\n<td>b</td>^\n</tr>\n^",
               "|^ " + words + "^|^ 0 |\n^"}) {
    EXPECT_FALSE(watch("Head^\n^" + times(70, row), {.lines = 70})) << row;
    EXPECT_TRUE(watch("Head^\n^" + times(71, row), {.lines = 70})) << row;
  }
}

TEST(LoopGuard, LetsTheEmptyRowsOfAFormPassOnAPageOfFewLines) {
  const std::string row = times(6, "<ecel>^") + "<nl>^";
  EXPECT_FALSE(watch(times(41, row), {.lines = 5}));
  EXPECT_TRUE(watch(times(61, row), {.lines = 5}));
  EXPECT_TRUE(watch(times(41, "a^b^c^d^e^f^\n^"), {.lines = 5}));
}

TEST(LoopGuard, LetsOrdinaryRepetitionPass) {
  EXPECT_FALSE(watch(times(20, "Name^:^ " + times(20, "____^") + "\n^"), {.lines = 20}));
  EXPECT_FALSE(watch("<tr>^" + times(30, "<^td^>^0^.^0^0^</^td^>^") + "</tr>"));
  EXPECT_FALSE(watch(numbered_blocks("Part #^" + times(70, " .^") + "\n^" + times(80, "-^") + "\n^")));
  EXPECT_TRUE(watch("<tr>^" + times(100, "<^td^>^0^.^0^0^</^td^>^")));
}

TEST(LoopGuard, CountsOnlyRepeatsWhenNothingElseIsAsked) {
  const LoopLimits limits = {.shortest_cycle = 2, .longest_cycle = 3, .repeats = 3, .tokens = 0, .lines = 0};
  EXPECT_EQ(watch("x^" + times(9, "a^\n^"), limits).value().after, 7);
  EXPECT_EQ(watch(times(9, "a^|^b^"), limits).value().after, 9);
  EXPECT_EQ(watch(times(9, "a^"), limits).value().after, 6);
  EXPECT_FALSE(watch(times(9, "a^b^c^d^"), limits));
}

}  // namespace
}  // namespace fovea::documents::markup_test
