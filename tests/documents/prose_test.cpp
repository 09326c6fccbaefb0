#include <cmath>

#include "documents/answers.h"

namespace fovea::documents::markup_test {
namespace {

using enum BlockKind;

std::vector<Block> plain_blocks(std::string_view answer) {
  return parse_plain(pieces_of(answer));
}

std::vector<Block> markdown_blocks(std::string_view answer) {
  return parse_markdown(pieces_of(answer));
}

TEST(PlainAnswers, KeepTheirLinesAndTheirMarks) {
  EXPECT_THAT(texts_of(plain_blocks("# a *b*\n  c &amp; <d>\n \n\nThe <table> tag, $5 and $6, \\[1\\]\n")),
              ElementsAre("# a *b*\n  c &amp; <d>", "The <table> tag, $5 and $6, \\[1\\]"));
}

TEST(PlainAnswers, HaveFormulasInEachKindOfDelimiter) {
  const auto blocks = plain_blocks("If \\(a<b\\) or $c$:\n$$\nx\n\ny\n$$\nso \\[ z^2 \\] and $$ cut");
  ASSERT_THAT(texts_of(blocks), ElementsAre("If a<b or c:", "x\n\ny", "so", "z^2", "and $$ cut"));
  EXPECT_THAT(each(blocks, &Block::kind), ElementsAre(text, formula, text, formula, text));
  EXPECT_EQ(blocks[0].text, (Text{{"If "}, {"a<b", Style::maths}, {" or "}, {"c", Style::maths}, {":"}}));
}

TEST(PlainAnswers, HaveHtmlTablesWithSpansAndEntities) {
  const auto blocks = plain_blocks(
      "Before<TABLE border=1><caption>T</caption>\n<thead><tr><td rowspan=\"2\">A &amp;lt; &#x42;&#67; "
      "&odd;</td>"
      "<td colspan='2'>B</td></tr></thead><tr><td><b>m</b><sup>2</sup><th>a<b and "
      "c>d<br/><stdio.h></table>After");
  ASSERT_THAT(each(blocks, &Block::kind), ElementsAre(text, caption, table, text));
  EXPECT_THAT(cells_of(blocks[2]), ElementsAre("0,0 2x1 !A &lt; BC &odd;", "0,1 1x2 !B", "1,1 1x1 m^{2}",
                                               "1,2 1x1 !a<b and c>d\n<stdio.h>"));
  EXPECT_EQ(blocks[2].cells[2].text, (Text{{"m"}, {"^{2}", Style::maths}}));
}

TEST(PlainAnswers, LoseNothingToBrokenTables) {
  EXPECT_THAT(texts_of(plain_blocks("<table><tr><td>a<table><tr><td>b</td></tr></table></td></tr>\n\nc"
                                    "<table><tr><td>d</td><td>e")),
              ElementsAre("a b", "c", "d\te"));
  EXPECT_THAT(
      cells_of(plain_blocks("<table><tr><td rowspan=99999999999 colspan=0>a<td colspan=99999>b").at(0)),
      ElementsAre("0,0 1x1 a", "0,1 1x255 b"));
}

TEST(PlainAnswers, DecodeOnlyWholeCharacterReferencesInTables) {
  EXPECT_THAT(cells_of(plain_blocks("<table><tr><td>&Omega; R&notes &#27; &#99999999999;<td a=\"b>c").at(0)),
              ElementsAre("0,0 1x1 Ω R&notes \uFFFD &#99999999999;", "0,1 1x1 c"));
}

TEST(ProseAnswers, HaveAConfidenceForEachBlock) {
  const std::vector<AnswerToken> pieces = {{"a", -1},  {" b", -3}, {"\n\n", -9},
                                           {"$$", -9}, {"x", -1},  {"$$", -9}};
  for (const auto parse : {parse_plain, parse_markdown}) {
    EXPECT_THAT(each(parse(pieces), &Block::confidence),
                ElementsAre(testing::FloatEq(std::exp(-2.0F)), testing::FloatEq(std::exp(-1.0F))));
  }
}

TEST(MarkdownAnswers, ComeBackAsTheyWere) {
  const std::string answer =
      "# Title\n\n### Part\n\nSome *slanted*, **bold** and `a*b*` with $a_1 * b_2 * \\{c\\}$.\n\n"
      "3. one\n   - two\n4. three\n- [x] done\n\n$$a \\\\ b$$\n\n```\nif (a[0] < $b$)\n\n  c;\n```\n\n"
      "| a | b |\n| --- | --- |\n| $x$ | c \\| d |\n";
  const auto blocks = markdown_blocks(answer);
  EXPECT_THAT(each(blocks, &Block::kind), ElementsAre(title, heading, text, list_item, list_item, list_item,
                                                      checkbox, formula, code, table));
  EXPECT_EQ(markdown_of(blocks), answer);
}

TEST(MarkdownAnswers, KeepLinksImagesAndHtmlAsText) {
  for (const std::string words : {"[a](b \"c\") ![d](e)", "[a]: http://b", "<script>a</script>", "<http://a>",
                                  "<!-- a -->", "~~a~~", "$5 and $6"}) {
    const auto blocks = markdown_blocks(words);
    ASSERT_EQ(blocks.size(), 1);
    EXPECT_EQ(blocks[0].text, Text{{words}});
  }
  EXPECT_THAT(texts_of(markdown_blocks("> a &lt; \\[b\\] \\$c\\$")), ElementsAre("a < [b] $c$"));
}

TEST(MarkdownAnswers, KeepCellsBeyondTheHeader) {
  EXPECT_THAT(cells_of(markdown_blocks("| a | b |\n|---|---|\n| 1 | 2 | 3 |").at(0)),
              ElementsAre("0,0 1x1 !a", "0,1 1x1 !b", "1,0 1x1 1", "1,1 1x1 2 | 3"));
}

TEST(MarkdownAnswers, HaveHtmlTablesButNotInCode) {
  const std::string html = "<table><tr><td>a</td>\n\n<td>b</td></tr></table>";
  const auto blocks = markdown_blocks(html + "\n## c\n```html\n" + html + "\n```\n`$d` and `e$`");
  ASSERT_THAT(texts_of(blocks), ElementsAre("a\tb", "c", html, "$d and e$"));
  EXPECT_EQ(blocks[2].label, "html");
  EXPECT_EQ(markdown_blocks("~~~ \\[ a &amp; b \\] \\*").at(0).label, "\\[ a &amp; b \\] \\*");
}

TEST(MarkdownAnswers, AreUnwrappedIfWhollyInOneFence) {
  const auto kinds = [](std::string_view answer) { return each(markdown_blocks(answer), &Block::kind); };
  EXPECT_THAT(kinds("```markdown\n# a\n```c\nb\n```\n```\n"), ElementsAre(title, code));
  EXPECT_THAT(kinds("```markdown\n# a\n\ncut"), ElementsAre(title, text));
  EXPECT_THAT(kinds("```markdown\n# a\n```\nb"), ElementsAre(code, text));
  EXPECT_THAT(kinds("```sh\n# a\n```"), ElementsAre(code));
}

}  // namespace
}  // namespace fovea::documents::markup_test
