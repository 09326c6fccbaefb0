#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/cpu/context.h"
#include "device/ops.h"
#include "fovea/types/precision.h"

namespace fovea::cpu {

static_assert(kKvBlockSize == kBlock, "attention takes one page at a time");

/// One head's keys or values in one page, laid out as the right side of a product, with a scale for each
/// slot. For keys the slots are the columns; for values they are the depth.
struct HeadPage {
  float* scales;
  std::byte* panels;
  Format format;      ///< widened keys are rotated
  std::size_t bytes;  ///< from `scales` on
};

/// The depth of a product with keys.
constexpr int key_depth(int head_size) {
  return round_up(head_size, kDepthStep);
}

/// One layer of a cache. A page holds that layer's key heads, then its value heads.
class KvLayer {
 public:
  KvLayer(const HeadShape& heads, CacheBits bits, const std::vector<Memory>& pages, int layer);

  /// Of one layer in one page.
  static std::size_t bytes(const HeadShape& heads, CacheBits bits);

  const HeadShape& heads() const { return heads_; }
  bool rotates_keys() const { return bits_.keys == 8; }
  HeadPage keys(int page, int head) const { return at(page, head); }
  HeadPage values(int page, int head) const { return at(page, heads_.key_heads + head); }

  /// Stores the rows of `k` and `v`, in order, as `sequences` say.
  void write(const Context& context, const Tensor& k, const Tensor& v,
             std::span<const CacheWrite> sequences) const;

 private:
  HeadPage at(int page, int index) const;

  HeadShape heads_;
  CacheBits bits_;
  const std::vector<Memory>& pages_;  ///< other work may add pages while an operation is interrupted
  std::size_t offset_;
};

/// What a KvCache is on the CPU.
struct KvPages final : DeviceData {
  std::vector<Memory> pages;  ///< null until first written
};

}  // namespace fovea::cpu
