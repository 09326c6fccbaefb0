#pragma once

#include "device/ggml/attention_plan.h"
#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// The working memory in which attention gathers the blocks of several sequences.
constexpr std::size_t kLargestBlockCopy = std::size_t{128} << 20;

/// An AttentionPlan with its inputs on the device.
struct PlannedRead {
  struct GroupInputs {
    Tensor indices;
    Tensor mask;
  };

  AttentionPlan plan;
  Tensor query_rows;
  Tensor result_rows;
  std::vector<GroupInputs> inputs;
};

/// Each layer's keys and values are F16 matrices with a row for each slot, block after block.
class PagedCache : public DeviceData {
 public:
  PagedCache(Backend& backend, int layers, const HeadShape& heads);

  std::size_t block_bytes() const;
  void reserve(Backend& backend, Heap& heap, int blocks);

  void write(GraphRecorder& recorder, int layer, const Tensor& k, const Tensor& v,
             std::span<const CacheWrite> sequences);
  void copy_block(GraphRecorder& recorder, int from, int to);
  Tensor attend(GraphRecorder& recorder, int layer, const Tensor& q, const Tensor& sinks,
                std::span<const CacheRead> sequences) const;

  // All the host's work behind write() and attend(), which is the same for every layer. They record no op.

  /// Uploads the slot of each new token. It zeroes what lies behind them in their blocks, which may be
  /// another sequence's NaN.
  Tensor plan_write(GraphRecorder& recorder, std::span<const CacheWrite> sequences);
  PlannedRead plan_read(GraphRecorder& recorder, std::span<const CacheRead> sequences) const;

 private:
  int checked(int block) const;
  std::size_t layer_block_bytes() const;
  /// The block's new tokens end before slot `end`.
  void clear_tail(GraphRecorder& recorder, int block, int end, bool is_begun_here);

  HeadShape heads_;
  int padded_;
  AttentionAbilities abilities_;
  std::vector<std::array<Tensor, 2>> layers_;  ///< keys and values
  std::vector<int> filled_;                    ///< for each block, the slot from which on it holds zeros
};

}  // namespace fovea::ggml
