// The answers here follow the forms that the models' makers document. No real model wrote them.

#include <cmath>

#include "documents/answers.h"

namespace fovea::documents::markup_test::ocr_answers {
namespace {

using enum BlockKind;

std::vector<Block> grounded(std::string_view answer) {
  return parse_grounded(pieces_of(answer));
}

TEST(Grounding, LabelsGiveKindsAndBoxes) {
  const std::vector<Block> blocks = grounded(
      "![header](100,10,900,30) A journal\n"
      "![image](300,90,700,500) A diagram of a pump\n"
      "![caption](400,555,591,566) Figure 1: The pump.\n"
      "![title](113,608,263,623) ## 2.2 Valves\n"
      "![section](113,624,263,630) Seals\n"
      "![text](112,640,882,698) They *leak* [13].\n"
      "![formula](300,700,600,720)\nx^2 = y\n"
      "![code](100,730,600,760)\nif a:\n  *b* = 1\n"
      "![footnote](100,900,600,910) A note.\n"
      "![new_label](1,2,3,4) Aside\n"
      "![page_number](491,935,505,950) 3");
  EXPECT_THAT(each(blocks, &Block::kind), ElementsAre(page_header, picture, caption, heading, heading, text,
                                                      formula, code, footnote, text, page_footer));
  EXPECT_THAT(texts_of(blocks),
              ElementsAre("A journal", "", "Figure 1: The pump.", "2.2 Valves", "Seals", "They leak [13].",
                          "x^2 = y", "if a:\n  *b* = 1", "A note.", "Aside", "3"));
  EXPECT_EQ(blocks[1].box, (Box{{0.3F, 0.09F}, {0.7F, 0.5F}}));
}

TEST(Grounding, TheItemsOfAListShareItsBoxAndAChartKeepsItsValues) {
  const std::vector<Block> blocks = grounded(
      "![list](0,200,500,400)\n- Yes\n- Yes\n"
      "![chart](0,500,500,900) <table><tr><td>May</td><td>55</td></tr></table>");
  ASSERT_THAT(each(blocks, &Block::kind), ElementsAre(list_item, list_item, picture, table));
  EXPECT_FLOAT_EQ(blocks[0].box->bottom_right.y, 0.3F);
  EXPECT_FLOAT_EQ(blocks[1].box->top_left.y, 0.3F);
  EXPECT_THAT(cells_of(blocks[3]), ElementsAre("0,0 1x1 May", "0,1 1x1 55"));
}

TEST(Grounding, APlusContinuesTheParagraph) {
  const std::vector<Block> blocks = grounded(
      "![text](0,800,400,900) It ends.\n![footnote](0,950,400,990) A note\n![text+](500,0,900,100) And goes "
      "on.");
  ASSERT_THAT(texts_of(blocks), ElementsAre("It ends. And goes on.", "A note"));
  EXPECT_THAT(blocks[0].more_boxes, ElementsAre(Box{{0.5F, 0}, {0.9F, 0.1F}}));
  EXPECT_THAT(texts_of(grounded("![text+](1,1,2,2) From the page before")),
              ElementsAre("From the page before"));
}

TEST(Grounding, WhatIsNoMarkerStaysText) {
  EXPECT_THAT(texts_of(grounded("First ![a](b.png) ![c](1,2,3) ![text](9000,4,1,2) last ![text](1,2")),
              ElementsAre("First ![a](b.png) ![c](1,2,3)", "last ![text](1,2"));
  EXPECT_EQ(grounded("![text](9000,400,100,200) a")[0].box, (Box{{0.1F, 0.2F}, {1, 0.4F}}));
}

TEST(Grounding, EscapedDelimitersAreMendedAndPricesAreNot) {
  EXPECT_THAT(grounded(R"(![text](1,1,2,2) \$x\$ and \$\alpha_{1}\$ cost \$5 or \$6)")[0].text,
              ElementsAre(Span{"x", Style::maths}, Span{" and "}, Span{R"(\alpha_{1})", Style::maths},
                          Span{" cost $5 or $6"}));
}

TEST(Grounding, AMarkersTokensDoNotCountInConfidence) {
  const std::vector<AnswerToken> answer = {{"![text](1,1,", -9}, {"2,2)", -9}, {" word", -1}};
  EXPECT_FLOAT_EQ(parse_grounded(answer)[0].confidence, std::exp(-1.0F));
}

TEST(BareOtsl, HasSpansAndMathsInTextAndInMarkdown) {
  const std::string answer =
      "Before\n\n<fcel>a | b<lcel><fcel>\\(x^2\\)<nl>\n<ucel><xcel><ecel><nl><fcel>*c*<fcel>1<fcel>2<nl>\n\n"
      "<fcel>d<fcel>cut off\n\nAfter <fcel> alone";
  for (const auto parse : {parse_plain, parse_markdown}) {
    const std::vector<Block> blocks = parse(pieces_of(answer));
    ASSERT_THAT(each(blocks, &Block::kind), ElementsAre(text, table, table, text));
    EXPECT_THAT(cells_of(blocks[1]), ElementsAre("0,0 2x2 a | b", "0,2 1x1 x^2", "1,2 1x1 ", "2,0 1x1 *c*",
                                                 "2,1 1x1 1", "2,2 1x1 2"));
    EXPECT_EQ(blocks[1].cells[1].text[0].style, Style::maths);
    EXPECT_THAT(cells_of(blocks[2]), ElementsAre("0,0 1x1 d", "0,1 1x1 cut off"));
    EXPECT_EQ(plain_text(blocks[3]), "After <fcel> alone");
  }
}

TEST(PictureTags, GiveABoxOnlyIfTheyHaveOne) {
  const std::vector<Block> blocks = parse_markdown(
      pieces_of("<img src=\"images/bbox_100_200_500_750.jpg\" />\n\n<img src=\"images/bbox_1.jpg\" />"));
  ASSERT_THAT(each(blocks, &Block::kind), ElementsAre(picture, text));
  EXPECT_EQ(blocks[0].box, (Box{{0.1F, 0.2F}, {0.5F, 0.75F}}));
}

TEST(AFormulasCrop, MayHaveDelimitersOrNone) {
  for (const char* answer : {"a_1 * b_2", "$$\na_1 * b_2\n$$", "\\[a_1 * b_2\\]\n"}) {
    const std::vector<Block> blocks = parse_formula(pieces_of(answer));
    ASSERT_THAT(each(blocks, &Block::kind), ElementsAre(formula)) << answer;
    EXPECT_THAT(blocks[0].text, ElementsAre(Span{"a_1 * b_2", Style::maths}));
  }
  EXPECT_THAT(texts_of(parse_formula(pieces_of("$$a+b$$\n$$c+d$$ (2)"))), ElementsAre("a+b", "c+d", "(2)"));
  EXPECT_THAT(parse_formula(pieces_of(" \n")), IsEmpty());
}

}  // namespace
}  // namespace fovea::documents::markup_test::ocr_answers
