#include <nlohmann/json.hpp>

#include "documents/answers.h"
#include "support/helpers.h"

namespace fovea::documents::markup_test {
namespace {

std::string figure_by_number(const Page& page, int block) {
  return "figures/(" + std::to_string(page.number) + ")%20" + std::to_string(block) + ".png";
}

std::vector<Page> three_pages() {
  return {{.number = 1,
           .blocks = doctags("<page_header><loc_50><loc_20><loc_450><loc_30>Top</page_header><title>One</"
                             "title><text>a</text>")},
          {.number = 2, .is_blank = true},
          {.number = 3,
           .blocks = doctags("<list_item>b<list_item>2. c<otsl><fcel>d<ecel><fcel>e<page_footer>"
                             "<loc_50><loc_470><loc_450><loc_480>End")}};
}

TEST(Writers, AreNamedByTheirExtensions) {
  EXPECT_EQ(format_name(Format::html), "html");
  EXPECT_EQ(format_named("txt"), Format::txt);
  EXPECT_EQ(format_named("docx"), std::nullopt);
  EXPECT_THAT([] { Writer(Format::pdf, "a"); }, test::fails_with("takes a PdfWriter"));
}

TEST(Writers, MarkPagesAndKeepFurnitureOnlyInJson) {
  EXPECT_EQ(written(Format::md, three_pages()),
            "<!-- page 1 -->\n\n# One\n\na\n\n<!-- page 3 -->\n\n- b\n2. c\n\n| | | |\n| --- | --- | --- "
            "|\n| d | | e |\n");
  EXPECT_EQ(written(Format::txt, three_pages()), "One\n\na\n\f\n\f\n- b\n2. c\n\nd\t\te\n");
  EXPECT_THAT(
      written(Format::html, three_pages()),
      testing::AllOf(
          HasSubstr("<section id=\"page-1\">\n<h1>One</h1>\n<p>a</p>\n</section>\n<section id=\"page-3\">"),
          HasSubstr("default-src 'none'"), Not(HasSubstr("End"))));
  const auto json = nlohmann::json::parse(written(Format::json, three_pages(), {}, "\"a\xFF.pdf"));
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["name"], "\"a\uFFFD.pdf");
  EXPECT_EQ(json["pages"][1]["blank"], true);
  EXPECT_EQ(json["pages"][2]["blocks"][3]["text"], "End");
}

TEST(Writers, LeaveOutAHeaderOrFooterOnlyIfItIsShortAndInAMargin) {
  const auto is_kept = [](std::optional<Box> box, const std::string& text) {
    const std::vector<Page> pages = {
        {.blocks = {{.kind = BlockKind::page_footer, .text = {{text}}, .box = box}}}};
    const bool in_markdown = written(Format::md, pages).find(text) != std::string::npos;
    EXPECT_EQ(written(Format::txt, pages).find(text) != std::string::npos, in_markdown);
    EXPECT_EQ(written(Format::html, pages).find(text) != std::string::npos, in_markdown);
    return in_markdown;
  };
  const Box bottom = {{0.1F, 0.9F}, {0.9F, 0.95F}}, low = {{0.4F, 0.83F}, {0.6F, 0.85F}};
  EXPECT_FALSE(is_kept(bottom, "Annual report"));
  EXPECT_FALSE(is_kept(Box{{0.02F, 0.3F}, {0.06F, 0.7F}}, "Printed along the edge"));
  EXPECT_FALSE(is_kept(low, "xiv"));
  EXPECT_TRUE(is_kept(low, "Total due in May"));
  EXPECT_TRUE(is_kept(Box{{0.1F, 0.4F}, {0.9F, 0.45F}}, "Annual report"));
  EXPECT_TRUE(is_kept(Box{{0.1F, 0.02F}, {0.9F, 0.5F}}, "Annual report"));
  EXPECT_TRUE(is_kept(bottom, std::string(300, 'a')));
  EXPECT_TRUE(is_kept(std::nullopt, "Annual report"));
}

TEST(Writers, GiveNothingForBlankPages) {
  const std::vector<Page> pages = {{.is_blank = true}, {.number = 2, .is_blank = true}};
  EXPECT_EQ(written(Format::md, pages), "");
  EXPECT_EQ(written(Format::txt, pages), "");
  EXPECT_THAT(nlohmann::json::parse(written(Format::json, {}))["pages"], IsEmpty());
}

TEST(Writers, KeepThePlacesOfEmptyPagesInPlainText) {
  const Page blank{.is_blank = true};
  EXPECT_EQ(written(Format::txt, {blank, blank, {.blocks = {{.text = {{"a"}}}}}, blank}), "\f\n\f\na\n\f\n");
}

TEST(Writers, TurnNoTextIntoAFootnote) {
  EXPECT_EQ(markdown_of({{.text = {{"a[^1]\n[^1]: note "}, {"[^2]", Style::maths}}}}),
            "a\\[^1]  \n\\[^1]: note $[ ^2]$\n");
}

TEST(Writers, EscapeNothingInOrdinaryProse) {
  const std::string prose =
      "#include a_b, *.txt in ~/bin [1]; 2 < 3 & R&D | C:\\dir (https://a.org/b_c?d=e&f) - 1. ok!";
  EXPECT_EQ(markdown_of({{.text = {{prose}}}}), prose + '\n');
}

TEST(Writers, KeepABareAddressFromSwallowingEscapes) {
  EXPECT_EQ(markdown_of({{.text = {{"www.a.org/<b> http://a.org/<b>"}}}}),
            "www\\.a.org/\\<b> http\\://a.org/\\<b>\n");
  EXPECT_EQ(markdown_of({{.text = {{"http://a.org", Style::maths}, {"<b>"}}}}), "$http:{}//a.org$\\<b>\n");
}

TEST(Writers, DropEmphasisWhoseAsterisksWouldShow) {
  EXPECT_EQ(markdown_of({{.text = {{"中"},
                                   {"文", Style::strong},
                                   {"字 "},
                                   {"a.", Style::strong},
                                   {"b "},
                                   {"\u00A0c", Style::emphasis}}}}),
            "中**文**字 a.b \u00A0c\n");
}

TEST(Writers, LetNoFormulaStartALink) {
  EXPECT_EQ(markdown_of({{.text = {{"[", Style::maths}, {"a](b)"}}}}), "$[$a\\](b)\n");
}

TEST(Writers, KeepFormulasFromEndingEarly) {
  const std::vector<Block> blocks = {{.kind = BlockKind::formula, .text = {{"a $$\n\n# </script> \\$ b"}}}};
  EXPECT_EQ(markdown_of(blocks), "$$a \\$\\$ # < /script> \\$ b$$\n");
  EXPECT_THAT(html_of(blocks), HasSubstr("<div class=\"math\">a $$\n\n# &lt;/script&gt; \\$ b</div>"));
  EXPECT_THAT(markdown_of(doctags("<otsl><ched>$|a| \\|b\\|$")),
              HasSubstr("| $\\|a\\| \\Vert{}b\\Vert{}$ |"));
}

TEST(Writers, KeepTheNumbersOfAListThatSkips) {
  const auto blocks = doctags("<ordered_list><list_item>1. a<list_item>5. b<ordered_list><list_item>3. c");
  EXPECT_EQ(markdown_of(blocks), "1. a\n5) b\n\n   3. c\n");
  EXPECT_THAT(html_of(blocks),
              HasSubstr("<ol>\n<li value=\"1\">a</li>\n<li value=\"5\">b<ol>\n<li value=\"3\">c</li>\n"
                        "</ol>\n</li>\n</ol>"));
}

TEST(Writers, GiveASpanningCellsWordsOnce) {
  const auto blocks =
      doctags("<otsl><ched>A<lcel><ched>b<nl><ucel><xcel><fcel>c<nl><caption>T</caption></otsl>");
  EXPECT_EQ(markdown_of(blocks), "T\n\n| A | | b |\n| --- | --- | --- |\n| | | c |\n");
  EXPECT_THAT(html_of(blocks),
              HasSubstr("<table>\n<caption>T</caption>\n<tr><th colspan=\"2\" rowspan=\"2\">A</th>"
                        "<th>b</th></tr>\n<tr><td>c</td></tr>\n</table>"));
}

TEST(Writers, LinkPicturesThatAreKept) {
  const std::vector<Page> pages = {{.number = 4,
                                    .blocks = doctags("<page_header><loc_0><loc_0><loc_9><loc_9>h<picture>@<"
                                                      "bar_chart><caption>@C</caption></picture>")}};
  EXPECT_THAT(written(Format::md, pages, figure_by_number),
              HasSubstr("C\n\n![bar chart](figures/%284%29%202.png)\n"));
  EXPECT_THAT(
      written(Format::html, pages, figure_by_number),
      HasSubstr("<figure>\n<img src=\"figures/(4)%202.png\" alt=\"bar chart\">\n<figcaption>C</figcaption>"));
  EXPECT_THAT(written(Format::md, pages), HasSubstr("C\n\n<!-- picture -->\n"));
  EXPECT_EQ(written(Format::txt, pages, figure_by_number), "C\n");
}

Page page_with_concerns() {
  const auto band = [](float top) { return Box{{0.1F, top}, {0.9F, top + 0.1F}}; };
  using enum BlockKind;
  return {.blocks = {{.text = {{"a"}}, .box = band(0.1F)},
                     {.kind = list_item, .text = {{"b"}}, .box = band(0.3F), .source = TextSource::tesseract},
                     {.kind = list_item, .text = {{"c"}}, .box = band(0.4F)},
                     {.text = {{"d"}}, .box = band(0.6F), .source = TextSource::text_layer}},
          .concerns = {{.message = "below", .box = band(0.8F)},
                       {.message = "page"},
                       {.message = "mostly b", .box = band(0.32F)}}};
}

TEST(Writers, PutCommentsAfterTheBlocksThatTheyConcern) {
  EXPECT_EQ(written(Format::md, {page_with_concerns()}),
            "<!-- page 1 -->\n\n<!-- check: page -->\n\na\n\n- b\n  <!-- source: tesseract -->\n"
            "  <!-- check: mostly b -->\n- c\n\nd\n\n<!-- check: below -->\n");
  EXPECT_THAT(
      written(Format::html, {page_with_concerns()}),
      HasSubstr("\n<!-- check: page -->\n<p>a</p>\n<ul>\n<li>b<!-- source: tesseract -->"
                "<!-- check: mostly b --></li>\n<li>c</li>\n</ul>\n<p>d</p>\n<!-- check: below -->\n"));
  EXPECT_EQ(written(Format::txt, {page_with_concerns()}), "a\n\n- b\n- c\n\nd\n");
}

TEST(Writers, CommentOnABlockForAllItsPlacesAndSources) {
  Page page = page_with_concerns();
  page.blocks[0].more_boxes = {*page.concerns[0].box};
  page.blocks[0].source = TextSource::both;
  EXPECT_THAT(written(Format::md, {page}),
              HasSubstr("a\n\n<!-- source: model and tesseract -->\n<!-- check: below -->\n"));
}

TEST(Writers, LetNoMessageEndItsCommentOrMarkAPage) {
  const std::vector<Page> pages = {{.concerns = {{.message = "a --> b --!>\r<!-- page 9 -->\n</main> -"}}}};
  const std::string comment = "<!-- check: a --&gt; b --!&gt; &lt;!-- page 9 --&gt; &lt;/main&gt; - -->\n";
  EXPECT_EQ(written(Format::md, pages), "<!-- page 1 -->\n\n" + comment);
  EXPECT_THAT(written(Format::html, pages), HasSubstr("<section id=\"page-1\">\n" + comment + "</section>"));
}

/// What tests/data/documents/page-v1.json says.
Page frozen_page() {
  using enum BlockKind;
  const Box box = {{0.12F, 0.144F}, {0.882F, 1}};
  Page page = {.number = 3, .size = {1448, 2048}, .turn = 90, .skew = -2.75F, .attempts = 2};
  page.blocks = {
      {.kind = title, .text = {{"Title"}}, .box = box, .confidence = 0.9875F},
      {.kind = heading, .text = {{"1.2 Über"}}, .level = 2},
      {.text =
           {{"a"}, {"_1", Style::maths}, {"b", Style::code}, {"c", Style::emphasis}, {"d", Style::strong}},
       .box = box,
       .corners = Corners{{{0.12F, 1}, {0.882F, 0.9F}, {0.8F, 0.144F}, {0.2F, 0.2F}}}},
      {.kind = footnote, .text = {{"e"}}},
      {.kind = page_header, .text = {{"f"}}},
      {.kind = page_footer, .text = {{"g"}}},
      {.kind = list_item, .text = {{"h"}}, .level = 1, .label = "7"},
      {.kind = checkbox, .text = {{"i"}}, .is_checked = true},
      {.kind = code, .text = {{"j;\n  k;"}}, .label = "C"},
      {.kind = formula, .text = {{"\\pi", Style::maths}}},
      {.kind = caption, .text = {{"l"}}},
      {.kind = table,
       .cells = {{.text = {{"m"}}, .rows = 2, .columns = 2, .is_header = true},
                 {.column = 2},
                 {.text = {{"n", Style::maths}}, .row = 1, .column = 2}}},
      {.kind = picture, .label = "logo"}};
  using Kind = Concern::Kind;
  page.concerns = {{Kind::loop, "o"},
                   {Kind::cut_short, "p"},
                   {Kind::no_text, "q"},
                   {Kind::doubtful_block, "r", box},
                   {Kind::uncovered_ink, "s", box},
                   {Kind::text_layer, "t"}};
  return page;
}

nlohmann::json frozen_json() {
  return nlohmann::json::parse(std::ifstream(test::data_path("documents/page-v1.json")));
}

TEST(PageJson, ReadsAndWritesAFrozenSampleOfVersion1) {
  EXPECT_EQ(page_from_json(frozen_json().dump()), frozen_page());
  const std::string line = page_to_json(frozen_page(), figure_by_number);
  nlohmann::json expected = frozen_json();
  for (nlohmann::json& block : expected["blocks"]) block["source"] = "model";  // the sample predates this key
  EXPECT_EQ(nlohmann::json::parse(line), expected);
  EXPECT_THAT(line, Not(HasSubstr("\n")));
}

TEST(PageJson, BringsBackEveryFloat) {
  std::mt19937 random(1);
  Page page;
  for (int i = 0; i < 2000; ++i)
    page.blocks.push_back({.confidence = std::exp(-(random() % 100000 / 1000.0F))});
  EXPECT_EQ(page_from_json(page_to_json(page, {})), page);
}

TEST(PageJson, RefusesAnythingElse) {
  const auto refused = test::fails_with("not a page in JSON");
  for (const std::string& json : Strings{"", "[]", "{}", "\xFF", times(100'000, "[") + times(100'000, "]")}) {
    EXPECT_THAT([&] { page_from_json(json); }, refused);
  }
  const std::pair<std::string, nlohmann::json> changes[] = {{"/number", 1.5},
                                                            {"/width", 1LL << 40},
                                                            {"/blocks", nullptr},
                                                            {"/blocks/0/kind", "poem"},
                                                            {"/blocks/0/box", {1, 2}},
                                                            {"/blocks/2/corners/1", 0},
                                                            {"/blocks/11/cells/0/row", -1},
                                                            {"/blocks/11/cells/0/row_span", 1 << 30},
                                                            {"/blocks/11/cells/0/column", 1 << 30},
                                                            {"/concerns/0/message", 1}};
  for (const auto& [path, value] : changes) {
    nlohmann::json json = frozen_json();
    json[nlohmann::json::json_pointer(path)] = value;
    EXPECT_THAT([&] { page_from_json(json.dump()); }, refused) << path;
  }
}

}  // namespace
}  // namespace fovea::documents::markup_test
