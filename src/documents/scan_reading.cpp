#include "documents/scan_reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/strings.h"
#include "documents/concerns.h"
#include "documents/figures.h"
#include "documents/page_piece.h"
#include "documents/prediction.h"
#include "documents/tesseract/orientation.h"

namespace fovea::documents {
namespace {

void add_piece(PieceText text, const Box& frame, const Projection& to_original, Page& page) {
  // A receipt or a screenshot has no running text, which most formats would leave out.
  const bool is_strip = 9 * page.size.width < 5 * page.size.height;
  for (Block& block : text.blocks) {
    if (is_strip && is_header_or_footer(block)) block.kind = BlockKind::text;
    place_on_page(block, frame);
    page.blocks.push_back(std::move(block));
  }
  for (Concern& concern : text.concerns) {
    if (concern.box || frame != kWholePage) concern.box = on_page(concern.box.value_or(kWholePage), frame);
    page.concerns.push_back(std::move(concern));
  }
  for (PlacedWord& word : text.words) {
    for (Point& corner : word.corners) corner = to_original(on_page(corner, frame));
    page.words.push_back(std::move(word));
  }
}

/// Without its language, Tesseract could not check the model's reading.
void note_foreign_script(const std::string& script, const ReadOptions& options, Page& page) {
  const std::string language = language_of_script(script);
  const std::vector<std::string_view> chosen = split_at(options.languages, "+");
  if (page.concerns.empty() || language.empty() || std::ranges::count(chosen, language) > 0) return;
  const auto follows_from_it = [](const Concern& concern) {
    using enum Concern::Kind;
    return concern.kind == disagreement || concern.kind == doubtful_block || concern.kind == uncovered_ink;
  };
  std::erase_if(page.concerns, follows_from_it);
  page.concerns.push_back(
      {Concern::Kind::missing_language,
       fmt::format(
           "the page seems to be in the {} script, so its text is unchecked; read it with a language such "
           "as {}, which the package {} has",
           script, language, package_of_language(language))});
}

}  // namespace

Page read_scan(RenderedPage rendered, ModelReader& model, const ReadOptions& options,
               const PageEvents& events, const std::stop_token& stop) {
  Tesseract tesseract(options.languages, stop);
  const UprightPage upright =
      options.straightens
          ? set_upright(std::move(rendered.pixels), options.turn, tesseract, stop)
          : UprightPage{turned(scan_as_it_is(std::move(rendered.pixels)), options.turn.value_or(0))};
  const Scan& scan = upright.scan;
  if (events.on_page) events.on_page(scan.pixels);
  Page page{.number = rendered.number,
            .size = scan.pixels.size,
            .turn = scan.turn,
            .skew = scan.skew,
            .paper = upright.paper,
            .is_blank = scan.is_blank,
            .concerns = std::move(rendered.concerns)};
  if (page.is_blank) return page;

  const bool is_transcript = options.prompt == model.convention().prompt;
  const std::string prediction = prediction_from(rendered.text_layer);
  const auto read = [&](const Scan& piece) {
    return is_transcript ? transcribe(piece, prediction, model, tesseract, options)
                         : answer_about(piece, prediction, model, options);
  };
  for (const Box& frame : options.straightens ? pieces_of(scan) : std::vector{kWholePage}) {
    if (frame == kWholePage) {
      add_piece(read(scan), frame, scan.to_original, page);
    } else if (const Scan piece = scan_as_it_is(crop(scan.pixels, frame)); !piece.is_blank) {
      add_piece(read(piece), frame, scan.to_original, page);
    }
  }
  page.attempts = model.attempts();
  name_places(page.concerns);
  if (page.blocks.empty() && page.concerns.empty())
    page.concerns.push_back({Concern::Kind::no_text, "the page is not blank, but no text was found"});
  if (is_transcript) note_foreign_script(upright.foreign_script, options, page);
  if (is_transcript && !options.uses_text_layer)
    note_missing_words(page.blocks, rendered.text_layer, page.concerns);
  cut_out_figures(scan.pixels, page, stop);
  return page;
}

}  // namespace fovea::documents
