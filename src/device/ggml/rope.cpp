#include "device/ggml/rope.h"

#include <algorithm>

#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

ggml_tensor* build_rope_by_tables(const OpInputs& op, std::int64_t size, std::int64_t tables) {
  ggml_context* context = op.context;
  const std::int64_t pairs = op.in[1]->ne[0] / tables;
  const std::int64_t rows = op.in[0]->ne[1];
  const std::int64_t given = op.in[0]->ne[0] / size;
  const std::int64_t heads = std::max(given, tables);
  constexpr std::size_t kFloat = sizeof(float);

  ggml_tensor* x = op.in[0];
  std::size_t row_bytes = x->nb[1];
  if (heads > given) {
    x = ggml_reshape_4d(context, dense(op, x), size, 1, given, rows);
    x = ggml_repeat_4d(context, x, size, heads / given, given, rows);
    row_bytes = x->nb[3];
  }
  const auto channels = [&](std::int64_t first, std::int64_t count) {
    return ggml_view_3d(context, x, count, heads, rows, size * kFloat, row_bytes, first * kFloat);
  };
  ggml_tensor* cos = ggml_reshape_3d(context, op.in[1], pairs, tables, rows);
  ggml_tensor* sin = ggml_reshape_3d(context, op.in[2], pairs, tables, rows);
  ggml_tensor* a = channels(0, pairs);
  ggml_tensor* b = channels(pairs, pairs);
  ggml_tensor* rotated =
      ggml_concat(context, ggml_sub(context, ggml_mul(context, a, cos), ggml_mul(context, b, sin)),
                  ggml_add(context, ggml_mul(context, b, cos), ggml_mul(context, a, sin)), 0);
  if (size > 2 * pairs)
    rotated = ggml_concat(context, rotated, ggml_cont(context, channels(2 * pairs, size - 2 * pairs)), 0);
  return ggml_reshape_2d(context, rotated, heads * size, rows);
}

/// `x` is [size, heads, rows]. With a base of 1, ggml's angle is the position over the pair's divisor.
ggml_tensor* build_rope_by_positions(ggml_context* context, ggml_tensor* x, ggml_tensor* positions,
                                     ggml_tensor* divisors, RopeForm form) {
  const auto channels = static_cast<int>(2 * divisors->ne[0]);
  if (form.layout == RopeForm::one_axis) {
    return ggml_rope_ext(context, x, positions, divisors, channels, GGML_ROPE_TYPE_NEOX, 0, 1, 1, 0,
                         form.magnitude, 0, 0);
  }
  const int mode = form.layout == RopeForm::interleaved ? GGML_ROPE_TYPE_IMROPE : GGML_ROPE_TYPE_MROPE;
  return ggml_rope_multi(context, x, positions, divisors, channels, form.sections.data(), mode, 0, 1, 1, 0,
                         form.magnitude, 0, 0);
}

}  // namespace

Tensor rope(GraphRecorder& recorder, const Tensor& x, int head_size, const RopeTables& rotation,
            const Norm* head_norm) {
  const bool fuses_norm = head_norm != nullptr && rotation.positions && head_norm->kind == Norm::Kind::rms &&
                          head_norm->group == head_size;
  const Tensor input = head_norm == nullptr || fuses_norm ? x : norm(recorder, x, *head_norm);
  if (!rotation.positions) {
    return recorder.record({x.rows, std::max(x.columns, rotation.tables * head_size)},
                           {input, rotation.cos, rotation.sin},
                           [head_size, tables = rotation.tables](const OpInputs& op) {
                             return build_rope_by_tables(op, head_size, tables);
                           });
  }
  const Norm fused = fuses_norm ? *head_norm : Norm{};
  return recorder.record(
      {x.rows, x.columns}, {input, fused.weight, fused.bias, rotation.positions, rotation.divisors},
      [head_size, form = rotation.form, has_norm = int{fuses_norm},
       epsilon = fused.epsilon](const OpInputs& op) {
        ggml_tensor* heads = view_heads(op, op.in[0], head_size, op.in[0]->ne[1]);
        if (has_norm != 0) heads = build_norm(op, heads, epsilon, false);
        heads = build_rope_by_positions(op.context, heads, op.in[3], op.in[4], form);
        // The fusion wants a view here, and not a reshape.
        return ggml_view_2d(op.context, heads, op.in[0]->ne[0], op.in[0]->ne[1], heads->nb[2], 0);
      });
}

}  // namespace fovea::ggml
