#include "documents/scan_reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "documents/concerns.h"
#include "documents/figures.h"
#include "documents/prediction.h"

namespace fovea::documents {
namespace {

constexpr int kMostRetries = 2;

/// A page as the model is shown it.
struct ModelView {
  Scan scan;
  RgbImage tidied;  ///< the scan's pixels without dot leaders; empty if it has none
  Box frame = kWholePage;
  Sampling sampling;
};

class PageReading {
 public:
  PageReading(ModelReader& model, const ReadOptions& options, const PageEvents& events,
              const std::stop_token& stop)
      : model_(model), options_(options), convention_(model.convention()), events_(events), stop_(stop) {}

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
    page.attempts = model_.attempts();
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
      sampling = sampling_after_loop(*loop, sampling,
                                     [&](TokenId token) { return model_.model().token_bytes(token); });
      Attempt other = attempt(view, sampling);
      loop = other.loop;
      if (other.is_better_than(best)) best = std::move(other);
    }
  }

  Attempt attempt(const ModelView& view, const Sampling& sampling) {
    Attempt result = model_.read(
        view.tidied.pixels.empty() ? view.scan.pixels : view.tidied,
        {view.frame, options_.prompt, options_.image_budget, sampling, prediction_, view.scan.ink.lines});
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

  ModelReader& model_;
  const ReadOptions& options_;
  const ReadingConvention& convention_;
  const PageEvents& events_;
  const std::stop_token& stop_;
  std::string text_layer_;
  std::string prediction_;
};

}  // namespace

Page read_scan(RenderedPage page, ModelReader& model, const ReadOptions& options, const PageEvents& events,
               const std::stop_token& stop) {
  return PageReading(model, options, events, stop).run(std::move(page));
}

}  // namespace fovea::documents
