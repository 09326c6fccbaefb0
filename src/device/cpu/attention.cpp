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

// A task's queries share each block that it fetches. A step's scores stay in the first-level cache.
constexpr int kTaskQueries = 120;
constexpr int kStepQueries = 12;
constexpr int kWinogradStepQueries = 15;
constexpr int kQueriesAhead = 12;  // rows lie too far apart for the processor to foresee

// A matmul is at most kQuantBlock deep, so a wider head's queries are cut into parts.
constexpr int kHeadParts = kLargestHead / kQuantBlock;

constexpr std::array<float, kLargestHead> kOnes = [] {
  std::array<float, kLargestHead> ones{};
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
  int first_block;
  int end_block;
  int end_slot;  ///< of the sequence: no query sees this one or any later
};

struct BlockVisit {
  int group;
  int block;
};

/// The running state of an online softmax: the result is `values` / sum, and both are in units of 2^max. No
/// keys yet if sum is 0.
struct SoftmaxState {
  float max = 0;
  float sum = 0;

  struct Rescale {
    float total = 1;
    float part = 1;
  };

  /// Takes in one block's part, and returns the factors for the values so far and for the part's. They are
  /// powers of two, so the bits are the same wherever they are applied.
  Rescale add(SoftmaxState part) {
    if (part.sum == 0) return {};
    if (sum == 0) {
      *this = part;
      return {};
    }
    const float gap = std::abs(max - part.max);
    const auto lesser = std::bit_cast<float>((127 - (gap < 40 ? static_cast<int>(gap) : 40)) << 23);
    const Rescale weights = part.max > max ? Rescale{lesser, 1} : Rescale{1, lesser};
    *this = {std::max(max, part.max), sum * weights.total + part.sum * weights.part};
    return weights;
  }
};

/// Where one block's results for a run of queries go.
struct BlockResults {
  SoftmaxState* states;
  float* values;
};

struct AttentionScratch {
  alignas(64) std::int16_t queries[kHeadParts][kTaskQueries][kQuantBlock];
  alignas(64) float scores[kWinogradStepQueries][kSumStride];
  alignas(64) std::int16_t weights[kWinogradStepQueries][kKvBlockSize];
  alignas(64) float values[kTaskQueries * kLargestHead];
  float query_scales[kHeadParts][kTaskQueries];
  Visible visible[kTaskQueries];
  SoftmaxState states[kTaskQueries];
  SoftmaxRow rows[kWinogradStepQueries];

  // For Winograd's form, on the block at hand.
  alignas(64) std::int32_t key_starts[kKvBlockSize];
  alignas(64) std::int32_t value_starts[kQuantBlock];
  std::int32_t query_starts[kTaskQueries];
  bool has_key_starts;
  int started_slots;  ///< the depth for which value_starts hold, or 0
};

/// Whether a sequence's queries for one value head make a single group. Then there may be fewer groups than
/// threads, so blocks are shared out, if there is more than one.
bool has_few_queries(const HeadShape& heads, std::span<const CacheRead> sequences) {
  return std::ranges::all_of(sequences, [&](const CacheRead& sequence) {
    const auto queries = std::ssize(sequence.visible) * (heads.query_heads / heads.value_heads);
    return queries <= kStepQueries ||
           (queries <= kTaskQueries && sequence.visible.back().last >= kKvBlockSize);
  });
}

class FlashAttention {
 public:
  FlashAttention(const CpuContext& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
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
      run_block_by_block();
    } else {
      context_.pool->run(static_cast<int>(groups_.size()), [&](int task) { run_group(groups_[task]); });
    }
    return out_;
  }

 private:
  void add_groups(const CacheRead& sequence, int first_row) {
    const int queries = static_cast<int>(sequence.visible.size()) * sharing_;
    // Groups are halved, at most twice, until there are a few for each thread.
    int step = kTaskQueries;
    const std::int64_t fair_share = std::int64_t{q_.rows} * heads_.query_heads / context_.pool->threads();
    while (!few_queries_ && step > kTaskQueries / 4 && 3 * step > fair_share) step /= 2;
    for (int head = 0; head < heads_.query_heads / sharing_; ++head) {
      // Later rows see more keys. Starting with them leaves the short tasks to even out the end.
      for (int first = round_up(queries, step) - step; first >= 0; first -= step) {
        const int end = std::min(queries, first + step);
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

  std::byte* loaded_query(AttentionScratch& scratch, int channel, int index) const {
    return reinterpret_cast<std::byte*>(scratch.queries[channel / kQuantBlock]) +
           index * kQuantBlock * left_size(layer_.key_format());
  }

  void load_queries(const QueryGroup& group, AttentionScratch& scratch) const {
    scratch.has_key_starts = false;
    scratch.started_slots = 0;
    for (int at = 0; at < size_; at += kQuantBlock) load_query_part(group, at, scratch);
    for (int i = 0; i < group.queries; ++i)
      scratch.visible[i] = group.sequence->visible[(group.first_query + i) / sharing_];
  }

  /// Quantises the channels of each query from `at` on, as many as one matmul takes.
  void load_query_part(const QueryGroup& group, int at, AttentionScratch& scratch) const {
    const int size = std::min(kQuantBlock, size_ - at);
    float* scales = scratch.query_scales[at / kQuantBlock];
    for (int first = 0; first < group.queries; first += kWinogradStepQueries) {
      const int count = std::min(kWinogradStepQueries, group.queries - first);
      for (int i = 0; i < count; ++i) {
        if (first + i + kQueriesAhead < group.queries)
          prefetch_floats(head_of(q_, group, first + i + kQueriesAhead) + at, size);
        const float* query = head_of(q_, group, first + i) + at;
        if (layer_.key_format() != IntFormat::int16) {
          kernels_.hadamard(query, size, scratch.scores[i]);
        } else {
          std::copy_n(query, size, scratch.scores[i]);
        }
      }
      const FloatRows rows{scratch.scores[0], size, count, kSumStride};
      std::byte* rounded = loaded_query(scratch, at, first);
      if (layer_.key_format() == IntFormat::int8) {
        kernels_.quantize_int8_inputs(rows, rounded, scales + first);
      } else {
        kernels_.quantize(rows, kOperandLimits, reinterpret_cast<std::int16_t*>(rounded), scales + first);
        pad_rows(reinterpret_cast<std::int16_t*>(rounded), count, size);
      }
    }
    const float to_base_two = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(size_));
    for (int i = 0; i < group.queries; ++i) scales[i] *= to_base_two;
  }

  /// Multiplies `count` loaded queries, from `first` on, by a block's keys: one matmul for each run of a key
  /// head.
  void score(const QueryGroup& group, int block_id, int first, int count, int slots,
             AttentionScratch& scratch) const {
    const int per_key = heads_.query_heads / heads_.key_heads;
    for (int i = 0, run = 0; i < count; i += run) {
      run = per_key == sharing_ ? count : std::min(per_key - (first + i) % per_key, count - i);
      const HeadBlock keys = layer_.keys(block_id, query_head(group, first + i) / per_key);
      for (int at = 0; at < size_; at += kQuantBlock) {
        kernels_.matmul({.a = loaded_query(scratch, at, first + i),
                         .a_scales = scratch.query_scales[at / kQuantBlock] + first + i,
                         .b = keys.panels + panel_index(at, 0) * right_size(keys.format),
                         .panel_stride = panel_index(key_depth(size_), 0),
                         .b_scales = keys.scales,
                         .c = scratch.scores[i],
                         .c_stride = kSumStride,
                         .rows = run,
                         .panels = divide_up(slots, kPanelColumns),
                         .depth = std::min(kQuantBlock, key_depth(size_) - at),
                         .accumulate = at > 0,
                         .format = keys.format,
                         .b_starts = keys.format == IntFormat::int8 ? keys.starts : scratch.key_starts,
                         .a_starts = scratch.has_key_starts ? scratch.query_starts + first + i : nullptr,
                         .is_b_cached = !few_queries_});
      }
    }
  }

  HeadBlock values_of(const QueryGroup& group, int block) const {
    return layer_.values(group.sequence->blocks[block],
                         query_head(group, 0) / (heads_.query_heads / heads_.value_heads));
  }

  /// Leaves the softmax of `count` loaded queries, from `first` on, over one block in the scratch's rows and
  /// weights. Returns how many of the block's slots have a weight.
  int weigh_block(const QueryGroup& group, int block, int first, int count, AttentionScratch& scratch) const {
    int used_slots = 0;
    for (int i = 0; i < count; ++i) {
      const Visible& visible = scratch.visible[first + i];
      const SoftmaxRow row{std::max(visible.first - block * kKvBlockSize, 0),
                           std::min(visible.last + 1 - block * kKvBlockSize, kKvBlockSize)};
      if (row.first < row.end) used_slots = std::max(used_slots, row.end);
      scratch.rows[i] = row;
    }
    if (used_slots == 0) return 0;
    score(group, group.sequence->blocks[block], first, count, used_slots, scratch);
    kernels_.softmax(
        {scratch.scores[0], values_of(group, block).scales, scratch.weights[0], scratch.rows, count});
    return used_slots;
  }

  /// Multiplies the weights that weigh_block left by the block's values.
  void mix_values(const HeadBlock& values, int slots, int count, AttentionScratch& scratch, float* out,
                  bool accumulate) const {
    std::array<float, kWinogradStepQueries> scales;
    for (int i = 0; i < count; ++i) scales[i] = scratch.rows[i].scale;
    std::array<std::int32_t, kWinogradStepQueries> starts;
    const bool is_winograd = slots == scratch.started_slots;
    if (is_winograd) kernels_.winograd.start_rows(scratch.weights[0], count, slots, starts.data());
    kernels_.matmul({.a = scratch.weights[0],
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
  void start_block(const QueryGroup& group, int block, AttentionScratch& scratch) const {
    const auto start = [&](const HeadBlock& head, int panel_depth, int panels, int depth,
                           std::int32_t* starts) {
      if (head.format != IntFormat::int16) return false;
      kernels_.winograd.start_columns(reinterpret_cast<const std::int16_t*>(head.panels),
                                      panel_index(panel_depth, 0), panels, depth, starts);
      return true;
    };
    const int slots = std::min(group.end_slot - block * kKvBlockSize, kKvBlockSize);
    const HeadBlock keys = layer_.keys(group.sequence->blocks[block], group.bundle);
    scratch.has_key_starts =
        start(keys, key_depth(size_), divide_up(slots, kPanelColumns), key_depth(size_), scratch.key_starts);
    // An unwritten slot holds any numbers, which would overflow when they are added to a weight.
    const bool has_value_starts =
        slots % kDepthStep == 0 &&
        start(values_of(group, block), kKvBlockSize, stride_ / kPanelColumns, slots, scratch.value_starts);
    scratch.started_slots = has_value_starts ? slots : 0;
  }

  void clear_totals(const QueryGroup& group, AttentionScratch& scratch) const {
    std::fill_n(scratch.states, group.queries, SoftmaxState{});
    std::fill_n(scratch.values, group.queries * stride_, 0.0F);
  }

  void write_out(const QueryGroup& group, AttentionScratch& scratch) const {
    for (int i = 0; i < group.queries; ++i) {
      if (i + kQueriesAhead < group.queries) prefetch_floats(head_of(out_, group, i + kQueriesAhead), size_);
      const float* values = scratch.values + i * stride_;
      auto [max, sum] = scratch.states[i];
      if (sinks_)
        sum += std::exp2(floats(sinks_).row(0)[query_head(group, i)] * std::numbers::log2e_v<float> - max);
      std::transform(values, values + size_, head_of(out_, group, i),
                     [factor = 1 / sum](float value) { return value * factor; });
    }
  }

  void run_group(const QueryGroup& group) const {
    AttentionScratch& scratch = thread_scratch<AttentionScratch>();
    load_queries(group, scratch);
    clear_totals(group, scratch);
    const bool is_winograd =
        kernels_.winograd.suits_attention && group.queries >= kWinogradStepQueries && size_ <= kQuantBlock;
    if (is_winograd && layer_.key_format() == IntFormat::int16)
      kernels_.winograd.start_rows(scratch.queries[0][0], group.queries, key_depth(size_),
                                   scratch.query_starts);
    const int step = is_winograd ? kWinogradStepQueries : kStepQueries;
    for (int block = group.first_block; block < group.end_block; ++block) {
      if (is_winograd) start_block(group, block, scratch);
      // Each step fetches its share of the next block.
      const auto prefetch = [&](bool of_keys, int first, int count) {
        if (block + 1 == group.end_block) return;
        const HeadBlock next = of_keys ? layer_.keys(group.sequence->blocks[block + 1], group.bundle)
                                       : values_of(group, block + 1);
        const auto* bytes = reinterpret_cast<const std::byte*>(next.scales);
        const std::size_t end = next.bytes * (first + count) / group.queries;
        for (std::size_t at = next.bytes * first / group.queries; at < end; at += kLineBytes)
          __builtin_prefetch(bytes + at, 0, 2);
      };
      for (int first = 0; first < group.queries; first += step) {
        const int count = std::min(step, group.queries - first);
        prefetch(true, first, count);
        const int slots = weigh_block(group, block, first, count, scratch);
        prefetch(false, first, count);
        if (slots == 0) continue;
        for (int i = 0; i < count; ++i) {
          SoftmaxRow& row = scratch.rows[i];
          const SoftmaxState::Rescale weights = scratch.states[first + i].add({row.max, row.sum});
          row.scale *= weights.part;
          float* values = scratch.values + (first + i) * stride_;
          if (weights.total != 1) kernels_.blend(values, weights.total, values, 0, stride_);
        }
        mix_values(values_of(group, block), slots, count, scratch, scratch.values + first * stride_, true);
      }
    }
    write_out(group, scratch);
  }

  /// A decode step is bound by memory, and may have fewer groups than threads. So each thread reads a run of
  /// blocks, head after head as they are stored, and the results are merged afterwards.
  void run_block_by_block() const {
    std::vector<int> first_results{0};
    for (const QueryGroup& group : groups_) {
      first_results.push_back(first_results.back() + (group.end_block - group.first_block) * group.queries);
    }
    std::vector<SoftmaxState> states(first_results.back());
    const Tensor values = context_.allocate(first_results.back(), stride_);
    const auto results_of = [&](int group, int block) {
      const int first = first_results[group] + (block - groups_[group].first_block) * groups_[group].queries;
      return BlockResults{&states[first], floats(values).row(first)};
    };

    const std::vector<BlockVisit> visits = visits_in_memory_order();
    const int count = static_cast<int>(visits.size());
    const int step = divide_up(count, 2 * context_.pool->threads());
    context_.pool->run(divide_up(count, step), [&](int task) {
      AttentionScratch& scratch = thread_scratch<AttentionScratch>();
      for (const auto [group, block] :
           std::span(visits).subspan(task * step, std::min(step, count - task * step))) {
        load_queries(groups_[group], scratch);
        const auto [block_states, block_values] = results_of(group, block);
        for (int first = 0; first < groups_[group].queries; first += kStepQueries) {
          const int queries = std::min(kStepQueries, groups_[group].queries - first);
          const int slots = weigh_block(groups_[group], block, first, queries, scratch);
          if (slots == 0) continue;
          for (int i = 0; i < queries; ++i)
            block_states[first + i] = {scratch.rows[i].max, scratch.rows[i].sum};
          mix_values(values_of(groups_[group], block), slots, queries, scratch,
                     block_values + first * stride_, false);
        }
      }
    });

    // There may be a single group, so each query is merged on its own.
    std::vector<std::pair<int, int>> queries;
    for (int group = 0; group < std::ssize(groups_); ++group) {
      for (int i = 0; i < groups_[group].queries; ++i) queries.emplace_back(group, i);
    }
    const int merges = static_cast<int>(queries.size());
    context_.for_rows(merges, divide_up(values.rows, merges) * stride_, [&](int index) {
      const auto [group, i] = queries[index];
      QueryGroup query = groups_[group];
      query.first_query += i;
      query.queries = 1;
      AttentionScratch& scratch = thread_scratch<AttentionScratch>();
      clear_totals(query, scratch);
      for (int block = query.first_block; block < query.end_block; ++block) {
        const auto [block_states, block_values] = results_of(group, block);
        if (block_states[i].sum == 0) continue;
        const SoftmaxState::Rescale weights = scratch.states[0].add(block_states[i]);
        kernels_.blend(scratch.values, weights.total, block_values + i * stride_, weights.part, stride_);
      }
      write_out(query, scratch);
    });
  }

  /// With few queries, a sequence has one group for each value head.
  std::vector<BlockVisit> visits_in_memory_order() const {
    std::vector<BlockVisit> visits;
    const int heads = heads_.value_heads;
    for (int first = 0; first < std::ssize(groups_); first += heads) {
      for (int block = groups_[first].first_block; block < groups_[first].end_block; ++block) {
        for (int head = 0; head < heads; ++head) visits.push_back({first + head, block});
      }
    }
    return visits;
  }

  const CpuContext& context_;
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

Tensor attend(const CpuContext& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
              std::span<const CacheRead> sequences) {
  return FlashAttention(context, layer, q, sinks, sequences).run();
}

Tensor attend_within_spans(const CpuContext& context, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans, bool allows_int8) {
  const bool fits_int8 = heads.size % kInt8Chunk == 0 && heads.size <= kQuantBlock;
  const KvFormats formats{allows_int8 && fits_int8 ? IntFormat::int8 : IntFormat::int16};
  int block_count = 0;
  std::vector<Visible> visible;
  for (const AttentionSpan& span : spans) {
    block_count += divide_up(span.rows, kKvBlockSize);
    visible.insert(visible.end(), span.rows, {0, span.keys - 1});
  }
  std::vector<int> block_ids(block_count);
  std::iota(block_ids.begin(), block_ids.end(), 0);
  std::vector<Memory> blocks(block_count);
  const std::size_t block_bytes = KvLayer::bytes(heads, formats);
  const Memory memory = context.buffers->take(block_bytes * block_count);
  for (const int id : block_ids) blocks[id] = Memory(memory, memory.get() + block_bytes * id);

  std::vector<CacheWrite> writes;
  std::vector<CacheRead> reads;
  std::span<const int> unused_blocks = block_ids;
  std::span<const Visible> later_rows = visible;
  for (const AttentionSpan& span : spans) {
    writes.push_back({unused_blocks, 0, span.rows});
    reads.push_back({unused_blocks, later_rows.first(span.rows)});
    unused_blocks = unused_blocks.subspan(divide_up(span.rows, kKvBlockSize));
    later_rows = later_rows.subspan(span.rows);
  }
  const KvLayer layer(heads, formats, blocks, 0);
  layer.write(context, k, v, writes);
  return attend(context, layer, q, {}, reads);
}

}  // namespace fovea::cpu
