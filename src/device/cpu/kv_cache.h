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
  IntFormat format;      ///< int8 keys have had the Hadamard transform
  std::size_t bytes;     ///< from `scales` on
  std::int32_t* starts;  ///< for IntFormat::int8
};

/// The number types of attention's two matmuls. Keys take IntFormat::int8 only if the head size is a multiple
/// of kInt8Chunk and at most kQuantBlock, and values never.
struct KvFormats {
  IntFormat keys = IntFormat::int16;
  IntFormat values = IntFormat::int16;

  static KvFormats of(CacheBits bits) {
    const auto format = [](int count) { return count == 8 ? IntFormat::int16_int8 : IntFormat::int16; };
    return {format(bits.keys), format(bits.values)};
  }
};

/// The depth of a matmul with keys.
constexpr int key_depth(int head_size) {
  return round_up(head_size, kDepthStep);
}

/// One layer of a cache. A block holds that layer's key heads, then its value heads.
class KvLayer {
 public:
  KvLayer(const HeadShape& heads, KvFormats formats, const std::vector<Memory>& blocks, int layer);

  /// Of one layer in one block.
  static std::size_t bytes(const HeadShape& heads, KvFormats formats);

  const HeadShape& heads() const { return heads_; }
  IntFormat key_format() const { return formats_.keys; }
  HeadBlock keys(int block, int head) const { return at(block, head); }
  HeadBlock values(int block, int head) const { return at(block, heads_.key_heads + head); }

  /// Stores the rows of `k` and `v`, in order, as `sequences` say.
  void write(const CpuContext& context, const Tensor& k, const Tensor& v,
             std::span<const CacheWrite> sequences) const;

 private:
  HeadBlock at(int block, int index) const;

  HeadShape heads_;
  KvFormats formats_;
  const std::vector<Memory>& blocks_;  ///< other work may add blocks while an operation is interrupted
  std::size_t offset_;
};

/// What a KvCache is on the CPU.
struct KvBlocks final : DeviceData {
  std::vector<Memory> blocks;  ///< null until first written
};

}  // namespace fovea::cpu
