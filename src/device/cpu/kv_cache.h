#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/cpu/context.h"
#include "device/ops.h"
#include "fovea/types/precision.h"

namespace fovea::cpu {

static_assert(kKvBlockSize == kQuantBlock, "attention takes one block at a time");

/// One head's keys or values in one block, laid out as the right side of a matmul, with a scale for each
/// slot. For keys the slots are the columns; for values they are the depth.
struct HeadBlock {
  float* scales;
  std::byte* panels;
  IntFormat format;   ///< int8 keys have had the Hadamard transform
  std::size_t bytes;  ///< from `scales` on
};

/// The depth of a matmul with keys.
constexpr int key_depth(int head_size) {
  return round_up(head_size, kDepthStep);
}

/// One layer of a cache. A block holds that layer's key heads, then its value heads.
class KvLayer {
 public:
  KvLayer(const HeadShape& heads, CacheBits bits, const std::vector<Memory>& blocks, int layer);

  /// Of one layer in one block.
  static std::size_t bytes(const HeadShape& heads, CacheBits bits);

  const HeadShape& heads() const { return heads_; }
  bool keys_use_hadamard() const { return bits_.keys == 8; }
  HeadBlock keys(int block, int head) const { return at(block, head); }
  HeadBlock values(int block, int head) const { return at(block, heads_.key_heads + head); }

  /// Stores the rows of `k` and `v`, in order, as `sequences` say.
  void write(const CpuContext& context, const Tensor& k, const Tensor& v,
             std::span<const CacheWrite> sequences) const;

 private:
  HeadBlock at(int block, int index) const;

  HeadShape heads_;
  CacheBits bits_;
  const std::vector<Memory>& blocks_;  ///< other work may add blocks while an operation is interrupted
  std::size_t offset_;
};

/// What a KvCache is on the CPU.
struct KvBlocks final : DeviceData {
  std::vector<Memory> blocks;  ///< null until first written
};

}  // namespace fovea::cpu
