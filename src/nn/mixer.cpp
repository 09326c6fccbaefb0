#include "nn/mixer.h"

namespace fovea {

StateSpec PagedAttention::state() const {
  return {.kind = kv_source_ ? StateSpec::Kind::shared_kv : StateSpec::Kind::paged_kv,
          .heads = weights_.heads,
          .window = weights_.window,
          .source_layer = kv_source_.value_or(0)};
}

Tensor PagedAttention::forward(const LayerStep& step, const Tensor& x) const {
  Device& device = step.device;
  const RopeTables& rope = *step.rope;
  const int head_size = weights_.heads.size;
  const auto [q, k, v] = weights_.project(device, x, step.all.lora_scales());
  if (!kv_source_)
    device.write_cache(*step.cache, step.cache_layer, device.rope(k, head_size, rope), v,
                       step.metadata->writes());

  const TokenSelection& wanted = step.wanted;
  if (wanted.empty()) return {};
  const Tensor residual = wanted.select(device, x);
  Tensor queries = wanted.select(device, q);
  queries = device.rope(queries, head_size,
                        {wanted.select(device, rope.cos), wanted.select(device, rope.sin), rope.tables});
  const Tensor attended =
      device.cached_attention(*step.cache, step.cache_layer, queries, weights_.sinks, step.metadata->reads());
  return weights_.add_output(device, residual, attended, wanted.lora_scales());
}

}  // namespace fovea
