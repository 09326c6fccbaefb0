#include "documents/layer/layer_reading.h"

#include <fmt/core.h>

#include "base/error.h"
#include "documents/concerns.h"
#include "documents/figures.h"
#include "documents/layer/model_help.h"
#include "documents/layer/pictured_text.h"
#include "documents/markup/text.h"
#include "documents/scan/steps.h"
#include "documents/tidy/letters.h"

namespace fovea::documents {
namespace {

/// One unknown glyph by itself is mostly an icon or a large bracket.
void note_unknown_letters(const std::vector<layer::LayerBlock>& blocks, std::vector<Concern>& concerns) {
  std::optional<Box> first;
  int count = 0;
  for (const layer::LayerBlock& made : blocks) {
    const std::string text = markup::on_one_line(plain_text(made.block));
    for (const std::string_view word : split_at(text, " ")) {
      if (count_characters(word) > 1 && layer::count_unknown(word) > 0 && count++ == 0)
        first = made.block.box;
    }
  }
  if (count == 0) return;
  concerns.push_back(
      {Concern::Kind::text_layer,
       fmt::format("the PDF does not say which letters it draws in {} word{}; U+FFFD stands for them", count,
                   count == 1 ? "" : "s"),
       first});
}

/// A formula on one line loses nothing as plain text.
void note_flat_text(const layer::LayerBlock& made, std::vector<Concern>& concerns) {
  const bool is_table = made.block.kind == BlockKind::table;
  if (layer::lines_of(made.words).size() == 1) return;
  concerns.push_back({Concern::Kind::text_layer,
                      is_table
                          ? "a table has all its words, but its columns are unclear"
                          : "a formula has all its signs, but not their layout, since the model misread it",
                      made.block.box});
}

}  // namespace

bool is_sound(const PageLayer& layer) {
  constexpr std::size_t kMostRulesOnABlankPage = 2;
  std::size_t all = 0, unknown = 0;
  for (const LayerWord& word : layer.words) {
    if (!word.is_visible) continue;
    all += count_characters(word.text);
    unknown += layer::count_unknown(word.text);
  }
  if (all > 0) return 3 * unknown < all;
  return layer.shapes.size() <= kMostRulesOnABlankPage &&
         std::ranges::all_of(layer.shapes,
                             [](const LayerShape& shape) { return shape.kind == LayerShape::Kind::rule; });
}

Page read_layer(RenderedPage rendered, const PageModel& model, const ReadOptions& options,
                const PageEvents& events, const std::stop_token& stop) {
  PageLayer& found = *rendered.layer;
  const std::vector<Box> garbled = layer::hide_garbled_text(found);
  const layer::Sheet sheet = layer::sheet_of(found);
  const int level_turn = sheet.is_vertical ? 0 : sheet.turn;
  Page page{.number = rendered.number,
            .turn = options.turn.value_or(options.straightens ? level_turn : 0),
            .concerns = std::move(rendered.concerns)};
  const RgbImage pixels = turned(std::move(rendered.pixels), page.turn);
  page.size = pixels.size;
  if (events.on_page) events.on_page(pixels);

  std::vector<layer::LayerBlock> blocks = layer::blocks_of(sheet, page.number, rendered.earlier_text);
  const layer::LayerPage context{sheet, pixels, page.turn, model, options, stop};
  std::vector<Concern> concerns;
  for (layer::LayerBlock& made : blocks) {
    throw_if_stopped(stop);
    made.block.box = sheet.box_of(made.area.grown(sheet.body.size / 6), page.turn);
    if (made.wants_model && !layer::ask_model_about(made, context)) note_flat_text(made, concerns);
  }
  note_unknown_letters(blocks, concerns);
  name_places(concerns);
  page.concerns.insert(page.concerns.end(), concerns.begin(), concerns.end());
  for (layer::LayerBlock& made : blocks) page.blocks.push_back(std::move(made.block));
  layer::add_pictured_text(page, garbled, context);
  page.attempts = model.attempts();
  page.is_blank = page.blocks.empty();
  cut_out_figures(pixels, page, stop);
  return page;
}

}  // namespace fovea::documents
