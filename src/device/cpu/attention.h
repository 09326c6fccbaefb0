#pragma once

#include "device/cpu/kv_cache.h"

namespace fovea::cpu {

/// Flash attention over a paged KV cache. Each block gets a softmax of its own, and blocks are merged in
/// order, so a row's result does not depend on how the work was shared out.
Tensor attend(const CpuContext& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
              std::span<const CacheRead> sequences);

/// Attention without a cache: the keys and values go to temporary blocks.
/// With `allows_int8`, queries are multiplied by keys in int8 where the head size suits that.
Tensor attend_within_spans(const CpuContext& context, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans, bool allows_int8);

}  // namespace fovea::cpu
