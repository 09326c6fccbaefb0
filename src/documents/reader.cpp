#include "fovea/documents/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "documents/layer/layer_reading.h"
#include "documents/model_reader.h"
#include "documents/on_demand.h"
#include "documents/scan_reading.h"
#include "documents/tesseract/tesseract.h"
#include "documents/tidy/tidy.h"

namespace fovea::documents {

struct ReadyModel {
  Model model;
  ReadOptions options;  ///< with the prompt that the model gets
  ReadingConvention convention;
};

namespace {

constexpr int kUsualMostTokens = 8192;

// Raise it when the same page and model would give another result, so that resumed jobs read pages again.
constexpr int kReaderRevision = 2;

ReadyModel ready_to_read(Model model, ReadOptions options) {
  if (!model.info().reads_images) throw Error("this model reads only text, so it cannot read pages");
  ReadingConvention convention = convention_of(model);
  if (options.prompt.empty()) options.prompt = convention.prompt;
  if (options.prompt.empty() && !model.info().ocr) {
    throw Error(
        "this model has no prompt of its own for pages; give it a prompt such as \"Convert this page to "
        "Markdown.\"");
  }
  return {std::move(model), std::move(options), std::move(convention)};
}

ReadOptions completed(ReadOptions options) {
  if (options.turn && (*options.turn % 90 != 0 || *options.turn < 0 || *options.turn > 270))
    fail("a page can be turned by 0, 90, 180 or 270 degrees, not {}", *options.turn);
  require_languages(options.languages);
  options.max_tokens = options.max_tokens.value_or(kUsualMostTokens);
  options.uses_text_layer = options.uses_text_layer && options.prompt.empty();
  return options;
}

}  // namespace

struct ReaderState {
  ReaderState(ReadOptions complete, std::function<ReadyModel()> load)
      : options(std::move(complete)), model(std::move(load)) {}

  const ReadOptions options;
  OnDemand<ReadyModel> model;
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
  options = completed(std::move(options));
  state_ = std::make_shared<ReaderState>(
      options, [ready = ready_to_read(std::move(model), options)] { return ready; });
}

Reader::Reader(std::function<Model()> load, ReadOptions options) {
  options = completed(std::move(options));
  state_ = std::make_shared<ReaderState>(
      options, [load = std::move(load), options] { return ready_to_read(load(), options); });
}

bool Reader::uses_text_layer() const {
  return state_->options.uses_text_layer;
}

bool Reader::is_document_model(const Model& model) {
  return model.info().reads_images && model.info().ocr.has_value();
}

int Reader::render_side() const {
  const auto& [model, options, convention] = state_->model.get();
  const int usable = documents::render_side(model, options.image_budget), makers = convention.ocr.page_side;
  if (makers == 0 || options.prompt != convention.prompt) return usable;
  // A crop can have more detail than the model could take of a whole page.
  return convention.ocr.reads_regions ? makers : std::min(makers, usable);
}

std::string Reader::settings() const {
  const ReadOptions& options = uses_text_layer() ? state_->options : state_->model.get().options;
  const ImageBudget& budget = options.image_budget;
  std::string text =
      fmt::format("revision={} {} tokens={} budget={}-{},{} straightens={} guards_loops={} prompt={}",
                  kReaderRevision, uses_text_layer() ? "text_layer" : fmt::format("side={}", render_side()),
                  *options.max_tokens, budget.min_tokens.value_or(0), budget.max_tokens.value_or(0),
                  budget.low_detail, options.straightens, options.guards_loops, options.prompt);
  if (options.languages != ReadOptions().languages)
    text.insert(0, fmt::format("languages={} ", options.languages));
  if (!options.adapter_scales.empty())
    text.insert(0, fmt::format("adapters={} ", fmt::join(options.adapter_scales, ",")));
  if (options.turn) text.insert(0, fmt::format("turn={} ", *options.turn));
  if (uses_text_layer()) return text;
  const ReadingConvention& convention = state_->model.get().convention;
  if (convention.ocr.reads_regions && options.prompt == convention.prompt) text.insert(0, "regions ");
  return text;
}

RenderedPage Reader::render(const Document& document, int number, const std::stop_token& stop) const {
  std::optional<PageLayer> layer = uses_text_layer() ? document.layer(number, stop) : std::nullopt;
  if (!layer || !is_sound(*layer)) {
    RenderedPage page = document.page(number, render_side(), stop);
    if (!uses_text_layer()) page.text_layer = document.text_layer(number, stop);
    return page;
  }
  RenderedPage page = document.page(number, kLayerSide, stop);
  page.layer = std::move(layer);
  // A book's left and right pages have different headers.
  for (int earlier = std::max(1, number - 2); earlier < number; ++earlier)
    page.earlier_text += document.text_layer(earlier, stop) + '\n';
  return page;
}

Page Reader::read(const Document& document, int number, const PageEvents& events,
                  const std::stop_token& stop) const {
  return read(render(document, number, stop), events, stop);
}

Page Reader::read(RenderedPage rendered, const PageEvents& events, const std::stop_token& stop) const {
  std::optional<ModelReader> reader;
  const PageModel model{
      .get = [&]() -> ModelReader& {
        const ReadyModel& ready = state_->model.get();
        return reader ? *reader : reader.emplace(ready.model, ready.convention, ready.options, events, stop);
      },
      .attempts = [&] { return reader ? reader->attempts() : 0; }};
  Page page = rendered.layer && uses_text_layer()
                  ? read_layer(std::move(rendered), model, state_->options, events, stop)
                  : read_scan(std::move(rendered), model.get(), state_->model.get().options, events, stop);
  tidy_page(page);
  return page;
}

}  // namespace fovea::documents
