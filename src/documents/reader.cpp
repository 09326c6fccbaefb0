#include "fovea/documents/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "documents/model_reader.h"
#include "documents/scan_reading.h"

namespace fovea::documents {
namespace {

constexpr int kUsualMostTokens = 8192;

// Raise it when the same page and model would give another result, so that resumed jobs read pages again.
constexpr int kReaderRevision = 2;

}  // namespace

struct ReaderState {
  Model model;
  ReadOptions options;
  ReadingConvention convention;
};

int render_side(const Model& model, const ImageBudget& budget) {
  constexpr Size kA4{1654, 2339};  // at 200 dpi, for models that take a picture of any size
  constexpr int kLeastForInk = 1024;
  const Size used = model.image_cost(kA4, budget).size;

  // A model that squeezes the page into a square still needs that width.
  const int for_width = used.width * kA4.height / kA4.width;
  return std::max(kLeastForInk, for_width > used.height * 1.05 ? for_width : used.height);
}

Reader::Reader(Model model, ReadOptions options) {
  if (!model.info().reads_images) throw Error("this model reads only text, so it cannot read pages");
  ReadingConvention convention = convention_of(model);
  if (options.prompt.empty()) options.prompt = convention.prompt;
  if (options.prompt.empty()) {
    throw Error(
        "this model has no prompt of its own for pages; give it a prompt such as \"Convert this page to "
        "Markdown.\"");
  }
  options.max_tokens = options.max_tokens.value_or(kUsualMostTokens);
  state_ =
      std::make_shared<ReaderState>(ReaderState{std::move(model), std::move(options), std::move(convention)});
}

bool Reader::is_document_model(const Model& model) {
  return model.info().reads_images && !convention_of(model).prompt.empty();
}

int Reader::render_side() const {
  return documents::render_side(state_->model, state_->options.image_budget);
}

std::string Reader::settings() const {
  const ReadOptions& options = state_->options;
  const ImageBudget& budget = options.image_budget;
  return fmt::format("revision={} side={} tokens={} budget={}-{},{} straightens={} guards_loops={} prompt={}",
                     kReaderRevision, render_side(), *options.max_tokens, budget.min_tokens.value_or(0),
                     budget.max_tokens.value_or(0), budget.low_detail, options.straightens,
                     options.guards_loops, options.prompt);
}

Page Reader::read(const Document& document, int number, const PageEvents& events,
                  const std::stop_token& stop) const {
  RenderedPage page = document.page(number, render_side(), stop);
  page.text_layer = document.text_layer(number, stop);
  return read(std::move(page), events, stop);
}

Page Reader::read(RenderedPage page, const PageEvents& events, const std::stop_token& stop) const {
  ModelReader model(state_->model, state_->convention, state_->options, events, stop);
  return read_scan(std::move(page), model, state_->options, events, stop);
}

}  // namespace fovea::documents
