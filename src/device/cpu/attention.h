#pragma once

#include "device/cpu/kv_pages.h"

namespace fovea::cpu {

/// Streaming attention over stored pages. Each page gets a softmax of its own, and pages are merged in order,
/// so a row's result does not depend on how the work was shared out.
Tensor attend(const Context& context, const KvLayer& layer, const Tensor& q, const Tensor& sinks,
              std::span<const CacheRead> sequences);

/// Attention without a cache: the keys and values go to temporary pages.
Tensor attend_within_spans(const Context& context, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans);

}  // namespace fovea::cpu
