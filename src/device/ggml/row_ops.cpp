#include "device/ggml/row_ops.h"

#include <algorithm>

namespace fovea::ggml {
namespace {

ggml_tensor* build_grouped_norm(const OpInputs& op, std::int64_t width, float epsilon, bool subtracts_mean) {
  // Only the RMS norm takes gaps between its rows on every back end.
  ggml_tensor* x = subtracts_mean ? dense(op, op.in[0]) : op.in[0];
  if (width == x->ne[0]) return build_norm(op, x, epsilon, subtracts_mean);
  // Vulkan may allow only 65,535 rows in one dimension.
  return ggml_reshape_2d(op.context,
                         build_norm(op, view_heads(op, x, width, x->ne[1]), epsilon, subtracts_mean),
                         x->ne[0], x->ne[1]);
}

}  // namespace

ggml_tensor* aligned(const OpInputs& op, ggml_tensor* view) {
  constexpr std::size_t kAlignment = 256;
  return view->view_offs % kAlignment == 0 ? view : ggml_cont(op.context, view);
}

ggml_tensor* view_heads(const OpInputs& op, ggml_tensor* x, std::int64_t size, std::int64_t rows,
                        std::int64_t runs) {
  constexpr std::size_t kVectorBytes = 16;  // that attention loads at once
  if (x->nb[1] % kVectorBytes != 0) x = dense(op, x);
  return ggml_view_4d(op.context, x, size, x->ne[0] / size, rows, runs, size * x->nb[0], x->nb[1],
                      rows * x->nb[1], 0);
}

ggml_tensor* build_norm(const OpInputs& op, ggml_tensor* x, float epsilon, bool subtracts_mean) {
  x = subtracts_mean ? ggml_norm(op.context, x, epsilon) : ggml_rms_norm(op.context, x, epsilon);
  if (op.in[1] != nullptr) x = ggml_mul(op.context, x, op.in[1]);
  return op.in[2] != nullptr ? ggml_add(op.context, x, op.in[2]) : x;
}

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
  return take_rows(recorder, all,
                   recorder.constant(GGML_TYPE_I32, 1, static_cast<int>(indices.size()), indices.data()));
}

Tensor take_rows(GraphRecorder& recorder, const Tensor& x, const Tensor& indices) {
  return recorder.record({indices.columns, x.columns}, {x, indices}, [](const OpInputs& op) {
    return ggml_get_rows(op.context, dense(op, op.in[0]), op.in[1]);
  });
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

Tensor columns(GraphRecorder& recorder, std::span<const Tensor> parts, int first, int count) {
  std::vector<Tensor> pieces;
  for (const Tensor& part : parts) {
    const int start = std::max(first, 0);
    const int end = std::min(first + count, part.columns);
    if (start < end) pieces.push_back(columns(recorder, part, start, end - start));
    first -= part.columns;
  }
  return join(recorder, pieces, Axis::columns);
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
  return recorder.record(
      {x.rows, x.columns}, {x, norm.weight, norm.bias},
      [width, epsilon = norm.epsilon, is_layer = int{norm.kind == Norm::Kind::layer}](const OpInputs& op) {
        return build_grouped_norm(op, width, epsilon, is_layer != 0);
      });
}

}  // namespace fovea::ggml
