// An input is a reply of fovea-pdf, with a zero byte for the end of its first line: a drawn page, or a text
// layer, which is then laid out.

#include <fmt/core.h>

#include "base/strings.h"
#include "documents/layer/pictured_text.h"
#include "documents/source/render_reply.h"
#include "documents/tidy/tidy.h"
#include "fuzz/pages.h"
#include "pdf/protocol.h"

namespace fovea::fuzz {
namespace {

void lay_out(documents::PageLayer listed) {
  namespace layer = documents::layer;
  documents::is_sound(listed);
  layer::hide_garbled_text(listed);
  const layer::Sheet sheet = layer::sheet_of(listed);
  documents::Page page;
  for (layer::LayerBlock& made : layer::blocks_of(sheet, 1, "Annual report")) {
    made.block.box = sheet.box_of(made.area, sheet.turn);
    page.blocks.push_back(std::move(made.block));
  }
  documents::tidy_page(page);
  write_all_formats(page);
}

void read_render_reply(std::string_view input) {
  const auto [head, bytes] = Halves(input);
  documents::RenderReplyParser parser(1 << 20);
  for (const std::string_view piece : {head, std::string_view("\n"), bytes})
    parser.add({reinterpret_cast<const std::uint8_t*>(piece.data()), piece.size()});
  std::optional<documents::RenderReply> reply = parser.finish();
  if (!reply) documents::fail_as_garbled_reply();
  if (reply->head.contains("words")) return lay_out(listed_layer(*reply));
  const RgbImage pixels = drawn_page(std::move(*reply), 2).pixels;
  require(std::ssize(pixels.pixels) == 3L * pixels.size.width * pixels.size.height, "a page has its pixels");
}

void run_renderer(std::string_view input) {
  try {
    read_render_reply(input);
  } catch (const nlohmann::json::exception&) {
    documents::fail_as_garbled_reply();
  }
}

/// Each letter takes half an em, and so does each space.
std::string layer_reply(std::string_view text, int traits, std::string_view shapes = "", int angle = 0) {
  nlohmann::json words = nlohmann::json::array();
  for (std::size_t top = 100; const std::string_view line : split_at(text, "\n")) {
    for (std::size_t left = 50; const std::string_view word : split_at(line, " ")) {
      const std::size_t right = left + 5 * word.size();
      if (!word.empty())
        words.push_back({word, {left, top, right, top + 10}, 10, angle, traits | pdf::kVisible});
      left = right + 5;
    }
    top += 12;
  }
  return fmt::format(R"({{"width":600,"height":800,"words":{},"shapes":[{}]}})", words.dump(), shapes);
}

Strings renderer_seeds() {
  constexpr std::string_view kTable =
      "Name      Year      Sum\nab        2020      1.5\ncd        2021      (2)";
  return {joined_halves(R"({"bytes":18,"width":3,"height":2,"flaws":[[1,"no font"]]})", std::string(18, 'a')),
          layer_reply("Annual report\n\n2.1 Costs\n\nThey were high, and hy-\nphens end lines.\n\n• one\n  "
                      "(b) two\n☐ three",
                      pdf::kEndsInSpace, "[3,[300,300,500,500]],[2,[50,300,58,308]]"),
          layer_reply(kTable, pdf::kBold,
                      "[0,[45,99,200,99]],[0,[45,111,200,111]],[0,[45,135,200,135]],[0,[45,99,45,135]],"
                      "[0,[95,99,95,135]],[0,[200,99,200,135]],[1,[45,99,200,111]]"),
          layer_reply(std::string("Table 1: Sums\n").append(kTable).append("\n\nEnd . . . . . . 7"), 0),
          layer_reply("if (a) {\n    b = \uFFFD\uFFFD;\n}", pdf::kMonospaced),
          layer_reply("x = y + 2          (1)", pdf::kMaths | pdf::kItalic),
          layer_reply("שלום עולם 12\nשורה", 0),
          layer_reply("縦\n書\nき", pdf::kVertical, "", 90)};
}

}  // namespace

const Target kRenderer = {"renderer", run_renderer, renderer_seeds, "• - 1. (a) * † : . ___ Figure � é"};

}  // namespace fovea::fuzz
