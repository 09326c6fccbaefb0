#pragma once

// Device's operations on rows. Their arguments have been checked.

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// `x` with no gaps between its rows, as most of ggml's operations want it.
inline ggml_tensor* dense(const OpInputs& op, ggml_tensor* x) {
  return ggml_is_contiguous(x) ? x : ggml_cont(op.context, x);
}

/// For a matmul or an attention. ggml 1.0 has one function where earlier versions have two.
inline ggml_tensor* summed_in_f32(ggml_tensor* node) {
#ifdef FOVEA_GGML_HAS_PREC_SET_ACC
  ggml_prec_set_acc(node, GGML_PREC_F32);
#else
  (node->op == GGML_OP_MUL_MAT ? ggml_mul_mat_set_prec : ggml_flash_attn_ext_set_prec)(node, GGML_PREC_F32);
#endif
  return node;
}

enum class Axis : bool { columns, rows };
Tensor join(GraphRecorder& recorder, std::span<const Tensor> parts, Axis axis);

Tensor patchify(GraphRecorder& recorder, std::span<const Tile* const> tiles, const Patching& patching);
Tensor gather_rows(GraphRecorder& recorder, std::span<const Tensor> sources, std::span<const RowRef> rows);
Tensor reshape(GraphRecorder& recorder, const Tensor& x, MatrixShape shape);
Tensor columns(GraphRecorder& recorder, const Tensor& x, int first, int count);
Tensor average_rows(GraphRecorder& recorder, const Tensor& x, int count);
/// `y` may be one row, or absent.
Tensor add(GraphRecorder& recorder, const Tensor& x, const Tensor& y);
Tensor norm(GraphRecorder& recorder, const Tensor& x, const Norm& norm);
Tensor rope(GraphRecorder& recorder, const Tensor& x, int head_size, const RopeTables& rotation);

}  // namespace fovea::ggml
