#pragma once

// What every device requires of an operation's arguments. Each function throws an Error that names the
// operation.

#include <span>

#include "device/ops.h"

namespace fovea {

void check_heads(const HeadShape& heads);
void check_gather(std::span<const Tensor> sources, std::span<const RowRef> rows);
int reshaped_rows(const Tensor& x, int columns);
void check_columns(const Tensor& x, int first, int count);
void check_average(const Tensor& x, int count);
void check_linear(const Tensor& x, const Linear& layer, const LinearOptions& options);
void check_mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options);
void check_add(const Tensor& x, const Tensor& y);
void check_norm(const Tensor& x, const Norm& norm);
void check_rope(const Tensor& x, int head_size, const RopeTables& rotation);
void check_attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                     std::span<const AttentionSpan> spans);
void check_cache_write(const KvCache& cache, const Tensor& k, const Tensor& v,
                       std::span<const CacheWrite> sequences);
void check_cache_read(const KvCache& cache, const Tensor& q, const Tensor& sinks,
                      std::span<const CacheRead> sequences);

}  // namespace fovea
