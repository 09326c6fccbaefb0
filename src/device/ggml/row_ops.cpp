#include "device/ggml/row_ops.h"

#include <algorithm>

namespace fovea::ggml {
namespace {

ggml_tensor* build_norm(const OpInputs& op, std::int64_t width, float epsilon, bool subtracts_mean) {
  ggml_context* context = op.context;
  ggml_tensor* whole = dense(op, op.in[0]);
  // Vulkan may allow only 65,535 rows in one dimension.
  ggml_tensor* x = width == whole->ne[0]
                       ? whole
                       : ggml_reshape_3d(context, whole, width, whole->ne[0] / width, whole->ne[1]);
  x = subtracts_mean ? ggml_norm(context, x, epsilon) : ggml_rms_norm(context, x, epsilon);
  if (op.in[1] != nullptr) x = ggml_mul(context, x, op.in[1]);
  if (op.in[2] != nullptr) x = ggml_add(context, x, op.in[2]);
  return width == whole->ne[0] ? x : ggml_reshape(context, x, whole);
}

/// ggml's own rope works out its angles from whole positions, which not every family has.
ggml_tensor* build_rope(const OpInputs& op, std::int64_t size, std::int64_t tables) {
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

/// Most of Vulkan's operations take only addresses that are aligned, to 256 bytes at worst.
ggml_tensor* aligned(const OpInputs& op, ggml_tensor* view) {
  constexpr std::size_t kAlignment = 256;
  return view->view_offs % kAlignment == 0 ? view : ggml_cont(op.context, view);
}

}  // namespace

ggml_tensor* build_activation(const OpInputs& op, Activation activation, ggml_tensor* x,
                              ggml_tensor* factors) {
  ggml_context* context = op.context;
  x = dense(op, x);
  if (factors != nullptr) factors = dense(op, factors);
  const bool is_glu = factors != nullptr && ggml_are_same_shape(x, factors);
  switch (activation) {
    case Activation::none:
      break;
    case Activation::silu:
      if (is_glu) return ggml_swiglu_split(context, x, factors);
      x = ggml_silu(context, x);
      break;
    case Activation::gelu_tanh:
      if (is_glu) return ggml_geglu_split(context, x, factors);
      x = ggml_gelu(context, x);
      break;
    case Activation::gelu_erf:
      x = ggml_gelu_erf(context, x);
      break;
    case Activation::quick_gelu:
      x = ggml_gelu_quick(context, x);
      break;
    case Activation::squared_relu:
      x = ggml_sqr(context, ggml_relu(context, x));
      break;
    case Activation::sigmoid:
      x = ggml_sigmoid(context, x);
      break;
  }
  return factors != nullptr ? ggml_mul(context, factors, x) : x;
}

Tensor join(GraphRecorder& recorder, std::span<const Tensor> parts, Axis axis) {
  if (parts.size() == 1) return parts.front();
  const Tensor first = join(recorder, parts.first(parts.size() / 2), axis);
  const Tensor second = join(recorder, parts.subspan(parts.size() / 2), axis);
  const MatrixShape shape = axis == Axis::rows ? MatrixShape{first.rows + second.rows, first.columns}
                                               : MatrixShape{first.rows, first.columns + second.columns};
  const int dimension = axis == Axis::rows ? 1 : 0;
  return recorder.record(shape, {first, second}, [=](const OpInputs& op) {
    return ggml_concat(op.context, dense(op, op.in[0]), dense(op, op.in[1]), dimension);
  });
}

Tensor gather_rows(GraphRecorder& recorder, std::span<const Tensor> sources, std::span<const RowRef> rows) {
  std::vector<Tensor> used;
  std::vector<int> first_row(sources.size(), -1);
  std::vector<int> indices;
  int total = 0;
  bool is_in_order = true;
  for (const auto [source, row] : rows) {
    if (first_row[source] < 0) {
      first_row[source] = total;
      total += used.emplace_back(sources[source]).rows;
    }
    is_in_order = is_in_order && (indices.empty() || first_row[source] + row == indices.back() + 1);
    indices.push_back(first_row[source] + row);
  }
  Tensor all = join(recorder, used, Axis::rows);
  if (is_in_order) return slice_rows(recorder, all, indices.front(), static_cast<int>(indices.size()));
  return recorder.record(
      {static_cast<int>(rows.size()), all.columns}, {all, recorder.indices(std::move(indices))},
      [](const OpInputs& op) { return ggml_get_rows(op.context, dense(op, op.in[0]), op.in[1]); });
}

Tensor reshape(GraphRecorder& recorder, const Tensor& x, MatrixShape shape) {
  return recorder.record(shape, {x}, [=](const OpInputs& op) {
    return ggml_reshape_2d(op.context, dense(op, op.in[0]), shape.columns, shape.rows);
  });
}

Tensor columns(GraphRecorder& recorder, const Tensor& x, int first, int count) {
  if (count == x.columns) return x;
  return recorder.record({x.rows, count}, {x}, [=](const OpInputs& op) {
    ggml_tensor* whole = op.in[0];
    return aligned(op,
                   ggml_view_2d(op.context, whole, count, whole->ne[1], whole->nb[1], first * sizeof(float)));
  });
}

Tensor slice_rows(GraphRecorder& recorder, const Tensor& x, int first, int count) {
  if (count == x.rows) return x;
  return recorder.record({count, x.columns}, {x}, [=](const OpInputs& op) {
    ggml_tensor* whole = op.in[0];
    return aligned(op,
                   ggml_view_2d(op.context, whole, whole->ne[0], count, whole->nb[1], first * whole->nb[1]));
  });
}

Tensor average_rows(GraphRecorder& recorder, const Tensor& x, int count) {
  return recorder.record({x.rows / count, x.columns}, {x}, [=](const OpInputs& op) {
    ggml_context* context = op.context;
    const std::int64_t width = op.in[0]->ne[0];
    const std::int64_t runs = op.in[0]->ne[1] / count;
    ggml_tensor* by_run = ggml_reshape_3d(context, dense(op, op.in[0]), width, count, runs);
    ggml_tensor* sums = ggml_sum_rows(context, ggml_cont(context, ggml_transpose(context, by_run)));
    return ggml_scale(context, ggml_reshape_2d(context, sums, width, runs), 1 / static_cast<float>(count));
  });
}

Tensor add(GraphRecorder& recorder, const Tensor& x, const Tensor& y) {
  if (!y) return x;
  return recorder.record({x.rows, x.columns}, {x, y}, [](const OpInputs& op) {
    return ggml_add(op.context, dense(op, op.in[0]), dense(op, op.in[1]));
  });
}

Tensor scale(GraphRecorder& recorder, const Tensor& x, float factor) {
  if (factor == 1) return x;
  return recorder.record({x.rows, x.columns}, {x}, [=](const OpInputs& op) {
    return ggml_scale(op.context, dense(op, op.in[0]), factor);
  });
}

Tensor clamp(GraphRecorder& recorder, const Tensor& x, Bounds bounds) {
  if (!bounds) return x;
  return recorder.record({x.rows, x.columns}, {x}, [=](const OpInputs& op) {
    ggml_tensor* clamped = ggml_clamp(op.context, dense(op, op.in[0]), bounds.low, bounds.high);
    // ggml 0.12 clamps in place, and other ops may read the input.
    if (clamped->view_src == nullptr) return clamped;
    return ggml_clamp(op.context, ggml_cont(op.context, op.in[0]), bounds.low, bounds.high);
  });
}

Tensor soft_cap(GraphRecorder& recorder, const Tensor& x, float cap) {
  return recorder.record({x.rows, x.columns}, {x}, [=](const OpInputs& op) {
    ggml_context* context = op.context;
    return ggml_scale(context, ggml_tanh(context, ggml_scale(context, dense(op, op.in[0]), 1 / cap)), cap);
  });
}

Tensor activate(GraphRecorder& recorder, Activation activation, const Tensor& x, const Tensor& factors) {
  return recorder.record(
      {x.rows, std::max(x.columns, factors.columns)}, {x, factors},
      [=](const OpInputs& op) { return build_activation(op, activation, op.in[0], op.in[1]); });
}

Tensor norm(GraphRecorder& recorder, const Tensor& x, const Norm& norm) {
  const int width = norm.group > 0 ? norm.group : x.columns;
  return recorder.record({x.rows, x.columns}, {x, norm.weight, norm.bias},
                         [width, epsilon = norm.epsilon, is_layer = int{norm.kind == Norm::Kind::layer}](
                             const OpInputs& op) { return build_norm(op, width, epsilon, is_layer != 0); });
}

Tensor rope(GraphRecorder& recorder, const Tensor& x, int head_size, const RopeTables& rotation) {
  return recorder.record({x.rows, std::max(x.columns, rotation.tables * head_size)},
                         {x, rotation.cos, rotation.sin},
                         [head_size, tables = rotation.tables](const OpInputs& op) {
                           return build_rope(op, head_size, tables);
                         });
}

}  // namespace fovea::ggml
