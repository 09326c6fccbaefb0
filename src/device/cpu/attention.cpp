#include "device/cpu/attention.h"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/recycling.h"

namespace fovea::cpu {
namespace {

// A task's queries share each page that it fetches. A step's scores stay in the first-level cache.
constexpr int kTaskQueries = 96;
constexpr int kStepQueries = 12;
constexpr int kQueriesAhead = 4;  // rows lie too far apart for the processor to foresee
constexpr int kScoreStride = kPageRows + 16;

constexpr std::array<float, kBlock> kOnes = [] {
  std::array<float, kBlock> ones{};
  ones.fill(1);
  return ones;
}();

/// Queries that read the same value head. They are numbered row by row, and within a row by query head.
struct QueryGroup {
  const CacheRead* sequence;
  int first_row;  ///< the sequence's, in the batch
  int bundle;     ///< which run of query heads
  int first_query;
  int queries;
  int first_page;
  int end_page;
};

struct Visit {
  int group;
  int page;
};

/// A softmax so far: the answer is `values` / sum, and both are in units of 2^max. No keys yet if sum is 0.
struct Tally {
  float max = 0;
  float sum = 0;
};

/// Where one page's results for a run of queries go.
struct PageResults {
  Tally* tallies;
  float* values;
};

struct Scratch {
  alignas(64) std::int16_t queries[kTaskQueries][kBlock];
  alignas(64) float scores[kStepQueries][kScoreStride];
  alignas(64) std::int16_t weights[kStepQueries][kPageRows];
  alignas(64) float page_values[kStepQueries * kBlock];
  alignas(64) float values[kTaskQueries * kBlock];
  float query_scales[kTaskQueries];
  Visible visible[kTaskQueries];
  Tally tallies[kTaskQueries];
};

/// Whether a sequence's queries for one value head make a single group. Then there may be fewer groups than
/// threads, so pages are shared out, if there is more than one.
bool has_few_queries(const HeadShape& heads, std::span<const CacheRead> sequences) {
  return std::ranges::all_of(sequences, [&](const CacheRead& sequence) {
    const auto queries = std::ssize(sequence.visible) * (heads.query_heads / heads.value_heads);
    return queries <= kStepQueries || (queries <= kTaskQueries && sequence.visible.back().last >= kPageRows);
  });
}

class Attention {
 public:
  Attention(const Context& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
            std::span<const CacheRead> sequences)
      : context_(context),
        kernels_(context.kernels),
        layer_(layer),
        q_(q),
        sinks_(sinks),
        out_(context.allocate(q.rows, q.columns)),
        size_(layer.heads().size),
        stride_(round_up(size_, kPanelColumns)),
        heads_(layer.heads()),
        few_queries_(has_few_queries(heads_, sequences)),
        // Many queries are quicker if they share their keys too; few are quicker if values are read once.
        sharing_(heads_.query_heads / (few_queries_ ? heads_.value_heads : heads_.key_heads)) {
    int row = 0;
    for (const CacheRead& sequence : sequences) {
      add_groups(sequence, row);
      row += static_cast<int>(sequence.visible.size());
    }
  }

  Tensor run() {
    if (few_queries_) {
      run_page_by_page();
    } else {
      context_.pool->run(static_cast<int>(groups_.size()), [&](int task) { run_group(groups_[task]); });
    }
    return out_;
  }

 private:
  void add_groups(const CacheRead& sequence, int first_row) {
    const int queries = static_cast<int>(sequence.visible.size()) * sharing_;
    for (int head = 0; head < heads_.query_heads / sharing_; ++head) {
      // Later rows see more keys. Starting with them leaves the short tasks to even out the end.
      for (int first = round_up(queries, kTaskQueries) - kTaskQueries; first >= 0; first -= kTaskQueries) {
        const int end = std::min(queries, first + kTaskQueries);
        Visible all = sequence.visible[first / sharing_];
        for (int row = first / sharing_; row <= (end - 1) / sharing_; ++row) {
          all.first = std::min(all.first, sequence.visible[row].first);
          all.last = std::max(all.last, sequence.visible[row].last);
        }
        groups_.push_back({&sequence, first_row, head, first, end - first, all.first / kPageRows,
                           all.last / kPageRows + 1});
      }
    }
  }

  int query_head(const QueryGroup& group, int index) const {
    return group.bundle * sharing_ + (group.first_query + index) % sharing_;
  }

  /// The head of `tensor` that belongs to a group's query.
  float* head_of(const Tensor& tensor, const QueryGroup& group, int index) const {
    const int row = group.first_row + (group.first_query + index) / sharing_;
    return floats(tensor).row(row) + query_head(group, index) * size_;
  }

  void load_queries(const QueryGroup& group, Scratch& scratch) const {
    const float to_base_two = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(size_));
    for (int i = 0; i < group.queries; ++i) {
      const float* query = head_of(q_, group, i);
      if (i + kQueriesAhead < group.queries) {
        const float* later = head_of(q_, group, i + kQueriesAhead);
        for (int k = 0; k < size_; k += kLineBytes / sizeof(float)) __builtin_prefetch(later + k);
      }
      if (layer_.rotates_keys())
        kernels_.rotate(std::exchange(query, scratch.scores[0]), size_, scratch.scores[0]);
      const float scale = kernels_.quantize(query, size_, kOperandLimits, scratch.queries[i]);
      std::fill(scratch.queries[i] + size_, scratch.queries[i] + key_depth(size_), 0);
      scratch.query_scales[i] = scale * to_base_two;
      scratch.visible[i] = group.sequence->visible[(group.first_query + i) / sharing_];
    }
  }

  /// Multiplies `count` loaded queries, from `first` on, by a page's keys: one product for each run of a key
  /// head.
  void score(const QueryGroup& group, int page_id, int first, int count, int slots, Scratch& scratch) const {
    const int per_key = heads_.query_heads / heads_.key_heads;
    for (int i = 0, run = 0; i < count; i += run) {
      run = per_key == sharing_ ? count : std::min(per_key - (first + i) % per_key, count - i);
      const HeadPage keys = layer_.keys(page_id, query_head(group, first + i) / per_key);
      kernels_.product({.a = scratch.queries[first + i],
                        .a_scales = scratch.query_scales + first + i,
                        .b = keys.panels,
                        .panel_stride = panel_index(key_depth(size_), 0),
                        .b_scales = keys.scales,
                        .c = scratch.scores[i],
                        .c_stride = kScoreStride,
                        .rows = run,
                        .panels = divide_up(slots, kPanelColumns),
                        .depth = key_depth(size_),
                        .format = keys.format});
    }
  }

  /// Attends `count` loaded queries, from `first` on, to one page.
  void attend_page(const QueryGroup& group, int page, int first, int count, Scratch& scratch,
                   PageResults out) const {
    const auto slots = [&](int i) {
      const Visible& visible = scratch.visible[first + i];
      return std::pair(std::max(visible.first - page * kPageRows, 0),
                       std::min(visible.last + 1 - page * kPageRows, kPageRows));
    };
    int used_slots = 0;
    for (int i = 0; i < count; ++i) {
      out.tallies[i] = {};
      if (const auto [begin, end] = slots(i); begin < end) used_slots = std::max(used_slots, end);
    }
    if (used_slots == 0) return;

    const int page_id = group.sequence->pages[page];
    score(group, page_id, first, count, used_slots, scratch);
    const HeadPage values =
        layer_.values(page_id, query_head(group, 0) / (heads_.query_heads / heads_.value_heads));
    std::array<float, kStepQueries> weight_scales{};
    for (int i = 0; i < count; ++i) {
      const auto [begin, end] = slots(i);
      if (begin >= end) {
        std::ranges::fill(scratch.weights[i], 0);
        continue;
      }
      const SoftmaxResult result =
          kernels_.softmax({scratch.scores[i], values.scales, scratch.weights[i], begin, end});
      out.tallies[i] = {result.max, result.sum};
      weight_scales[i] = result.scale;
    }

    kernels_.product({.a = scratch.weights[0],
                      .a_scales = weight_scales.data(),
                      .b = values.panels,
                      .panel_stride = panel_index(kPageRows, 0),
                      .b_scales = kOnes.data(),
                      .c = out.values,
                      .c_stride = stride_,
                      .rows = count,
                      .panels = stride_ / kPanelColumns,
                      .depth = round_up(used_slots, kDepthStep),
                      .format = values.format});
  }

  void merge(PageResults page, int first, int count, Scratch& scratch) const {
    for (int i = 0; i < count; ++i) {
      const Tally& part = page.tallies[i];
      if (part.sum == 0) continue;
      Tally& total = scratch.tallies[first + i];
      float* values = scratch.values + (first + i) * stride_;
      if (total.sum == 0) {
        total = part;
        std::copy_n(page.values + i * stride_, stride_, values);
        continue;
      }
      const float lesser = std::exp2(-std::min(std::abs(total.max - part.max), 60.0F));
      const bool overtakes = part.max > total.max;
      const float total_weight = overtakes ? lesser : 1;
      const float part_weight = overtakes ? 1 : lesser;
      total = {std::max(total.max, part.max), total.sum * total_weight + part.sum * part_weight};
      kernels_.blend(values, total_weight, page.values + i * stride_, part_weight, stride_);
    }
  }

  void write_out(const QueryGroup& group, Scratch& scratch) const {
    for (int i = 0; i < group.queries; ++i) {
      float* values = scratch.values + i * stride_;
      auto [max, sum] = scratch.tallies[i];
      if (sinks_)
        sum += std::exp2(floats(sinks_).row(0)[query_head(group, i)] * std::numbers::log2e_v<float> - max);
      kernels_.blend(values, 0, values, 1 / sum, stride_);
      std::copy_n(values, size_, head_of(out_, group, i));
    }
  }

  void run_group(const QueryGroup& group) const {
    Scratch& scratch = thread_scratch<Scratch>();
    load_queries(group, scratch);
    std::fill_n(scratch.tallies, group.queries, Tally{});
    std::array<Tally, kStepQueries> tallies;
    const PageResults results{tallies.data(), scratch.page_values};
    for (int page = group.first_page; page < group.end_page; ++page) {
      for (int first = 0; first < group.queries; first += kStepQueries) {
        const int count = std::min(kStepQueries, group.queries - first);
        attend_page(group, page, first, count, scratch, results);
        merge(results, first, count, scratch);
      }
    }
    write_out(group, scratch);
  }

  /// A decode step is bound by memory, and may have fewer groups than threads. So each thread reads a run of
  /// pages, head after head as they are stored, and the results are merged afterwards.
  void run_page_by_page() const {
    ScratchVector<int> first_results{0};
    for (const QueryGroup& group : groups_) {
      first_results.push_back(first_results.back() + (group.end_page - group.first_page) * group.queries);
    }
    ScratchVector<Tally> tallies(first_results.back());
    const Tensor values = context_.allocate(first_results.back(), stride_);
    const auto results_of = [&](int group, int page) {
      const int first = first_results[group] + (page - groups_[group].first_page) * groups_[group].queries;
      return PageResults{&tallies[first], floats(values).row(first)};
    };

    const ScratchVector<Visit> visits = visits_in_memory_order();
    const int count = static_cast<int>(visits.size());
    const int step = divide_up(count, 2 * context_.pool->threads());
    context_.pool->run(divide_up(count, step), [&](int task) {
      Scratch& scratch = thread_scratch<Scratch>();
      for (const auto [group, page] :
           std::span(visits).subspan(task * step, std::min(step, count - task * step))) {
        load_queries(groups_[group], scratch);
        const auto [page_tallies, page_values] = results_of(group, page);
        for (int first = 0; first < groups_[group].queries; first += kStepQueries) {
          attend_page(groups_[group], page, first, std::min(kStepQueries, groups_[group].queries - first),
                      scratch, {page_tallies + first, page_values + first * stride_});
        }
      }
    });

    const int groups = static_cast<int>(groups_.size());
    context_.for_rows(groups, divide_up(values.rows, groups) * stride_, [&](int index) {
      const QueryGroup& group = groups_[index];
      Scratch& scratch = thread_scratch<Scratch>();
      std::fill_n(scratch.tallies, group.queries, Tally{});
      for (int page = group.first_page; page < group.end_page; ++page) {
        merge(results_of(index, page), 0, group.queries, scratch);
      }
      write_out(group, scratch);
    });
  }

  /// With few queries, a sequence has one group for each value head.
  ScratchVector<Visit> visits_in_memory_order() const {
    ScratchVector<Visit> visits;
    const int heads = heads_.value_heads;
    for (int first = 0; first < std::ssize(groups_); first += heads) {
      for (int page = groups_[first].first_page; page < groups_[first].end_page; ++page) {
        for (int head = 0; head < heads; ++head) visits.push_back({first + head, page});
      }
    }
    return visits;
  }

  const Context& context_;
  const Kernels& kernels_;
  const KvLayer& layer_;
  const Tensor& q_;
  const Tensor& sinks_;
  Tensor out_;
  int size_;
  int stride_;  ///< the head size in whole panels
  HeadShape heads_;
  bool few_queries_;
  int sharing_;  ///< query heads in a group
  ScratchVector<QueryGroup> groups_;
};

}  // namespace

Tensor attend(const Context& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
              std::span<const CacheRead> sequences) {
  return Attention(context, layer, q, sinks, sequences).run();
}

Tensor attend_within_spans(const Context& context, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans) {
  int page_count = 0;
  std::vector<Visible> visible;
  for (const AttentionSpan& span : spans) {
    page_count += divide_up(span.rows, kPageRows);
    visible.insert(visible.end(), span.rows, {0, span.keys - 1});
  }
  std::vector<int> page_ids(page_count);
  std::iota(page_ids.begin(), page_ids.end(), 0);
  std::vector<Memory> pages(page_count);
  const std::size_t page_bytes = KvLayer::bytes(heads, {});
  const Memory memory = context.buffers->take(page_bytes * page_count);
  for (const int id : page_ids) pages[id] = Memory(memory, memory.get() + page_bytes * id);

  std::vector<CacheWrite> writes;
  std::vector<CacheRead> reads;
  std::span<const int> unused_pages = page_ids;
  std::span<const Visible> later_rows = visible;
  for (const AttentionSpan& span : spans) {
    writes.push_back({unused_pages, 0, span.rows});
    reads.push_back({unused_pages, later_rows.first(span.rows)});
    unused_pages = unused_pages.subspan(divide_up(span.rows, kPageRows));
    later_rows = later_rows.subspan(span.rows);
  }
  const KvLayer layer(heads, {}, pages, 0);
  layer.write(context, k, v, writes);
  return attend(context, layer, q, {}, reads);
}

}  // namespace fovea::cpu
