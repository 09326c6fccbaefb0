#pragma once

#include <functional>
#include <stop_token>

#include "documents/model_reader.h"
#include "fovea/documents/reader.h"

// Reads a born-digital page from its text layer. sheet.h turns the layer into level words and rules,
// regions.h finds tables, figures, margins and columns, paragraphs.h and table.h give those their structure,
// and blocks.h makes the blocks. The model is asked only about formulas and unclear tables (model_help.h),
// and about pictures of text (pictured_text.h).

namespace fovea::documents {

/// The longer side, in pixels, of a page that is read from its text layer.
inline constexpr int kLayerSide = 2048;

/// Whether the page has visible text, most of which decodes, or else draws nothing that could be text.
bool is_sound(const PageLayer& layer);

/// The model for one page. The first call may load it.
struct PageModel {
  std::function<ModelReader&()> get;
  std::function<int()> attempts;  ///< loads nothing
};

/// Takes a page that has a `layer`.
Page read_layer(RenderedPage page, const PageModel& model, const ReadOptions& options,
                const PageEvents& events, const std::stop_token& stop);

}  // namespace fovea::documents
