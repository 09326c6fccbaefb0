// An input is a model's answer, which is read in each markup; or a page as JSON.

#include "documents/markup/markup.h"

#include "fovea/documents/loop_guard.h"
#include "fovea/documents/writer.h"
#include "fovea/types/error.h"
#include "fuzz/pages.h"

namespace fovea::fuzz {
namespace {

using documents::AnswerToken;
using documents::Page;

/// Tags are whole tokens in some vocabularies and spelt out in others, so here some are and some are not.
bool is_one_token(std::string_view tag) {
  return tag.size() % 3 != 0 && !tag.starts_with("<loc_");
}

/// What is no token comes in pairs of bytes, which straddle characters.
std::vector<AnswerToken> pieces_of(std::string_view answer) {
  std::vector<AnswerToken> pieces;
  while (!answer.empty()) {
    const std::string_view tag = answer.substr(0, answer[0] == '<' ? answer.substr(0, 32).find('>') + 1 : 0);
    const std::size_t size = !tag.empty() && is_one_token(tag) ? tag.size()
                             : answer.find('<', 1) == 1        ? 1
                                                               : 2;
    pieces.push_back({std::string(answer.substr(0, size)), -0.01F * static_cast<float>(pieces.size() % 7)});
    answer.remove_prefix(pieces.back().bytes.size());
  }
  return pieces;
}

void read_answer(std::string_view answer) {
  const std::vector<AnswerToken> pieces = pieces_of(answer);
  documents::LoopGuard guard({.longest_cycle = 16, .tokens = 20, .lines = 4});
  for (std::size_t count = 0; const AnswerToken& piece : pieces) {
    const auto loop =
        guard.add(static_cast<TokenId>(std::hash<std::string>()(piece.bytes) >> 48), piece.bytes);
    require(++count >= (loop ? loop->keep : 0), "a loop lies within the answer");
  }
  for (const auto& blocks : {documents::parse_doctags(pieces, is_one_token), documents::parse_plain(pieces),
                             documents::parse_markdown(pieces), documents::parse_grounded(pieces),
                             documents::parse_formula(pieces)}) {
    const Page page = {.blocks = blocks};
    write_all_formats(page);
    require(documents::page_from_json(documents::page_to_json(page, {})) == page,
            "a page reads back from JSON");
  }
}

void run_markup(std::string_view input) {
  if (input.starts_with("{\"")) return write_all_formats(documents::page_from_json(input));
  try {
    read_answer(input);
  } catch (const Error& error) {
    require(false, std::string("any answer can be read: ") + error.what());
  }
}

Strings markup_seeds() {
  Strings seeds = {
      "<doctag><title><loc_1><loc_2><loc_30><loc_40>A ( b ) .</title><section_header_level_2>2.1 $x^2$"
      "</section_header_level_2><page_footer>1 A note at the foot.</page_footer></doctag>",
      "<ordered_list><list_item>1. a</list_item><unordered_list><list_item>• b</list_item></unordered_list>"
      "</ordered_list><code><_C_>a\n b</code><formula>$$a$$</formula><checkbox_selected>c",
      "<otsl><loc_0><loc_0><loc_9><loc_9><ched>a<lcel><nl><fcel>b . . . . 3<ecel><nl><ucel><xcel><nl>"
      "<caption>c</caption></otsl><picture><loc_1><loc_1><loc_2><loc_2><bar_chart><fcel>1</picture>",
      "a \\(b\\) $c$\n\n\\[d\\]<table><caption>e</caption><thead><tr><th colspan=\"2\">f&amp;&#233;</th></tr>"
      "</thead><tr><td rowspan=2>g<sup>2</sup><br></td><td>h</td></tr></table>",
      "# a\n\n1. *b* **c** `d`\n   - [x] e\n\n> f\n\n| g | h |\n|---|:-:|\n| i | j \\| | k "
      "|\n\n```c\nl\n```\n",
      "```markdown\n## é [a](b) <c> www.d_e_\n---\n$$\nf\n$$\n```",
      "![title](1,2,30,40) ## a\n![text](5,6,7,8) \\$b^{2}\\$\n![text+](9,8,7,6000) c\n![list](0,0,9,9)\n- "
      "d\n- e\n"
      "![image](1,1,2,2) f\n![formula](1,1,2,2) $$g$$\n![code](1,1,2,2)\n h\n![page_number](1,1,2,2) 3",
      "a\n\n<fcel>b \\(c\\)<lcel><nl>\n<ucel><xcel><nl><ecel><fcel>d\n\n<img "
      "src=\"images/bbox_1_2_30_40.jpg\" />"};
  for (const std::size_t index : {1, 2}) {
    const Page page = {.blocks = parse_doctags(pieces_of(seeds[index]), is_one_token)};
    seeds.push_back(page_to_json(page, {}));
  }
  return seeds;
}

}  // namespace

const Target kMarkup = {"markup", run_markup, markup_seeds, R"(<text> </text> <title> <footnote> <page_header>
  <list_item> <ordered_list> </ordered_list> <checkbox_unselected> <code> </code> <smiles> <formula> <caption>
  <otsl> </otsl> <document_index> <picture> <chart> <fcel> <ecel> <ched> <rhed> <srow> <lcel> <ucel> <xcel> <nl>
  <form> <key_1> <group> <page_break> <link_1> <loc_7> <loc_-1> <rec_8> <table> </table> <tr> </tr> <td> <th
  rowspan=999 colspan=999 <tbody> <sub> <p> &#x &nbsp; $ $$ \[ \] \( \) ``` ~~~ ** _ |-| :// www. • (iv) † 😀
  ![text](1,2,3,4) ![chart+]( ![section]( \$ <img src="images/bbox_ .jpg" />)"};

}  // namespace fovea::fuzz
