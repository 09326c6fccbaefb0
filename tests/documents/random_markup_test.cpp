#include <gumbo.h>
#include <md4c.h>

#include "documents/answers.h"

namespace fovea::documents::markup_test {
namespace {

/// What an independent parser found in a file.
struct Reading {
  std::string text;
  std::multiset<std::string> elements;
};

/// With single spaces between the words, as a reader sees them.
std::string squeezed(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

Reading read_markdown(const std::string& markdown) {
  const MD_PARSER parser = {
      .flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS | MD_FLAG_LATEXMATHSPANS,
      .enter_block =
          [](MD_BLOCKTYPE type, void*, void* reading) {
            static const Strings names = {"body", "blockquote", "ul",    "ol",    "li",    "hr", "h",  "pre",
                                          "html", "p",          "table", "thead", "tbody", "tr", "th", "td"};
            static_cast<Reading*>(reading)->elements.insert(names.at(type));
            static_cast<Reading*>(reading)->text += ' ';
            return 0;
          },
      .leave_block = [](MD_BLOCKTYPE, void*, void*) { return 0; },
      .enter_span =
          [](MD_SPANTYPE type, void*, void* reading) {
            static const Strings names = {"em", "strong", "a", "img", "code", "del", "math", "display"};
            static_cast<Reading*>(reading)->elements.insert(names.at(type));
            return 0;
          },
      .leave_span = [](MD_SPANTYPE, void*, void*) { return 0; },
      .text =
          [](MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* reading) {
            if (type == MD_TEXT_HTML || type == MD_TEXT_ENTITY)
              static_cast<Reading*>(reading)->elements.insert("html");
            static_cast<Reading*>(reading)->text.append(text, size);
            return 0;
          }};
  Reading reading;
  EXPECT_EQ(md_parse(markdown.data(), markdown.size(), &parser, &reading), 0);
  return reading;
}

void gather(const GumboNode& node, Reading& reading) {
  if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE) reading.text += node.v.text.text;
  if (node.type != GUMBO_NODE_ELEMENT || node.v.element.tag == GUMBO_TAG_STYLE) return;
  const GumboElement& element = node.v.element;
  if (element.tag == GUMBO_TAG_BR) {
    reading.text += '\n';
  } else {
    reading.elements.insert(gumbo_normalized_tagname(element.tag));
  }
  for (unsigned i = 0; i < element.children.length; ++i)
    gather(*static_cast<GumboNode*>(element.children.data[i]), reading);
}

/// Also expects that a browser would find no error in it.
Reading read_html(const std::string& html) {
  GumboOutput* const output = gumbo_parse(html.c_str());
  EXPECT_EQ(output->errors.length, 0) << html;
  Reading reading;
  gather(*output->root, reading);
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return reading;
}

std::string nasty_text(std::mt19937& random) {
  static const Strings parts = {
      "a",    "b1",   "é",    "1",  " ",  " ",   "    ", "\n",      "\n\n",     "\t",      "#",     "# ",
      "*",    "**",   "_",    "__", "`",  "```", "~",    "~~~",     "[",        "]",       "(",     ")",
      "](",   "[x] ", "]: b", "![", "<",  ">",   "<b>",  "<!--",    "-->",      "</p>",    "<a@b>", "&",
      "&lt;", "&#",   ";",    "\\", "$",  "$$",  "|",    "-",       "- ",       "---",     "+ ",    "=",
      ":",    "1. ",  "2)",   ".",  "\"", "'",   "www.", "http://", "<script>", "</title>"};
  while (true) {
    std::string text;
    for (int count = 1 + random() % 7; count > 0; --count) text += any_of(parts, random);
    if (!squeezed(text).empty()) return text;
  }
}

struct Place {
  Block block;
  std::multiset<std::string> in_markdown;
  std::multiset<std::string> in_html;
};

std::vector<Place> places_for(const Text& words) {
  using enum BlockKind;
  return {{{.text = words}, {"p"}, {"p"}},
          {{.kind = title, .text = words}, {"h"}, {"h1"}},
          {{.kind = list_item, .text = words}, {"ul", "li"}, {"ul", "li"}},
          {{.kind = list_item, .text = words, .label = "12"}, {"ol", "li"}, {"ol", "li"}},
          {{.kind = table, .cells = {{.text = words}}},
           {"table", "thead", "tbody", "tr", "tr", "th", "td"},
           {"table", "tbody", "tr", "td"}}};
}

TEST(NastyText, StaysTextInMarkdown) {
  std::mt19937 random(1);
  for (int i = 0; i < 4000; ++i) {
    const std::string text = nasty_text(random);
    std::vector<Place> places = places_for({{text}});
    places.push_back({{.kind = BlockKind::code, .text = {{text}}}, {"pre"}});
    for (Place& place : places) {
      const std::string markdown = markdown_of({place.block});
      const Reading reading = read_markdown(markdown);
      place.in_markdown.insert("body");
      ASSERT_EQ(squeezed(reading.text), squeezed(text)) << markdown;
      ASSERT_EQ(reading.elements, place.in_markdown) << markdown;
    }
  }
}

TEST(NastyText, StaysTextAmongStyledSpansInMarkdown) {
  std::mt19937 random(2);
  for (int i = 0; i < 4000; ++i) {
    Text text;
    for (int count = 0; count < 3; ++count) {
      constexpr Style kStyles[] = {Style::plain, Style::code, Style::emphasis, Style::strong};
      text.push_back({nasty_text(random), kStyles[random() % 4]});
    }
    for (Place& place : places_for(text)) {
      const std::string markdown = markdown_of({place.block});
      Reading reading = read_markdown(markdown);
      for (const char* own : {"body", "code", "em", "strong"}) reading.elements.erase(own);
      ASSERT_EQ(squeezed(reading.text), squeezed(plain_text({.text = text}))) << markdown;
      ASSERT_EQ(reading.elements, place.in_markdown) << markdown;
    }
  }
}

TEST(NastyText, StaysWithinItsFormulaInMarkdown) {
  std::mt19937 random(3);
  for (int i = 0; i < 4000; ++i) {
    const Block formula = {.kind = BlockKind::formula, .text = {{nasty_text(random), Style::maths}}};
    const std::string markdown =
        markdown_of({formula, {.text = {{"a "}, formula.text[0], {" "}, {"<b>", Style::code}}}});
    ASSERT_THAT(read_markdown(markdown).elements, ElementsAre("body", "code", "display", "math", "p", "p"))
        << markdown;
  }
}

TEST(NastyText, StaysTextInHtml) {
  std::mt19937 random(4);
  for (int i = 0; i < 300; ++i) {
    const std::string text = nasty_text(random);
    std::vector<Place> places = places_for({{text}});
    places.push_back({{.kind = BlockKind::code, .text = {{text}}}, {}, {"pre", "code"}});
    places.push_back({{.kind = BlockKind::formula, .text = {{text}}}, {}, {"div"}});
    places.push_back(
        {{.kind = BlockKind::picture, .text = {{text}}, .label = text}, {}, {"figure", "img", "p"}});
    for (Place& place : places) {
      const FigureLink link = [&](const Page&, int) { return text; };
      const Reading reading = read_html(written(Format::html, {{.blocks = {place.block}}}, link, text));
      place.in_html.insert({"html", "head", "meta", "meta", "meta", "title", "body", "main", "section"});
      ASSERT_EQ(squeezed(reading.text), squeezed(text + ' ' + text));
      ASSERT_EQ(reading.elements, place.in_html) << text;
    }
  }
}

using Parse = std::function<std::vector<Block>(const std::string&)>;

const Parse kGranite = [](const std::string& answer) { return doctags(answer); };
const Parse kSmol = [](const std::string& answer) { return doctags(answer, smol_has); };
const Parse kFalcon = [](const std::string& answer) { return parse_plain(pieces_of(answer)); };
const Parse kGeneral = [](const std::string& answer) { return parse_markdown(pieces_of(answer)); };

void expect_every_word_kept(const Parse& parse, const Strings& marks) {
  std::mt19937 random(5);
  for (int i = 0; i < 1000; ++i) {
    std::string answer;
    Strings words;
    for (int count = random() % 40; count > 0; --count) {
      answer +=
          random() % 4 == 0 ? words.emplace_back("W" + std::to_string(count) + "w") : any_of(marks, random);
    }
    const Page page = {.blocks = parse(answer)};
    const std::string json = page_to_json(page, {});
    for (const std::string& word : words) ASSERT_THAT(json, HasSubstr(word)) << answer;
    ASSERT_EQ(page_from_json(json), page) << answer;
    if (i % 4 == 0) read_html(written(Format::html, {page}));
  }
}

TEST(RandomAnswers, LoseNoWordOfDocTags) {
  Strings marks = {"<fcel>", "<ecel>",  "<lcel>",   "<ucel>", "<xcel>",  "<ched>",  "<srow>", "<nl>",
                   "<nl>",   "<image>", "<link_1>", "<_C_>",  "<loc_7>", "<rec_8>", "<",      ">",
                   "\n",     " ",       "$",        "$$",     " .",      "· ",      "1. ",    "\xE5"};
  for (const std::string name :
       {"doctag", "text", "title", "section_header_level_2", "list_item", "unordered_list", "ordered_list",
        "code", "formula", "otsl", "document_index", "picture", "chart", "caption", "checkbox_selected",
        "form", "key_0", "page_footer"}) {
    marks.insert(marks.end(), {"<" + name + ">", "<" + name + ">" + kBox, "</" + name + ">"});
  }
  expect_every_word_kept(kGranite, marks);
  expect_every_word_kept(kSmol, marks);
}

TEST(RandomAnswers, LoseNoWordOfPlainTextOrMarkdown) {
  const Strings marks = {
      "<table>", "<table><tr>", "</table>",  "<tr>",   "</tr>",     "<td>",    "<td rowspan=2 colspan=2>",
      "</td>",   "<th>",        "<caption>", "<sup>",  "$",         "$$",      "\\[",
      "\\]",     "\\(",         "\\)",       "\\",     "\n",        "\n",      "\n\n",
      " ",       "    ",        "|",         "|",      "\n|-|-|\n", "\n-|-\n", "\n```\n",
      "```",     "`",           "*",         "**",     "\n# ",      "\n- ",    "\n1. ",
      "\n> ",    "[",           "]",         "](",     ")",         "]: ",     "&",
      ";",       "<",           "\xE5",      "\n---\n"};
  expect_every_word_kept(kFalcon, marks);
  expect_every_word_kept(kGeneral, marks);
}

// Quadratic time or recursion would not get through these.
TEST(HugeAnswers, GiveFilesInProportion) {
  constexpr int kCount = 20'000;
  const std::pair<Parse, std::string> answers[] = {
      {kGranite, times(kCount, "<unordered_list><list_item>a") + "z"},
      {kGranite, "<otsl>" + times(kCount, "<fcel>") + times(kCount, "<nl><ucel><fcel>") + "z"},
      {kFalcon, times(kCount, "\\( \\[ $a <table <td a=\"") + "z"},
      {kFalcon, "<table><tr>" + times(kCount / 10, "<td rowspan=9999 colspan=9999>") +
                    times(kCount / 10, "<tr><td>") + "z"},
      {kGeneral, times(kCount, "> - ") + times(kCount, "*a ") + "z"},
      {kGeneral, times(kCount, "a|") + '\n' + times(kCount, "-|") + times(kCount, "\na|") + "z"}};
  for (const auto& [parse, answer] : answers) {
    const std::vector<Page> pages = {{.blocks = parse(answer)}};
    ASSERT_THAT(plain_text(pages[0].blocks.back()), testing::EndsWith("z"));
    for (const Format format : {Format::md, Format::txt, Format::html}) {
      EXPECT_LT(written(format, pages).size(), 50 * answer.size());
    }
  }
}

}  // namespace
}  // namespace fovea::documents::markup_test
