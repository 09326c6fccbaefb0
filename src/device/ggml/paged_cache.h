#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// The working memory that attention may take to bring scattered blocks together.
constexpr std::size_t kLargestBlockCopy = std::size_t{128} << 20;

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

 private:
  int checked(int block) const;

  HeadShape heads_;
  int padded_;
  int blocks_ = 0;
  std::vector<std::array<Tensor, 2>> layers_;  ///< keys and values
};

}  // namespace fovea::ggml
