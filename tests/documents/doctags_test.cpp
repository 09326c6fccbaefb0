#include <cmath>

#include "documents/answers.h"

namespace fovea::documents::markup_test {
namespace {

using enum BlockKind;

TEST(DocTags, GiveBlocksInOrderWithEitherVocabulary) {
  for (const HasToken& vocabulary : {HasToken(granite_has), HasToken(smol_has)}) {
    const auto blocks = doctags(
        "<doctag><page_header>@7</page_header>\n<title>@A</title>\n<section_header_level_2>@B"
        "</section_header_level_2>\n<text>@C</text>\n<formula>@x ^ { 2 }</formula>\n<code>@<_C++_>D</code>\n"
        "<footnote>@E</footnote>\n<page_footer>@F</page_footer>\n</doctag>",
        vocabulary);
    EXPECT_THAT(texts_of(blocks), ElementsAre("7", "A", "B", "C", "x ^ { 2 }", "D", "E", "F"));
    ASSERT_THAT(each(blocks, &Block::kind),
                ElementsAre(page_header, title, heading, text, formula, code, footnote, page_footer));
    EXPECT_THAT(each(blocks, &Block::box), testing::Each(Box{{0.1F, 0.2F}, {0.5F, 1}}));
    EXPECT_EQ(blocks[2].level, 2);
    EXPECT_EQ(blocks[5].label, "C++");
  }
}

TEST(DocTags, ATagInSeveralTokensIsTextIfItHasATokenOfItsOwn) {
  const std::vector<AnswerToken> pieces = {{"<text>"}, {"a "}, {"<"}, {"ot"}, {"sl>"}, {" b"}, {"</text>"}};
  EXPECT_THAT(texts_of(parse_doctags(pieces, granite_has)), ElementsAre("a <otsl> b"));
}

TEST(DocTags, LocationsCountOnlyAfterAnOpeningTag) {
  const std::vector<AnswerToken> pieces = {{"<text>"}, {kBox + "See <loc_7><rec_8>"}, {"</text>"}};
  const auto blocks = parse_doctags(pieces, granite_has);
  ASSERT_THAT(texts_of(blocks), ElementsAre("See <loc_7><rec_8>"));
  EXPECT_TRUE(blocks[0].box);
}

TEST(DocTags, WildCoordinatesStayOnThePage) {
  const auto blocks = doctags(
      "<text><loc_99999999999999999999><loc_250><loc_-3><loc_50>a</text><text><loc_1><loc_2>b</text>");
  EXPECT_THAT(texts_of(blocks), ElementsAre("a", "b"));
  EXPECT_THAT(each(blocks, &Block::box), ElementsAre(Box{{0, 0.1F}, {1, 0.5F}}, std::nullopt));
}

TEST(DocTags, HtmlThatAPagePrintsIsNotTakenForDocTags) {
  const std::string listing = "<title>A</title>\n<form><code>b</code></form> <inline>";
  for (const HasToken& vocabulary : {HasToken(granite_has), HasToken(smol_has)}) {
    EXPECT_THAT(texts_of(doctags("<code>@" + listing + "</code><text>@The <title> tag</text>", vocabulary)),
                ElementsAre(listing, "The <title> tag"));
  }
}

TEST(DocTags, HeadingsTakeTheirDepthFromTheirNumbers) {
  std::string answer;
  for (const char* words : {"2 A", "2.4 B", "2.4.1. C", "A.1 D", "Notes", "2024 in review", "3D maps"}) {
    answer += std::string("<section_header_level_4>@") + words + "</section_header_level_4>";
  }
  EXPECT_THAT(each(doctags(answer), &Block::level), ElementsAre(1, 2, 3, 2, 4, 4, 4));
}

TEST(DocTags, StraySpacesGoFromProseButNotFromCode) {
  EXPECT_THAT(texts_of(doctags("<text>@Is true . Or ( a , b ) ; see .profile , .5 and so . . . on ...</text>"
                               "<code>@\n  cp a .\n\n\tf( b , c ) ; $x$\n</code>")),
              ElementsAre("Is true. Or (a, b); see .profile, .5 and so . . . on ...",
                          "  cp a .\n\n\tf( b , c ) ; $x$"));
}

TEST(DocTags, ALoneDotWithinASentenceKeepsItsSpace) {
  EXPECT_THAT(texts_of(doctags("<text>@Run git add . and then find . -name x . Über all .</text>")),
              ElementsAre("Run git add . and then find . -name x. Über all."));
}

TEST(DocTags, AnItemKeepsTheSignOfItsNumber) {
  EXPECT_THAT(
      texts_of(doctags("<list_item>@- 5 degrees<list_item>@+ 3 more<list_item>@- five<list_item>@* 7")),
      ElementsAre("- 5 degrees", "+ 3 more", "five", "7"));
}

TEST(DocTags, PricesAndShellVariablesAreNotMaths) {
  for (const std::string words : {"$5 and $6", "$5-$6", "5$ or 6$", "$HOME/$USER", "${a}${b}", "$$ is a pid",
                                  "$6, or 5$/kg and 6$/kg"}) {
    EXPECT_EQ(doctags("<text>@" + words + "</text>").at(0).text, Text{{words}});
  }
  EXPECT_EQ(doctags("<text>@$2x^2 + 1$</text>").at(0).text, (Text{{"2x^2 + 1", Style::maths}}));
  EXPECT_EQ(doctags("<text>@$5 for H$_{2}$O , $ \\alpha $ .</text>").at(0).text,
            (Text{{"$5 for H"}, {"_{2}", Style::maths}, {"O, "}, {"\\alpha", Style::maths}, {"."}}));
}

TEST(DocTags, ItemsKeepTheirNumbersAndWhatIsNoMarker) {
  const auto blocks = doctags(
      "<ordered_list><list_item>@a</list_item><list_item>@(5) b</list_item><list_item>@c</list_item>"
      "<list_item>@[12] d</list_item></ordered_list><unordered_list><list_item>@-5 e</list_item>"
      "<list_item>@1984. f</list_item><list_item>@– g</list_item></unordered_list>");
  EXPECT_THAT(texts_of(blocks), ElementsAre("a", "b", "c", "[12] d", "-5 e", "1984. f", "g"));
  EXPECT_THAT(each(blocks, &Block::label), ElementsAre("1", "5", "6", "", "", "", ""));
}

TEST(DocTags, AnUnclosedListDoesNotSwallowTheNext) {
  EXPECT_THAT(each(doctags("<unordered_list><list_item>a<text>b<unordered_list><list_item>c"), &Block::level),
              ElementsAre(1, 0, 1));
}

TEST(DocTags, CellsJoinLeftUpAndBoth) {
  const auto blocks = doctags(
      "<otsl>@<ecel><ched>A<lcel><nl><srow>S<lcel><lcel><nl><rhed>R<fcel>B<lcel><nl><ucel><ucel><xcel><nl>"
      "<fcel>x<ecel><fcel>y<nl></otsl>");
  EXPECT_THAT(cells_of(blocks.at(0)), ElementsAre("0,0 1x1 ", "0,1 1x2 !A", "1,0 1x3 !S", "2,0 1x1 !R",
                                                  "2,1 1x2 B", "3,0 1x1 x", "3,1 1x1 ", "3,2 1x1 y"));
  EXPECT_THAT(cells_of(doctags("<otsl><fcel>A<lcel><fcel>b<nl><ucel><xcel><fcel>c<nl>").at(0)),
              ElementsAre("0,0 2x2 A", "0,2 1x1 b", "1,2 1x1 c"));
}

TEST(DocTags, RaggedRowsAndImpossibleJoinsKeepTheirText) {
  EXPECT_THAT(
      cells_of(doctags("<otsl><ucel><fcel>a<lcel><nl><lcel><ucel><fcel>b<xcel>c<nl>d</otsl>").at(0)),
      ElementsAre("0,0 1x1 ", "0,1 1x2 a", "1,0 1x1 ", "1,1 1x1 ", "1,2 1x1 b", "1,3 1x1 c", "2,0 1x1 d"));
}

TEST(DocTags, DotLeadersAreTidied) {
  EXPECT_THAT(texts_of(doctags("<otsl><fcel>Intro . . . . .<fcel>...... 3<fcel>Use ..... 4<fcel>etc...")),
              ElementsAre("Intro\t3\tUse … 4\tetc..."));
}

TEST(DocTags, AFootnoteThatIsCalledAFooterIsKept) {
  const std::vector<Block> blocks =
      doctags("<page_footer>12 As on macOS, see below.</page_footer><page_footer>4.3. A title of four words");
  EXPECT_THAT(each(blocks, &Block::kind), ElementsAre(BlockKind::footnote, BlockKind::page_footer));
}

TEST(DocTags, CaptionsComeBeforeTheirOwners) {
  const auto blocks = doctags(
      "<otsl>@<fcel>a<nl><caption>@Table 1</caption></otsl><picture>@<logo><caption>@Fig. "
      "1</caption></picture>"
      "<chart>@<bar_chart><otsl><ched>year<nl><fcel>2001<nl></otsl><caption>@Fig. 2</caption></chart>");
  EXPECT_THAT(texts_of(blocks), ElementsAre("Table 1", "a", "Fig. 1", "", "Fig. 2", "year\n2001"));
  EXPECT_THAT(each(blocks, &Block::kind), ElementsAre(caption, table, caption, picture, caption, picture));
  EXPECT_THAT(each(blocks, &Block::label), ElementsAre("", "", "", "logo", "", "bar_chart"));
}

TEST(DocTags, FormsGiveTheirKeysValuesAndCheckboxes) {
  EXPECT_EQ(
      markdown_of(doctags("<form>@<checkbox_selected>@Yes</checkbox_selected><checkbox_unselected>@No"
                          "</checkbox_unselected></form><key_value_region>@<key_0>@Name<link_1></key_0>"
                          "<value_1>@Ada</value_1></key_value_region><page_break><smiles>@CC=O</smiles>")),
      "- [x] Yes\n- [ ] No\n\nName\n\nAda\n\n```\nCC=O\n```\n");
}

TEST(DocTags, WrongTagsCostNoText) {
  EXPECT_THAT(texts_of(doctags("a</code><text>b<image>c</footnote>d<fcel>e</picture></ordered_list>f")),
              ElementsAre("a", "b c", "d", "e", "f"));
}

TEST(DocTags, AnAnswerCutAnywhereShowsNoHalfOfATag) {
  const std::string answer = "<doctag><section_header_level_1>" + kBox +
                             "AAA</section_header_level_1>\n<text>" + times(8, "<rec_12>") +
                             "BBB</text>\n<code>" + kBox + "<_C_>DDD</code>\n<otsl>" + kBox +
                             "<fcel>EEE<nl></otsl></doctag>";
  for (const HasToken& vocabulary : {HasToken(granite_has), HasToken(smol_has)}) {
    std::vector<AnswerToken> pieces;
    std::string capitals;
    for (const AnswerToken& piece : pieces_of(answer, vocabulary)) {
      pieces.push_back(piece);
      std::ranges::copy_if(piece.bytes, std::back_inserter(capitals),
                           [](char c) { return std::isupper(c) && c != 'C'; });
      std::string read;
      for (const std::string& words : texts_of(parse_doctags(pieces, vocabulary))) read += words;
      // A lone < may be the page's own.
      EXPECT_THAT(read, testing::AnyOf(capitals, capitals + "<"));
    }
  }
}

TEST(DocTags, CharactersAreJoinedAcrossTokensAndBadBytesAreMarked) {
  const std::vector<AnswerToken> pieces = {
      {"<text>"}, {"\xE5\x86"}, {"\x99 \xFF\x1B[0m\r"}, {"\na\xC3"}, {"</text>"}};
  EXPECT_THAT(texts_of(parse_doctags(pieces, granite_has)), ElementsAre("写 \uFFFD\uFFFD[0m\na\uFFFD"));
}

TEST(DocTags, ConfidenceCountsOnlyTheTextsTokens) {
  const std::vector<AnswerToken> pieces = {{"<text>", -9}, {kBox, -9},      {"a", -1},    {"\xC3", -2},
                                           {"\xA9", -3},   {"</text>", -9}, {"\n", -9},   {"<otsl>", -9},
                                           {"<fcel>", -9}, {"b", -0.5F},    {"<nl>", -9}, {"<text>", -9},
                                           {"c", NAN},     {"<text>", -9},  {"d", 0}};
  using testing::FloatEq;
  EXPECT_THAT(each(parse_doctags(pieces, granite_has), &Block::confidence),
              ElementsAre(FloatEq(std::exp(-2.0F)), FloatEq(std::exp(-0.5F)), testing::Lt(1e-9), 1));
}

// What docling-core gets wrong.

TEST(DocTagsToFiles, KeepAnIncludeInAngleBrackets) {
  EXPECT_EQ(
      markdown_of(doctags("<code>@<_C_>#include <stdio.h></code><text>@Use <stdio.h> or <vector></text>")),
      "```\n#include <stdio.h>\n```\n\nUse \\<stdio.h> or \\<vector>\n");
}

TEST(DocTagsToFiles, KeepAnAddressInAngleBrackets) {
  EXPECT_EQ(markdown_of(doctags("<text>@Bob <bob@x.org></text>")), "Bob \\<bob@x.org>\n");
}

TEST(DocTagsToFiles, KeepWhatStandsBetweenLessAndGreaterInAFormula) {
  const auto blocks = doctags("<formula>@a<b \\quad c>d</formula>");
  EXPECT_THAT(texts_of(blocks), ElementsAre("a<b \\quad c>d"));
  EXPECT_EQ(markdown_of(blocks), "$$a< b \\quad c>d$$\n");
}

TEST(DocTagsToFiles, KeepTheTextOfAnUnclosedBlock) {
  EXPECT_EQ(markdown_of(doctags("<doctag><text>@One\n<text>@Two")), "One\n\nTwo\n");
}

TEST(DocTagsToFiles, KeepTheRowsOfACutTable) {
  EXPECT_EQ(markdown_of(doctags("<doctag><otsl>@<ched>a<ched>b<nl><fcel>1<fcel>2<nl><fcel>3")),
            "| a | b |\n| --- | --- |\n| 1 | 2 |\n| 3 | |\n");
}

TEST(DocTagsToFiles, KeepTheItemsAfterANestedList) {
  EXPECT_EQ(
      markdown_of(doctags("<unordered_list><list_item>@a</list_item><ordered_list><list_item>@b</list_item>"
                          "</ordered_list><list_item>@c<unordered_list><list_item>@d</list_item>"
                          "</unordered_list></list_item><list_item>@e</list_item></unordered_list>")),
      "- a\n  1. b\n- c\n  - d\n- e\n");
}

TEST(DocTagsToFiles, ReadADocumentIndexAsATable) {
  EXPECT_EQ(markdown_of(doctags("<document_index>@<fcel>Intro<fcel>3<nl></document_index>")),
            "| | |\n| --- | --- |\n| Intro | 3 |\n");
}

TEST(DocTagsToFiles, DoNotDoubleABullet) {
  EXPECT_EQ(markdown_of(doctags("<unordered_list><list_item>@· item</list_item></unordered_list>")),
            "- item\n");
}

TEST(DocTagsToFiles, DoNotDoubleAnItemsNumber) {
  EXPECT_EQ(markdown_of(doctags("<ordered_list><list_item>@7. item</list_item></ordered_list>")),
            "7. item\n");
}

TEST(DocTagsToFiles, LeaveInlineMathsUnescaped) {
  EXPECT_EQ(markdown_of(doctags("<text>@x$_{1}$ and y$_{2}$</text>")), "x$_{1}$ and y$_{2}$\n");
}

TEST(DocTagsToFiles, KeepHeaderCellsInHtml) {
  EXPECT_THAT(html_of(doctags("<otsl>@<ched>a<ched>b<nl><rhed>c<fcel>d<nl></otsl>")),
              HasSubstr("<tr><th>a</th><th>b</th></tr>\n<tr><th>c</th><td>d</td></tr>"));
}

TEST(DocTagsToFiles, TurnNoTextIntoLiveMarkdown) {
  EXPECT_EQ(markdown_of(doctags("<text>@# one *stars* [x](y)</text>")), "\\# one \\*stars\\* \\[x](y)\n");
}

TEST(DocTagsToFiles, KeepBoxesOfFourCorners) {
  const auto blocks =
      doctags("<text><rec_50><rec_200><rec_400><rec_250><rec_450><rec_100><rec_100><rec_50>a</text>");
  EXPECT_THAT(
      written(Format::json, {{.blocks = blocks}}),
      HasSubstr(R"("text":"a","box":[0.1,0.1,0.9,0.5],"corners":[[0.1,0.4],[0.8,0.5],[0.9,0.2],[0.2,0.1]])"));
}

}  // namespace
}  // namespace fovea::documents::markup_test
