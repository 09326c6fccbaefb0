#include "device/cpu/attention.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include <vector>

namespace fovea::cpu {
namespace {

// A task's queries share each page that it fetches. A step's scores stay in the first-level cache.
constexpr int kTaskQueries = 120;
constexpr int kStepQueries = 12;
constexpr int kWinogradStepQueries = 15;
constexpr int kQueriesAhead = 12;  // rows lie too far apart for the processor to foresee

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
  int end_slot;  ///< of the sequence: no query sees this one or any later
};

struct Visit {
  int group;
  int page;
};

/// A softmax so far: the answer is `values` / sum, and both are in units of 2^max. No keys yet if sum is 0.
struct Tally {
  float max = 0;
  float sum = 0;

  struct Weights {
    float total = 1;
    float part = 1;
  };

  /// Takes in one page's part, and returns the factors for the values so far and for the part's. They are
  /// powers of two, so the bits are the same wherever they are applied.
  Weights add(Tally part) {
    if (part.sum == 0) return {};
    if (sum == 0) {
      *this = part;
      return {};
    }
    const float gap = std::abs(max - part.max);
    const auto lesser = std::bit_cast<float>((127 - (gap < 40 ? static_cast<int>(gap) : 40)) << 23);
    const Weights weights = part.max > max ? Weights{lesser, 1} : Weights{1, lesser};
    *this = {std::max(max, part.max), sum * weights.total + part.sum * weights.part};
    return weights;
  }
};

/// Where one page's results for a run of queries go.
struct PageResults {
  Tally* tallies;
  float* values;
};

struct Scratch {
  alignas(64) std::int16_t queries[kTaskQueries][kBlock];
  alignas(64) float scores[kWinogradStepQueries][kSumStride];
  alignas(64) std::int16_t weights[kWinogradStepQueries][kKvBlockSize];
  alignas(64) float values[kTaskQueries * kBlock];
  float query_scales[kTaskQueries];
  Visible visible[kTaskQueries];
  Tally tallies[kTaskQueries];
  SoftmaxRow rows[kWinogradStepQueries];

  // For Winograd's form, on the page at hand.
  alignas(64) std::int32_t key_starts[kKvBlockSize];
  alignas(64) std::int32_t value_starts[kBlock];
  std::int32_t query_starts[kTaskQueries];
  bool has_key_starts;
  int started_slots;  ///< the depth for which value_starts hold, or 0
};

/// Whether a sequence's queries for one value head make a single group. Then there may be fewer groups than
/// threads, so pages are shared out, if there is more than one.
bool has_few_queries(const HeadShape& heads, std::span<const CacheRead> sequences) {
  return std::ranges::all_of(sequences, [&](const CacheRead& sequence) {
    const auto queries = std::ssize(sequence.visible) * (heads.query_heads / heads.value_heads);
    return queries <= kStepQueries ||
           (queries <= kTaskQueries && sequence.visible.back().last >= kKvBlockSize);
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
        groups_.push_back({&sequence, first_row, head, first, end - first, all.first / kKvBlockSize,
                           all.last / kKvBlockSize + 1, all.last + 1});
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
    scratch.has_key_starts = false;
    scratch.started_slots = 0;
    const float to_base_two = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(size_));
    for (int first = 0; first < group.queries; first += kWinogradStepQueries) {
      const int count = std::min(kWinogradStepQueries, group.queries - first);
      for (int i = 0; i < count; ++i) {
        if (first + i + kQueriesAhead < group.queries)
          prefetch_floats(head_of(q_, group, first + i + kQueriesAhead), size_);
        const float* query = head_of(q_, group, first + i);
        if (layer_.rotates_keys()) {
          kernels_.rotate(query, size_, scratch.scores[i]);
        } else {
          std::copy_n(query, size_, scratch.scores[i]);
        }
      }
      kernels_.quantize({scratch.scores[0], size_, count, kSumStride}, kOperandLimits, scratch.queries[first],
                        scratch.query_scales + first);
    }
    pad_rows(scratch.queries[0], group.queries, size_);
    for (int i = 0; i < group.queries; ++i) {
      scratch.query_scales[i] *= to_base_two;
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
                        .c_stride = kSumStride,
                        .rows = run,
                        .panels = divide_up(slots, kPanelColumns),
                        .depth = key_depth(size_),
                        .format = keys.format,
                        .b_starts = scratch.key_starts,
                        .a_starts = scratch.has_key_starts ? scratch.query_starts + first + i : nullptr,
                        .is_b_cached = !few_queries_});
    }
  }

  HeadPage values_of(const QueryGroup& group, int page) const {
    return layer_.values(group.sequence->pages[page],
                         query_head(group, 0) / (heads_.query_heads / heads_.value_heads));
  }

  /// Leaves the softmax of `count` loaded queries, from `first` on, over one page in the scratch's rows and
  /// weights. Returns how many of the page's slots have a weight.
  int weigh_page(const QueryGroup& group, int page, int first, int count, Scratch& scratch) const {
    int used_slots = 0;
    for (int i = 0; i < count; ++i) {
      const Visible& visible = scratch.visible[first + i];
      const SoftmaxRow row{std::max(visible.first - page * kKvBlockSize, 0),
                           std::min(visible.last + 1 - page * kKvBlockSize, kKvBlockSize)};
      if (row.first < row.end) used_slots = std::max(used_slots, row.end);
      scratch.rows[i] = row;
    }
    if (used_slots == 0) return 0;
    score(group, group.sequence->pages[page], first, count, used_slots, scratch);
    kernels_.softmax(
        {scratch.scores[0], values_of(group, page).scales, scratch.weights[0], scratch.rows, count});
    return used_slots;
  }

  /// Multiplies the weights that weigh_page left by the page's values.
  void mix_values(const HeadPage& values, int slots, int count, Scratch& scratch, float* out,
                  bool accumulate) const {
    std::array<float, kWinogradStepQueries> scales;
    for (int i = 0; i < count; ++i) scales[i] = scratch.rows[i].scale;
    std::array<std::int32_t, kWinogradStepQueries> starts;
    const bool is_winograd = slots == scratch.started_slots;
    if (is_winograd) kernels_.winograd.start_rows(scratch.weights[0], count, slots, starts.data());
    kernels_.product({.a = scratch.weights[0],
                      .a_scales = scales.data(),
                      .b = values.panels,
                      .panel_stride = panel_index(kKvBlockSize, 0),
                      .b_scales = kOnes.data(),
                      .c = out,
                      .c_stride = stride_,
                      .rows = count,
                      .panels = stride_ / kPanelColumns,
                      .depth = round_up(slots, kDepthStep),
                      .accumulate = accumulate,
                      .format = values.format,
                      .b_starts = scratch.value_starts,
                      .a_starts = is_winograd ? starts.data() : nullptr,
                      .is_b_cached = !few_queries_});
  }

  /// Prepares Winograd's form for a group that has one key head.
  void start_page(const QueryGroup& group, int page, Scratch& scratch) const {
    const auto start = [&](const HeadPage& head, int panel_depth, int panels, int depth,
                           std::int32_t* starts) {
      if (head.format != Format::shorts) return false;
      kernels_.winograd.start_columns(reinterpret_cast<const std::int16_t*>(head.panels),
                                      panel_index(panel_depth, 0), panels, depth, starts);
      return true;
    };
    const int slots = std::min(group.end_slot - page * kKvBlockSize, kKvBlockSize);
    const HeadPage keys = layer_.keys(group.sequence->pages[page], group.bundle);
    scratch.has_key_starts =
        start(keys, key_depth(size_), divide_up(slots, kPanelColumns), key_depth(size_), scratch.key_starts);
    // An unwritten slot holds any numbers, which would overflow when they are added to a weight.
    const bool has_value_starts =
        slots % kDepthStep == 0 &&
        start(values_of(group, page), kKvBlockSize, stride_ / kPanelColumns, slots, scratch.value_starts);
    scratch.started_slots = has_value_starts ? slots : 0;
  }

  void clear_totals(const QueryGroup& group, Scratch& scratch) const {
    std::fill_n(scratch.tallies, group.queries, Tally{});
    std::fill_n(scratch.values, group.queries * stride_, 0.0F);
  }

  void write_out(const QueryGroup& group, Scratch& scratch) const {
    for (int i = 0; i < group.queries; ++i) {
      if (i + kQueriesAhead < group.queries) prefetch_floats(head_of(out_, group, i + kQueriesAhead), size_);
      const float* values = scratch.values + i * stride_;
      auto [max, sum] = scratch.tallies[i];
      if (sinks_)
        sum += std::exp2(floats(sinks_).row(0)[query_head(group, i)] * std::numbers::log2e_v<float> - max);
      std::transform(values, values + size_, head_of(out_, group, i),
                     [factor = 1 / sum](float value) { return value * factor; });
    }
  }

  void run_group(const QueryGroup& group) const {
    Scratch& scratch = thread_scratch<Scratch>();
    load_queries(group, scratch);
    clear_totals(group, scratch);
    const bool is_winograd = kernels_.winograd && group.queries >= kWinogradStepQueries;
    if (is_winograd)
      kernels_.winograd.start_rows(scratch.queries[0], group.queries, key_depth(size_), scratch.query_starts);
    const int step = is_winograd ? kWinogradStepQueries : kStepQueries;
    for (int page = group.first_page; page < group.end_page; ++page) {
      if (is_winograd) start_page(group, page, scratch);
      // Each step fetches its share of the next page.
      const auto prefetch = [&](bool of_keys, int first, int count) {
        if (page + 1 == group.end_page) return;
        const HeadPage next =
            of_keys ? layer_.keys(group.sequence->pages[page + 1], group.bundle) : values_of(group, page + 1);
        const auto* bytes = reinterpret_cast<const std::byte*>(next.scales);
        const std::size_t end = next.bytes * (first + count) / group.queries;
        for (std::size_t at = next.bytes * first / group.queries; at < end; at += kLineBytes)
          __builtin_prefetch(bytes + at, 0, 2);
      };
      for (int first = 0; first < group.queries; first += step) {
        const int count = std::min(step, group.queries - first);
        prefetch(true, first, count);
        const int slots = weigh_page(group, page, first, count, scratch);
        prefetch(false, first, count);
        if (slots == 0) continue;
        for (int i = 0; i < count; ++i) {
          SoftmaxRow& row = scratch.rows[i];
          const Tally::Weights weights = scratch.tallies[first + i].add({row.max, row.sum});
          row.scale *= weights.part;
          float* values = scratch.values + (first + i) * stride_;
          if (weights.total != 1) kernels_.blend(values, weights.total, values, 0, stride_);
        }
        mix_values(values_of(group, page), slots, count, scratch, scratch.values + first * stride_, true);
      }
    }
    write_out(group, scratch);
  }

  /// A decode step is bound by memory, and may have fewer groups than threads. So each thread reads a run of
  /// pages, head after head as they are stored, and the results are merged afterwards.
  void run_page_by_page() const {
    std::vector<int> first_results{0};
    for (const QueryGroup& group : groups_) {
      first_results.push_back(first_results.back() + (group.end_page - group.first_page) * group.queries);
    }
    std::vector<Tally> tallies(first_results.back());
    const Tensor values = context_.allocate(first_results.back(), stride_);
    const auto results_of = [&](int group, int page) {
      const int first = first_results[group] + (page - groups_[group].first_page) * groups_[group].queries;
      return PageResults{&tallies[first], floats(values).row(first)};
    };

    const std::vector<Visit> visits = visits_in_memory_order();
    const int count = static_cast<int>(visits.size());
    const int step = divide_up(count, 2 * context_.pool->threads());
    context_.pool->run(divide_up(count, step), [&](int task) {
      Scratch& scratch = thread_scratch<Scratch>();
      for (const auto [group, page] :
           std::span(visits).subspan(task * step, std::min(step, count - task * step))) {
        load_queries(groups_[group], scratch);
        const auto [page_tallies, page_values] = results_of(group, page);
        for (int first = 0; first < groups_[group].queries; first += kStepQueries) {
          const int queries = std::min(kStepQueries, groups_[group].queries - first);
          const int slots = weigh_page(groups_[group], page, first, queries, scratch);
          if (slots == 0) continue;
          for (int i = 0; i < queries; ++i)
            page_tallies[first + i] = {scratch.rows[i].max, scratch.rows[i].sum};
          mix_values(values_of(groups_[group], page), slots, queries, scratch, page_values + first * stride_,
                     false);
        }
      }
    });

    const int groups = static_cast<int>(groups_.size());
    context_.for_rows(groups, divide_up(values.rows, groups) * stride_, [&](int index) {
      const QueryGroup& group = groups_[index];
      Scratch& scratch = thread_scratch<Scratch>();
      clear_totals(group, scratch);
      for (int page = group.first_page; page < group.end_page; ++page) {
        const auto [page_tallies, page_values] = results_of(index, page);
        for (int i = 0; i < group.queries; ++i) {
          if (page_tallies[i].sum == 0) continue;
          const Tally::Weights weights = scratch.tallies[i].add(page_tallies[i]);
          kernels_.blend(scratch.values + i * stride_, weights.total, page_values + i * stride_, weights.part,
                         stride_);
        }
      }
      write_out(group, scratch);
    });
  }

  /// With few queries, a sequence has one group for each value head.
  std::vector<Visit> visits_in_memory_order() const {
    std::vector<Visit> visits;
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
  std::vector<QueryGroup> groups_;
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
    page_count += divide_up(span.rows, kKvBlockSize);
    visible.insert(visible.end(), span.rows, {0, span.keys - 1});
  }
  std::vector<int> page_ids(page_count);
  std::iota(page_ids.begin(), page_ids.end(), 0);
  std::vector<Memory> pages(page_count);
  const std::size_t block_bytes = KvLayer::bytes(heads, {});
  const Memory memory = context.buffers->take(block_bytes * page_count);
  for (const int id : page_ids) pages[id] = Memory(memory, memory.get() + block_bytes * id);

  std::vector<CacheWrite> writes;
  std::vector<CacheRead> reads;
  std::span<const int> unused_pages = page_ids;
  std::span<const Visible> later_rows = visible;
  for (const AttentionSpan& span : spans) {
    writes.push_back({unused_pages, 0, span.rows});
    reads.push_back({unused_pages, later_rows.first(span.rows)});
    unused_pages = unused_pages.subspan(divide_up(span.rows, kKvBlockSize));
    later_rows = later_rows.subspan(span.rows);
  }
  const KvLayer layer(heads, {}, pages, 0);
  layer.write(context, k, v, writes);
  return attend(context, layer, q, {}, reads);
}

}  // namespace fovea::cpu
