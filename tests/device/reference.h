#pragma once

// Plain definitions of the operations, in double precision.

#include <span>

#include "device/ops.h"

namespace fovea::test {

double plain_activation(Activation activation, double x);

/// x * weight^T + bias; `bias` may be empty.
Rows plain_linear(const Rows& x, const Rows& weight, const Rows& bias);

/// Query row i sees rows visible[i] of `k` and `v`.
Rows plain_attention(const Rows& q, const Rows& k, const Rows& v, const HeadShape& heads,
                     std::span<const Visible> visible);

Rows slice(const Rows& rows, int first, int count);

/// The largest error of any row, as the L2 norm of its difference over the L2 norm of the expected row.
double worst_row_error(const Rows& got, const Rows& expected);

}  // namespace fovea::test
