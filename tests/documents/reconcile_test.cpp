#include "documents/reconcile/reconcile.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "base/strings.h"
#include "base/utf8.h"
#include "documents/reconcile/watch.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile::reconcile_test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr float kLetter = 0.01F, kLine = 0.02F;

/// What Tesseract saw of a page in a fixed pitch. An empty line ends a paragraph, "?" before a word makes it
/// unsure, and "#" makes it ink that was not read.
Evidence seen(std::string_view page) {
  std::vector<SeenWord> words;
  Ink ink{.letter_height = kLine / 2};
  for (int line = 0, paragraph = 0; const std::string_view text : split_at(page, "\n")) {
    paragraph += text.empty() ? 1 : 0;
    for (float x = 0; std::string_view word : split_at(text, " ")) {
      const char mark = word.find_first_of("?#") == 0 ? word.front() : ' ';
      word.remove_prefix(mark == ' ' ? 0 : 1);
      const float y = kLine * static_cast<float>(line),
                  width = kLetter * static_cast<float>(count_characters(word));
      const Box box{{x, y}, {x + width, y + 0.7F * kLine}};
      x += width + kLetter;
      if (!word.empty()) ink.marks.push_back(box);
      if (!word.empty() && mark != '#')
        words.push_back({std::string(word), box, mark == '?' ? 0.55F : 0.96F, true, line, paragraph});
    }
    ++line;
  }
  const std::set<std::string> known = {"ignorant", "one", "half", "residue", "of", "the"};
  return {words, ink, [known](const std::string& word) { return known.contains(word); }};
}

Block block_on(int first_line, int lines, std::string text) {
  return {.text = {{std::move(text)}},
          .box = Box{{0, kLine * static_cast<float>(first_line)},
                     {0.6F, kLine * (static_cast<float>(first_line + lines) - 0.3F)}}};
}

struct Reconciled {
  std::vector<Block> blocks;
  std::vector<std::string> texts;
  std::vector<Concern> concerns;
};

/// The model hesitated at the words of `unsure`.
Reconciled joined(std::vector<Block> blocks, std::string_view page, const std::string& unsure = "") {
  WordOdds odds;
  odds.add(std::vector<AnswerToken>{{unsure, std::log(0.5F)}});
  Evidence evidence = seen(page);
  leave_out_unknown_script(evidence, blocks);
  Reconciled result{.concerns = reconcile(blocks, odds, evidence)};
  for (const Block& block : blocks) result.texts.push_back(plain_text(block));
  result.blocks = std::move(blocks);
  return result;
}

TEST(Reconciling, LeavesAgreeingTextAsTheModelWroteIt) {
  const std::vector<Block> blocks = {block_on(0, 2, "Date: 07/05, \"paid\" in <full>")};
  const Reconciled result = joined(blocks, "Date : 07/05, “paid”\nin <full>");
  EXPECT_EQ(result.blocks, blocks);
  EXPECT_THAT(result.concerns, IsEmpty());
}

TEST(Reconciling, TakesTheSurerReadersWord) {
  const Reconciled result = joined({block_on(0, 1, "Docket FAA-2020686 has been a residuc here")},
                                   "Docket FAA-2020-0686 has heen a residue ?hete", "FAA-2020686 residuc");
  EXPECT_THAT(result.texts, ElementsAre("Docket FAA-2020-0686 has been a residue here"));
  EXPECT_EQ(result.blocks[0].source, TextSource::both);
}

TEST(Reconciling, PutsSkippedWordsBackInPlace) {
  EXPECT_THAT(joined({block_on(0, 2, "You must sign this form before")},
                     "You must not sign this\nform before next Monday.")
                  .texts,
              ElementsAre("You must not sign this form before next Monday."));
}

TEST(Reconciling, AFewConfidentWordsDoNotStandInForManyPrintedOnes) {
  EXPECT_THAT(
      joined({block_on(0, 3, "Choose an open spot by wet days and fix it firmly")},
             "Choose an open spot\naway from walls, fences or other obstacles\nand fix it firmly")
          .texts,
      ElementsAre("Choose an open spot away from walls, fences or other obstacles and fix it firmly"));
}

TEST(Reconciling, FlagsAParagraphThatJumpsUpThePage) {
  const std::string first = "Choose an open spot away from walls.",
                    last = "Add up the readings in each month.";
  const std::string page = first + "\n\n\n" + last;
  EXPECT_THAT(joined({block_on(0, 4, first + ' ' + last)}, page).concerns, IsEmpty());
  for (const std::string& misplaced : {first, std::string("from walls.")}) {
    EXPECT_THAT(joined({block_on(0, 4, (last + ' ') += misplaced)}, page).concerns,
                ElementsAre(Field(&Concern::message, HasSubstr("out of order"))));
  }
}

TEST(Reconciling, RestoresAMissedParagraphInOrderAndMarksIt) {
  const Reconciled result = joined({block_on(0, 1, "First comes this"), block_on(5, 1, "Last comes that")},
                                   "First comes this\n\nA lost paragraph of\ntwo lines\n\nLast comes that");
  ASSERT_THAT(result.texts,
              ElementsAre("First comes this", "A lost paragraph of two lines", "Last comes that"));
  EXPECT_EQ(result.blocks[1].source, TextSource::tesseract);
  EXPECT_THAT(result.concerns, IsEmpty());
}

TEST(Reconciling, DropsRepeatedAndInventedText) {
  const Block real = block_on(0, 1, "Only this line is printed");
  EXPECT_THAT(joined({real, real}, "Only this line is printed").texts,
              ElementsAre("Only this line is printed"));
  EXPECT_THAT(
      joined({block_on(0, 1, "Only this line is printed and more besides")}, "Only this line is printed")
          .texts,
      ElementsAre("Only this line is printed"));
  EXPECT_THAT(joined({block_on(0, 1, "Programming has many uses")}, "Only this line is printed").texts,
              ElementsAre("Only this line is printed"));
}

TEST(Reconciling, KeepsAndFlagsWhatOnlyTheModelCouldRead) {
  const Reconciled result =
      joined({block_on(0, 1, "Signed by Ada Lovelace")}, "Signed by #Ada #Lovelace", "Ada Lovelace");
  EXPECT_THAT(result.texts, ElementsAre("Signed by Ada Lovelace"));
  EXPECT_THAT(result.concerns, ElementsAre(Field(&Concern::message, HasSubstr("\"Ada Lovelace\""))));
}

TEST(Reconciling, KeepsLettersThatTesseractsLanguageLacks) {
  EXPECT_THAT(joined({block_on(0, 1, "Er springt über den Hund")}, "Er springt uber den Hund", "über").texts,
              ElementsAre("Er springt über den Hund"));
  EXPECT_THAT(joined({block_on(0, 1, "Москва река течёт")}, "MockBa peka TeyeT").texts,
              ElementsAre("Москва река течёт"));
}

TEST(Reconciling, JoinsOnlyTheHyphensThatALinesEndMade) {
  EXPECT_THAT(joined({block_on(0, 3, "They stay igno-rant of one- half of it")},
                     "They stay igno-\nrant of one-\nhalf of it")
                  .texts,
              ElementsAre("They stay ignorant of one-half of it"));
}

TEST(Reconciling, ComparesChineseByCharacter) {
  EXPECT_THAT(joined({block_on(0, 1, "诗人面对永曲，看着这些")}, "诗人面对乐曲，看着这些", "永").texts,
              ElementsAre("诗人面对乐曲，看着这些"));
}

TEST(Reconciling, LeavesAFormulaAlone) {
  Block formula = block_on(0, 1, "");
  formula.kind = BlockKind::formula;
  formula.text = {{"\\sum_i \\alpha_i", Span::Style::maths}};
  EXPECT_THAT(joined({formula}, "Yai Qix").blocks, ElementsAre(formula));
}

TEST(Reconciling, ATableThatLostAColumnIsDisputedAndFlagged) {
  Block table = block_on(0, 3, "");
  table.kind = BlockKind::table;
  table.text = {};
  for (int i = 0; const char* text : {"Model", "Dev", "Small", "66.9", "Large", "71.2"}) {
    table.cells.push_back({{{text}}, i / 2, i % 2});
    ++i;
  }
  constexpr std::string_view kPage = "Model Dev Test\nSmall 66.9 55.0\nLarge 71.2 58.4";
  EXPECT_THAT(disputes_of({table}, seen(kPage)), ElementsAre(Field(&Dispute::is_table, true)));
  const Reconciled result = joined({table}, kPage);
  EXPECT_EQ(result.blocks[0], table);
  EXPECT_THAT(result.texts, testing::Contains(HasSubstr("55.0")));
  EXPECT_THAT(result.concerns, ElementsAre(Field(&Concern::kind, Concern::Kind::disagreement)));
}

TEST(Reconciling, NeighbouringLinesOfUnreadInkAreOneConcern) {
  const Reconciled result =
      joined({block_on(0, 1, "A heading")},
             "A heading\n\n#nobody #could #read\n#these #three #lines\n#of #faded #pencil");
  ASSERT_THAT(result.concerns, ElementsAre(Field(&Concern::kind, Concern::Kind::uncovered_ink)));
  EXPECT_NEAR(result.concerns[0].box->top_left.y, 2 * kLine, 0.002);
  EXPECT_NEAR(result.concerns[0].box->bottom_right.y, 4.7 * kLine, 0.002);
}

TEST(Reconciling, MovesABoxThatDriftedOffItsWords) {
  const Reconciled result = joined({block_on(0, 1, "Total 14.10 paid")}, "\n\n\n\nTotal 14.10 paid");
  ASSERT_THAT(result.texts, ElementsAre("Total 14.10 paid"));
  EXPECT_NEAR(result.blocks[0].box->top_left.y, 4 * kLine, 0.002);
}

TEST(Reconciling, TakesAnyTwoReadings) {
  const std::vector<std::string> words = {"a",    "the", "igno-", "rant", "?4.99", "#ink",
                                          "诗人", "-",   "\n",    "\n\n", "é"};
  std::minstd_rand random(1);
  const auto text = [&] {
    std::string made;
    for (std::size_t count = random() % 14; count > 0; --count) made += words[random() % words.size()] + ' ';
    return made;
  };
  for (int round = 0; round < 2000; ++round) {
    std::vector<Block> blocks = {block_on(0, 2, text()), block_on(1, 4, text()), {.text = {{text()}}}};
    blocks[1].cells = {{{{text()}}}, {{{text(), Span::Style::maths}}, 0, 1}};
    const std::string page = text() + text();
    const Reconciled result = joined(blocks, page, text());
    for (const std::string& mended : result.texts) require_utf8(mended, "the text");
    for (const PlacedWord& word : placed_words(result.blocks, seen(page)))
      ASSERT_TRUE(!word.text.empty() && holds(kWholePage, word.corners[0])) << page;
  }
}

TEST(PlacedWords, LieWhereTesseractSawThemOrOnTheInkBetween) {
  const std::vector<PlacedWord> words =
      placed_words({block_on(0, 2, "Signed by Ada, today")}, seen("Signed #by Ada\n#today"));
  ASSERT_EQ(words.size(), 4U);
  EXPECT_EQ(words[2].text, "Ada,");
  const Point middles[] = {{0.03F, 0.007F}, {0.08F, 0.007F}, {0.115F, 0.007F}, {0.025F, 0.027F}};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Point middle = middle_of({words[i].corners[3], words[i].corners[1]});
    EXPECT_NEAR(middle.x, middles[i].x, 0.002) << i;
    EXPECT_NEAR(middle.y, middles[i].y, 0.002) << i;
  }
}

TEST(AnswerWatch, StopsAModelThatCountsButNotOneThatReads) {
  std::string page;
  for (int line = 0; line < 45; ++line) page += "line" + std::to_string(line) + " of many words\n";
  const Evidence evidence = seen(page);
  AnswerWatch watch(evidence, kWholePage);
  for (const std::string_view line : split_at(page, "\n"))
    ASSERT_FALSE(watch.has_strayed("<text><loc_1><loc_2><loc_3><loc_4>" + std::string(line) + "</text>\n"));
  int count = 0;
  while (count < 100 &&
         !watch.has_strayed("<text><loc_1><loc_2><loc_3><loc_4>" + std::to_string(count) + "</text>\n"))
    ++count;
  EXPECT_LT(count, 40);
}

}  // namespace
}  // namespace fovea::documents::reconcile::reconcile_test
