// Layout from a text layer, on pages that are put together word by word.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/strings.h"
#include "base/utf8.h"
#include "documents/concerns.h"
#include "documents/layer/model_help.h"
#include "documents/layer/regions.h"
#include "documents/markup/text.h"
#include "documents/tidy/tidy.h"
#include "fovea/documents/writer.h"

namespace fovea::documents::layer {
namespace {

using testing::ElementsAre;

/// Sets words of half an em for each letter on a page of 600 by 800 points.
struct Typesetter {
  PageLayer layer{600, 800};

  /// Returns where the line ends.
  float line(float x, float baseline, std::string_view text, LayerWord style = {.size = 10}) {
    for (const std::string_view word : split_at(text, " ")) {
      const float width = style.size / 2 * static_cast<float>(count_characters(word));
      style.text = word;
      style.box = {{x / 600, (baseline - 0.8F * style.size) / 800},
                   {(x + width) / 600, (baseline + 0.2F * style.size) / 800}};
      layer.words.push_back(style);
      x += width + 0.3F * style.size;
    }
    return x - 0.3F * style.size;
  }

  void row(float baseline, const std::vector<std::string>& cells) {
    for (float x = 50; const std::string& cell : cells) {
      if (!cell.empty()) line(x, baseline, cell);
      x += 100;
    }
  }

  void shape(LayerShape::Kind kind, float left, float top, float right, float bottom) {
    layer.shapes.push_back({kind, {{left / 600, top / 800}, {right / 600, bottom / 800}}});
  }

  Page page(std::string_view earlier_text = "") const {
    const Sheet sheet = sheet_of(layer);
    Page made;
    for (LayerBlock& block : blocks_of(sheet, 2, earlier_text)) {
      block.block.box = sheet.box_of(block.area, sheet.turn);
      made.blocks.push_back(std::move(block.block));
    }
    tidy_page(made);
    return made;
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const Block& block : page().blocks) all.push_back(plain_text(block));
    return all;
  }
};

/// Paragraphs, tables, rules and pictures, thrown on top of one another. Each word is there once.
Typesetter random_page(std::mt19937& random) {
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const auto place = [&](int end) { return static_cast<float>(below(end)); };
  Typesetter setter;
  int serial = 0;
  for (int parts = 1 + below(8); parts > 0; --parts) {
    const float left = place(400), top = 20 + place(700), step = 5 + place(20), pitch = 30 + place(120);
    const int rows = 1 + below(14), columns = 1 + below(5), length = 1 + below(6), kind = below(6);
    for (int cell = 0; cell < rows * columns; ++cell) {
      const int row = cell / columns;
      const float x = left + pitch * static_cast<float>(cell % columns),
                  y = top + step * static_cast<float>(row);
      if (kind == 0) setter.shape(LayerShape::Kind::rule, x - 3, y + 3, x + pitch, y + 3);
      if (kind == 0) setter.shape(LayerShape::Kind::rule, x - 3, y + 3 - step, x - 3, y + 3);
      std::string text = below(9) == 0 ? "• " : "";
      for (int words = below(length + 1); words > 0; --words)
        text += fmt::format("{}{}7{} ",
                            kind < 3        ? ""
                            : below(2) == 0 ? "word"
                                            : "שלום",
                            10000 + serial++, below(9) == 0 ? "." : "");
      if (text.empty()) continue;
      setter.line(x, y, trimmed(text),
                  {.size = below(6) == 0 ? 4 + place(20) : 9,
                   .angle = below(30) == 0 ? 45 * below(8) : 0,
                   .is_bold = below(5) == 0,
                   .is_monospaced = kind == 5,
                   .is_maths = below(9) == 0});
    }
    if (below(2) == 0)
      setter.shape(static_cast<LayerShape::Kind>(1 + below(3)), left, top, left + place(300),
                   top + place(300));
  }
  if (below(2) == 0) std::ranges::shuffle(setter.layer.words, random);
  return setter;
}

TEST(LayerWords, EachLandsInExactlyOneBlock) {
  std::mt19937 random(1);
  std::set<BlockKind> kinds;
  for (int round = 0; round < 400; ++round) {
    const Typesetter setter = random_page(random);
    const Sheet sheet = sheet_of(setter.layer);
    Words placed;
    for (const LayerBlock& made : blocks_of(sheet, 1, ""))
      placed.insert(placed.end(), made.words.begin(), made.words.end());
    std::ranges::sort(placed);
    ASSERT_EQ(placed, all_words(sheet)) << round;

    // Every digit is in the text too, once, and the page survives its journal.
    const Page page = setter.page();
    std::string before, after;
    for (const LayerWord& word : setter.layer.words) before += word.text;
    for (const Block& block : page.blocks) {
      kinds.insert(block.kind);
      for (const std::string& word : words_of(block.label + plain_text(block))) after += word;
    }
    for (std::string* text : {&before, &after}) {
      std::erase_if(*text, std::not_fn(markup::is_digit));
      std::ranges::sort(*text);
    }
    ASSERT_EQ(after, before) << round;
    ASSERT_EQ(page_from_json(page_to_json(page)), page) << round;
  }
  EXPECT_THAT(kinds, testing::IsSupersetOf(
                         {BlockKind::table, BlockKind::picture, BlockKind::list_item, BlockKind::heading}));
}

TEST(LayerLayout, ColumnsAreReadInTurnThoughTheFileHasThemLineByLine) {
  Typesetter setter;
  const std::vector<std::string> left = {"the first column starts here and",
                                         "goes on for a while with an igno-",
                                         "rant word and then it runs into"};
  const std::vector<std::string> right = {"the second column which has some",
                                          "more words of the same sentence",
                                          "and which comes to an end here."};
  for (int i = 0; i < 3; ++i) {
    setter.line(50, 300 + 12.0F * static_cast<float>(i), left[i]);
    setter.line(230, 300 + 12.0F * static_cast<float>(i), right[i]);
  }
  EXPECT_THAT(
      setter.texts(),
      ElementsAre(replaced(fmt::format("{} {}", fmt::join(left, " "), fmt::join(right, " ")), "- ", "")));
  EXPECT_EQ(setter.page().blocks[0].more_boxes.size(), 1U);
}

TEST(LayerLayout, ATableKeepsItsGapsAndWrappedCells) {
  Typesetter setter;
  setter.row(300, {"Item", "Debit", "Credit"});
  setter.row(316, {"Rent of the", "1,200.00", ""});
  setter.row(327, {"north office"});
  setter.row(343, {"Refund", "", "55.00"});
  setter.row(359, {"Fees", "3.10", "0.20"});
  EXPECT_EQ(Writer(Format::md, "a").page(setter.page()),
            "<!-- page 1 -->\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n| Rent of the north office | "
            "1,200.00 | |\n"
            "| Refund | | 55.00 |\n| Fees | 3.10 | 0.20 |\n");
}

TEST(LayerLayout, ScriptsDoNotRunIntoTheirNumbers) {
  Typesetter setter;
  setter.line(setter.line(50, 300, "about 10"), 296, "2", {.size = 7});
  setter.line(setter.line(50, 400, "the 2"), 396, "nd", {.size = 7});
  setter.line(setter.line(50, 500, "of x"), 502, "i", {.size = 7});
  EXPECT_THAT(setter.texts(), ElementsAre("about 10²", "the 2nd", "of x_{i}"));
}

TEST(LayerLayout, RightToLeftTextKeepsItsNumbersAndLatinWords) {
  Typesetter setter;
  setter.line(300, 300, "שקלים 1,200 עולה Red Hat המחשב");
  EXPECT_THAT(setter.texts(), ElementsAre("המחשב Red Hat עולה 1,200 שקלים"));
}

TEST(LayerLayout, ChineseLinesAreJoinedWithoutASpace) {
  Typesetter setter;
  setter.line(50, 300, "服务设施出入口加减速车道用");
  setter.line(50, 312, "地指标不宜超过规定。");
  EXPECT_THAT(setter.texts(), ElementsAre("服务设施出入口加减速车道用地指标不宜超过规定。"));
}

TEST(LayerLayout, AHeaderIsLeftOutOnlyIfAnEarlierPageHasIt) {
  Typesetter setter;
  setter.line(50, 40, "Invoice 20417");
  setter.line(50, 300, "Some text.");
  setter.line(300, 770, "8");
  const auto running = [&](std::string_view earlier) {
    std::vector<bool> all;
    for (const Block& block : setter.page(earlier).blocks) all.push_back(is_running_text(block));
    return all;
  };
  EXPECT_THAT(running(""), ElementsAre(false, false, false));
  EXPECT_THAT(running("Invoice 20417\nOther text.\n7\n"), ElementsAre(true, false, true));
  EXPECT_THAT(running("Invoice 20416\nOther text.\n7\n"), ElementsAre(false, false, true));
}

TEST(LayerLayout, ANumberAfterALabelIsNoPageNumber) {
  for (const std::string start : {"Invoice ", "Total due: ", "INV-", "Order #"})
    EXPECT_FALSE(is_repeated(start + "42", start + "41\n")) << start;
  for (const std::string start : {"", "Page ", "Report | ", "Annual report, page "})
    EXPECT_TRUE(is_repeated(start + "42", start + "41\n")) << start;
}

TEST(LayerLayout, ATablesLastRowIsNoFooter) {
  Typesetter setter;
  for (int i = 0; const char* name : {"Chairs", "Tables", "Lamps", "Shelves"}) {
    setter.row(660 + 22.0F * static_cast<float>(i), {name, std::to_string(i + 2)});
    ++i;
  }
  EXPECT_THAT(Writer(Format::md, "a").page(setter.page("Desks 4\n")), testing::HasSubstr("| Shelves | 5 |"));
}

TEST(LayerLayout, ARuleBetweenTwoHalvesOfANameIsAnUnderscore) {
  Typesetter setter;
  const float end = setter.line(50, 300, "the size");
  setter.shape(LayerShape::Kind::rule, end + 0.6F, 299.6F, end + 3.6F, 300);
  setter.line(end + 3.6F, 300, "t type");
  EXPECT_THAT(setter.texts(), ElementsAre("the size_t type"));
}

TEST(LayerLayout, AHyphenAfterAnItalicWordEndsItsLineLikeAnyOther) {
  for (const auto& [head, whole] : {std::pair{"well", "well-known"}, {"un", "unknown"}}) {
    Text text = {{head, Span::Style::emphasis}, {"-"}};
    append_line(text, {{"known"}}, {});
    EXPECT_EQ(markup::joined(text), whole);
  }
}

TEST(ModelHelp, LatexMustHaveTheLayersLettersAndDigits) {
  Typesetter setter;
  setter.line(50, 300, "log x = 12.5 + α (3)");
  const Sheet sheet = sheet_of(setter.layer);
  EXPECT_EQ(checked_latex("\\log x = 1 2 . 5 + \\alpha", all_words(sheet)),
            "\\log x = 12.5 + \\alpha \\qquad (3)");
  for (const char* wrong : {"\\log x = 1 2 . 6 + \\alpha", "\\log y = 12.5", "x = 12.5", ""})
    EXPECT_FALSE(checked_latex(wrong, all_words(sheet))) << wrong;
}

TEST(ModelHelp, ATableTakesOnlyItsGridFromTheModel) {
  Typesetter setter;
  setter.row(300, {"Name", "Low", "High"});
  setter.row(315, {"BM25", "55.0", "-66.9"});
  setter.row(330, {"DPR", "", "79.4"});
  const Sheet sheet = sheet_of(setter.layer);
  const auto filled = [&](const std::vector<std::string>& texts) -> std::string {
    std::vector<Cell> cells;
    for (int i = 0; i < std::ssize(texts); ++i) cells.push_back({{{texts[i]}}, i / 3, i % 3});
    const std::optional<Table> table = filled_table(cells, all_words(sheet));
    return table ? plain_text({.cells = cells_of(*table, sheet)}) : "refused";
  };
  EXPECT_EQ(filled({"name", "Low", "High", "BM25", "55,0", "66.9", "DPR", "", "79.4"}),
            "Name\tLow\tHigh\nBM25\t55.0\t-66.9\nDPR\t79.4");
  EXPECT_EQ(filled({"Name", "Low", "High", "BM25", "55.0", "66.9", "DPR", "79.4", ""}), "refused");
  EXPECT_EQ(filled({"Name", "Low", "High", "BM25", "66.9", "", "DPR", "", "79.4"}), "refused");
}

std::vector<std::string> tidied(Page page) {
  tidy_page(page);
  std::vector<std::string> texts;
  for (const Block& block : page.blocks) texts.push_back(plain_text(block));
  return texts;
}

TEST(TidiedPage, HasNoBlockTwiceInOnePlace) {
  const Block first{.text = {{"Total."}}, .box = Box{{0.1F, 0.1F}, {0.5F, 0.2F}}};
  Block copy = first, other = first;
  copy.box->top_left.y += 0.002F;
  other.box = Box{{0.1F, 0.5F}, {0.5F, 0.6F}};
  EXPECT_EQ(tidied({.blocks = {first, other, copy}}).size(), 2U);
}

TEST(TidiedPage, JoinsOnlyTheWordsThatALinesEndDivided) {
  const Block text{.text = {{"An igno-rant, well-known man of pre- and post-war infor- mation"}}};
  EXPECT_THAT(tidied({.blocks = {text}, .words = {{"ignorant,"}, {"well-known"}}}),
              ElementsAre("An ignorant, well-known man of pre- and post-war information"));
}

TEST(TidiedPage, DropsADoubledBulletButNoSign) {
  std::vector<Block> items;
  for (const char* text : {"-Competence", "-5 degrees", "-v"})
    items.push_back({.kind = BlockKind::list_item, .text = {{text}}});
  EXPECT_THAT(tidied({.blocks = items}), ElementsAre("Competence", "-5 degrees", "-v"));
}

TEST(TidiedPage, TakesAFirstRowWithoutQuantitiesForTheHeader) {
  for (const auto& [second, is_header] : {std::pair{"Price", true}, {"2024", true}, {"$ 12.50", false}}) {
    Page page{.blocks = {{.kind = BlockKind::table,
                          .cells = {{{{"Item"}}, 0, 0}, {{{second}}, 0, 1}, {{{"Tea"}}, 1, 0}}}}};
    tidy_page(page);
    EXPECT_EQ(page.blocks[0].cells[0].is_header, is_header) << second;
    EXPECT_FALSE(page.blocks[0].cells[2].is_header);
  }
}

}  // namespace
}  // namespace fovea::documents::layer
