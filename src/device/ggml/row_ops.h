#pragma once

// Device's operations on rows. Their arguments have been checked.

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// `x` with no gaps between its rows, as most of ggml's operations want it.
inline ggml_tensor* dense(const OpInputs& op, ggml_tensor* x) {
  return ggml_is_contiguous(x) ? x : ggml_cont(op.context, x);
}

/// Most of Vulkan's operations take only addresses that are aligned, to 256 bytes at worst.
ggml_tensor* aligned(const OpInputs& op, ggml_tensor* view);

/// A matrix as [size, heads, rows, runs]. Gaps between its rows stay, so nothing is copied.
ggml_tensor* view_heads(const OpInputs& op, ggml_tensor* x, std::int64_t size, std::int64_t rows,
                        std::int64_t runs = 1);

/// Normalises each row of `x`. The op's second and third operands are the weight and the bias, or null.
ggml_tensor* build_norm(const OpInputs& op, ggml_tensor* x, float epsilon, bool subtracts_mean);

/// For a matmul or an attention. ggml 1.0 has one function for all of them.
inline ggml_tensor* summed_in_f32(ggml_tensor* node) {
#ifdef FOVEA_GGML_HAS_PREC_SET_ACC
  ggml_prec_set_acc(node, GGML_PREC_F32);
#else
  if (node->op == GGML_OP_FLASH_ATTN_EXT) {
    ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
  } else {
    node->op_params[0] = GGML_PREC_F32;  // the setter refuses the experts' matmul, but back ends read this
  }
#endif
  return node;
}

/// activation(x), times `factors` unless that is null. `x` has the shape of `factors`, or one column.
ggml_tensor* build_activation(const OpInputs& op, Activation activation, ggml_tensor* x,
                              ggml_tensor* factors);

enum class Axis : bool { columns, rows };
Tensor join(GraphRecorder& recorder, std::span<const Tensor> parts, Axis axis);

Tensor gather_rows(GraphRecorder& recorder, std::span<const Tensor> sources, std::span<const RowRef> rows);
/// `indices` is one row of integers.
Tensor take_rows(GraphRecorder& recorder, const Tensor& x, const Tensor& indices);
Tensor reshape(GraphRecorder& recorder, const Tensor& x, MatrixShape shape);
Tensor columns(GraphRecorder& recorder, const Tensor& x, int first, int count);
/// The columns of `parts`, as if they lay side by side.
Tensor columns(GraphRecorder& recorder, std::span<const Tensor> parts, int first, int count);
Tensor slice_rows(GraphRecorder& recorder, const Tensor& x, int first, int count);
Tensor average_rows(GraphRecorder& recorder, const Tensor& x, int count);
/// `y` may be one row, or absent.
Tensor add(GraphRecorder& recorder, const Tensor& x, const Tensor& y);
Tensor scale(GraphRecorder& recorder, const Tensor& x, float factor);
Tensor clamp(GraphRecorder& recorder, const Tensor& x, Bounds bounds);
Tensor soft_cap(GraphRecorder& recorder, const Tensor& x, float cap);
/// As build_activation(); `factors` may be absent.
Tensor activate(GraphRecorder& recorder, Activation activation, const Tensor& x, const Tensor& factors = {});
Tensor norm(GraphRecorder& recorder, const Tensor& x, const Norm& norm);

}  // namespace fovea::ggml
