#include "fovea/documents/loop_guard.h"

#include <algorithm>
#include <functional>
#include <string>

#include "documents/markup/box_filter.h"
#include "documents/markup/layout_counter.h"

namespace fovea::documents {
namespace {

/// No real row has more equal cells side by side.
constexpr int kMostEqualCells = 64;
/// A form's empty rows are only rules, which a page's lines leave out.
constexpr int kRowsOfAnEmptyForm = 60;

}  // namespace

struct LoopDetector {
  struct SeenToken {
    TokenId id = 0;
    std::size_t index = 0;
    std::size_t key = 0;  ///< equal for equal tokens
    std::size_t box = 0;  ///< a hash of the box before it, if any
    bool ends_line = false;
    int lines = 0;  // these three are totals so far
    int cells = 0;
    int boxes = 0;
  };

  /// How many of the last tokens equal those one cycle earlier.
  struct Repetition {
    int text = 0;
    int with_boxes = 0;
  };

  std::optional<Loop> add(const markup::FilteredToken& filtered) {
    remember(filtered);
    const SeenToken& last = tokens.back();
    const int count = static_cast<int>(tokens.size());
    runs.resize(std::clamp(limits.longest_cycle, 0, count - 1) + 1);
    int proven = 0;
    for (int cycle = std::max(limits.shortest_cycle, 1); cycle < std::ssize(runs); ++cycle) {
      const SeenToken& earlier = tokens[count - 1 - cycle];
      Repetition& run = runs[cycle];
      if (earlier.key != last.key) {
        run = {};
        continue;
      }
      run = {run.text + 1, earlier.box == last.box ? run.with_boxes + 1 : 0};
      if (proven == 0 && is_loop(cycle)) proven = cycle;
    }
    return proven == 0 ? std::nullopt : std::optional(loop_of(proven));
  }

  void remember(const markup::FilteredToken& filtered) {
    for (const char byte : filtered.bytes) layout.add(byte);
    const std::hash<std::string> hash;
    const bool has_box = !filtered.box.empty();
    tokens.push_back({.id = filtered.id,
                      .index = filtered.index,
                      .key = filtered.is_whole ? static_cast<std::size_t>(filtered.id) : hash(filtered.bytes),
                      .box = has_box ? hash(filtered.box) : 0,
                      .ends_line = layout.is_at_line_start(),
                      .lines = layout.lines(),
                      .cells = layout.cells(),
                      .boxes = (tokens.empty() ? 0 : tokens.back().boxes) + (has_box ? 1 : 0)});
  }

  int in_last(int cycle, int SeenToken::*total) const {
    return tokens.back().*total - tokens.rbegin()[cycle].*total;
  }

  bool is_loop(int cycle) const {
    const Repetition& run = runs[cycle];
    const int fewest = std::max(limits.repeats, 2);
    const int repeats = run.text / cycle + 1;
    if (repeats < fewest) return false;
    // Nothing real is printed several times in one place.
    if (in_last(cycle, &SeenToken::boxes) > 0 && run.with_boxes / cycle + 1 >= fewest) return true;
    if (run.text + cycle < limits.tokens) return false;
    if (limits.lines <= 0) return true;
    const int lines = in_last(cycle, &SeenToken::lines);
    const int cells = in_last(cycle, &SeenToken::cells);
    if (lines > 0) return lines * repeats > std::max(limits.lines, cells > 0 ? kRowsOfAnEmptyForm : 0);
    return cells == 0 || cells * repeats > kMostEqualCells;
  }

  Loop loop_of(int cycle) const {
    // The run may have begun with the end of the line before, so a cycle of lines is turned to end with one.
    auto last = tokens.end() - 1 - runs[cycle].text;
    if (in_last(cycle, &SeenToken::lines) > 0) {
      const auto line_end = std::find_if(last, last + cycle, std::mem_fn(&SeenToken::ends_line));
      if (line_end != last + cycle) last = line_end;
    }
    Loop loop = {.keep = last->index + 1};
    for (auto token = last + 1 - cycle; token <= last; ++token) loop.cycle.push_back(token->id);
    return loop;
  }

  LoopLimits limits;
  markup::BoxFilter filter;
  markup::LayoutCounter layout;
  std::vector<SeenToken> tokens;
  std::vector<Repetition> runs;  ///< by the cycle's length
};

LoopGuard::LoopGuard(const LoopLimits& limits)
    : detector_(std::make_unique<LoopDetector>(LoopDetector{limits})) {}
LoopGuard::LoopGuard(LoopGuard&&) noexcept = default;
LoopGuard::~LoopGuard() = default;

std::optional<Loop> LoopGuard::add(TokenId token, std::string_view bytes) {
  std::optional<Loop> first;
  for (const markup::FilteredToken& filtered : detector_->filter.add(token, bytes)) {
    std::optional<Loop> loop = detector_->add(filtered);
    if (!first) first = std::move(loop);
  }
  return first;
}

}  // namespace fovea::documents
