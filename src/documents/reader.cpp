#include "fovea/documents/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "documents/attempt.h"
#include "documents/concerns.h"
#include "documents/markup/markup.h"
#include "documents/prediction.h"
#include "documents/scan/scan.h"
#include "fovea/io.h"
#include "fovea/model.h"

namespace fovea::documents {

/// The prompt that makes a model read a page, and the parser for its output.
struct ReadingConvention {
  std::string prompt;  ///< empty for a general model
  std::function<std::vector<Block>(std::span<const AnswerToken>)> parse;
  float doubtful_below = 0;           ///< a block's confidence
  bool prefers_cleaned_page = false;  ///< it reads better without margins and dot leaders
  std::optional<TokenId> empty_cell;  ///< banned in tables of contents
};

namespace {

// granite-docling stays above 0.97 on clean pages. A general model also chooses its wording.
constexpr float kDoubtfulTranscript = 0.9F;
constexpr float kDoubtfulAnswer = 0.5F;

ReadingConvention convention_of(const Model& model) {
  const std::optional<OcrConvention>& ocr = model.info().ocr;
  if (!ocr) return {"", parse_markdown, kDoubtfulAnswer};
  if (ocr->markup == OcrConvention::Markup::plain) return {ocr->prompt, parse_plain, kDoubtfulTranscript};

  const HasToken has_token = [model](std::string_view tag) { return model.tokenize(tag, true).size() == 1; };
  const auto parse = [has_token](std::span<const AnswerToken> pieces) {
    return parse_doctags(pieces, has_token);
  };
  ReadingConvention convention{ocr->prompt, parse, kDoubtfulTranscript, true};
  if (has_token("<ecel>")) convention.empty_cell = model.tokenize("<ecel>", true).front();
  return convention;
}

constexpr int kUsualMostTokens = 8192;
constexpr int kMostRetries = 2;

// Raise it when the same page and model would give another result, so that resumed jobs read pages again.
constexpr int kReaderRevision = 2;

/// A page as the model is shown it.
struct ModelView {
  Scan scan;
  RgbImage tidied;  ///< the scan's pixels without dot leaders; empty if it has none
  Box frame = kWholePage;
  Sampling sampling;
};

void place_on_page(Block& block, const Box& frame) {
  if (block.box)
    block.box = Box{on_page(block.box->top_left, frame), on_page(block.box->bottom_right, frame)};
  if (!block.corners) return;
  for (Point& corner : *block.corners) corner = on_page(corner, frame);
}

/// The figures are limited to twice the page's area, which only a misreading exceeds.
void cut_out_figures(const RgbImage& pixels, Page& page, const std::stop_token& stop) {
  const std::size_t most_bytes = 2 * pixels.pixels.size();
  std::size_t bytes = 0;
  std::vector<Box> dropped;
  for (Block& block : page.blocks) {
    if (block.kind != BlockKind::picture || !block.box) continue;
    throw_if_stopped(stop);
    const RgbImage figure = dropped.empty() ? crop(pixels, *block.box) : RgbImage();
    bytes += figure.pixels.size();
    if (bytes > most_bytes) {
      dropped.push_back(*block.box);
    } else {
      block.figure = to_png(figure);
    }
  }
  if (dropped.empty()) return;
  page.concerns.push_back(
      {Concern::Kind::dropped_figure,
       fmt::format("the figures add up to over twice the page, so {} of them got no file", dropped.size()),
       dropped.front()});
}

}  // namespace

struct ReaderState {
  Model model;
  ReadOptions options;
  ReadingConvention convention;
};

namespace {

/// Reads one page, in as many attempts as it needs.
class PageReading {
 public:
  PageReading(const ReaderState& state, const PageEvents& events, const std::stop_token& stop)
      : model_(state.model),
        options_(state.options),
        convention_(state.convention),
        events_(events),
        stop_(stop) {}

  Page run(RenderedPage rendered) {
    prediction_ = prediction_from(rendered.text_layer);
    if (is_transcript()) text_layer_ = std::move(rendered.text_layer);
    ModelView view =
        view_of(options_.straightens ? prepare_scan(rendered.pixels) : scan_as_it_is(rendered.pixels));
    const Scan& scan = view.scan;
    if (scan.is_turn_certain) rendered.pixels = {};
    if (events_.on_page) events_.on_page(scan.pixels);
    Page page{.number = rendered.number,
              .size = scan.pixels.size,
              .is_blank = scan.is_blank,
              .concerns = std::move(rendered.concerns)};
    if (page.is_blank) return page;

    Attempt best = attempt(view, view.sampling);
    leave_loops(view, best);
    if (!scan.is_turn_certain && is_transcript()) try_other_turns(rendered.pixels, view, best);
    // With the margins restored, the tile boundaries fall elsewhere, and the model seldom fails twice.
    if (best.is_suspect && std::exchange(view.frame, kWholePage) != kWholePage) {
      Attempt other = attempt(view, view.sampling);
      if (other.is_better_than(best)) best = std::move(other);
    }

    page.size = scan.pixels.size;
    page.turn = scan.turn;
    page.skew = scan.skew;
    page.attempts = attempts_;
    std::ranges::move(concerns_of(best, scan.ink), std::back_inserter(page.concerns));
    page.blocks = std::move(best.blocks);
    cut_out_figures(scan.pixels, page, stop_);
    return page;
  }

 private:
  /// Another prompt may ask for only a part of the page.
  bool is_transcript() const { return options_.prompt == convention_.prompt; }

  ModelView view_of(Scan scan) const {
    constexpr int kMostLinesForALeader = 5;
    ModelView view{std::move(scan)};
    if (view.scan.is_blank || !options_.straightens || !convention_.prefers_cleaned_page || !is_transcript())
      return view;
    view.frame = without_margins(view.scan.pixels);
    view.tidied = view.scan.pixels;
    const int leaders = erase_leaders(view.tidied);
    if (leaders == 0) view.tidied = {};
    if (convention_.empty_cell && leaders * kMostLinesForALeader > view.scan.ink.lines)
      view.sampling.logit_bias = {{*convention_.empty_cell, -std::numeric_limits<float>::infinity()}};
    return view;
  }

  /// If the ink does not show the page's orientation, the model's confidence in each rotation decides.
  void try_other_turns(const RgbImage& original, ModelView& view, Attempt& best) {
    const int first_turn = view.scan.turn;
    for (const int further : {180, 90, 270}) {
      if (!best.is_suspect) return;
      ModelView turned = view_of(prepare_scan(original, first_turn + further));
      Attempt other = attempt(turned, turned.sampling);
      if (other.is_suspect || !other.has_text) continue;
      best = std::move(other);
      view = std::move(turned);
      if (events_.on_page) events_.on_page(view.scan.pixels);
    }
  }

  void leave_loops(const ModelView& view, Attempt& best) {
    Sampling sampling = view.sampling;
    std::optional<Loop> loop = best.loop;
    for (int retries = 0; loop && retries < kMostRetries; ++retries) {
      sampling =
          sampling_after_loop(*loop, sampling, [&](TokenId token) { return model_.token_bytes(token); });
      Attempt other = attempt(view, sampling);
      loop = other.loop;
      if (other.is_better_than(best)) best = std::move(other);
    }
  }

  Attempt attempt(const ModelView& view, const Sampling& sampling) {
    constexpr int kSpareLines = 4;
    Attempt result;
    std::vector<AnswerToken> pieces;
    LoopGuard guard({.lines = view.scan.ink.lines + kSpareLines});

    GenerationOptions generation{.sampling = sampling,
                                 .max_tokens = options_.max_tokens,
                                 .logprobs = 0,
                                 .use_cache = options_.uses_cache,
                                 .stop = stop_,
                                 .speculate = options_.speculates,
                                 .prediction = prediction_};
    generation.cache_salt = options_.cache_salt;
    generation.on_progress = events_.on_progress;
    // It never sees the stop token, which is no part of the text.
    generation.cuts_answer = [&](int /*choice*/, const Completion& so_far) {
      const GeneratedToken& token = so_far.tokens.back();
      pieces.push_back({model_.token_bytes(token.id), token.logprob});
      if (events_.on_token) events_.on_token(static_cast<int>(pieces.size()));
      if (options_.guards_loops) result.loop = guard.add(token.id, pieces.back().bytes);
      return result.loop.has_value();
    };
    const RgbImage& pixels = view.tidied.pixels.empty() ? view.scan.pixels : view.tidied;
    const Prompt prompt{
        .messages = {{"user", {Image::from_pixels(crop(pixels, view.frame), "the page"), options_.prompt}}},
        .image_budget = options_.image_budget};
    const Completion completion = model_.generate(prompt, generation);
    ++attempts_;
    if (events_.on_attempt) events_.on_attempt(completion);

    if (result.loop) pieces.resize(result.loop->keep);
    result.finish = completion.finish_reason;
    result.blocks = convention_.parse(pieces);
    for (Block& block : result.blocks) place_on_page(block, view.frame);
    result.judge(convention_.doubtful_below, text_layer_, is_transcript() ? view.scan.ink.prose_lines : 0);
    return result;
  }

  std::vector<Concern> concerns_of(const Attempt& best, const Ink& ink) const {
    using Kind = Concern::Kind;
    std::vector<Concern> concerns;
    if (best.loop) {
      concerns.push_back({Kind::loop, "the model kept repeating itself; the text ends where that began"});
    } else if (best.finish == FinishReason::max_tokens) {
      concerns.push_back(
          {Kind::cut_short, fmt::format("the text was cut at the limit of {} tokens", *options_.max_tokens)});
    } else if (best.finish == FinishReason::context_full) {
      concerns.push_back({Kind::cut_short, "the text was cut because the context was full"});
    } else if (best.lacks_text) {
      concerns.push_back({Kind::no_text, "the page is not blank, but no text was found"});
    }
    const bool has_failed = !concerns.empty();
    note_doubtful_blocks(best.blocks, convention_.doubtful_below, concerns);
    if (is_transcript() && !has_failed) {
      note_uncovered_ink(best.blocks, ink, concerns);
      note_missing_words(best.blocks, text_layer_, concerns);
    }
    return concerns;
  }

  Model model_;
  const ReadOptions& options_;
  const ReadingConvention& convention_;
  const PageEvents& events_;
  const std::stop_token& stop_;
  std::string text_layer_;
  std::string prediction_;
  int attempts_ = 0;
};

}  // namespace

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
  return PageReading(*state_, events, stop).run(std::move(page));
}

}  // namespace fovea::documents
