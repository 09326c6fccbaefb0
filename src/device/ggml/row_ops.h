#pragma once

// Device's operations on rows. Their arguments have been checked.

#include "device/ggml/tape.h"

namespace fovea::ggml {

/// `x` with no gaps between its rows, as most of ggml's operations want it.
inline ggml_tensor* dense(const Site& site, ggml_tensor* x) {
  return ggml_is_contiguous(x) ? x : ggml_cont(site.context, x);
}

/// For a product or an attention. ggml 1.0 has one function where earlier versions have two.
inline ggml_tensor* summed_in_f32(ggml_tensor* node) {
#ifdef FOVEA_GGML_HAS_PREC_SET_ACC
  ggml_prec_set_acc(node, GGML_PREC_F32);
#else
  (node->op == GGML_OP_MUL_MAT ? ggml_mul_mat_set_prec : ggml_flash_attn_ext_set_prec)(node, GGML_PREC_F32);
#endif
  return node;
}

enum class Axis : bool { columns, rows };
Tensor join(Tape& tape, std::span<const Tensor> parts, Axis axis);

Tensor patchify(Tape& tape, std::span<const Tile* const> tiles, const Patching& patching);
Tensor gather_rows(Tape& tape, std::span<const Tensor> sources, std::span<const RowRef> rows);
Tensor reshape(Tape& tape, const Tensor& x, Tape::Shape shape);
Tensor columns(Tape& tape, const Tensor& x, int first, int count);
Tensor average_rows(Tape& tape, const Tensor& x, int count);
/// `y` may be one row, or absent.
Tensor add(Tape& tape, const Tensor& x, const Tensor& y);
Tensor norm(Tape& tape, const Tensor& x, const Norm& norm);
Tensor rope(Tape& tape, const Tensor& x, int head_size, const RopeTables& rotation);

}  // namespace fovea::ggml
