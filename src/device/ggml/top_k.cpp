#include "device/ggml/top_k.h"

#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

/// In two stages, since a back end gives each row only one group of threads.
ggml_tensor* build_row_sums(ggml_context* context, ggml_tensor* x) {
  std::int64_t width = 512;
  while (x->ne[0] % width != 0) --width;
  const std::int64_t parts = x->ne[0] / width;
  ggml_tensor* partial = ggml_sum_rows(context, ggml_reshape_3d(context, x, width, parts, x->ne[1]));
  return ggml_sum_rows(context, ggml_reshape_2d(context, partial, parts, x->ne[1]));
}

ggml_tensor* build_top_k(ggml_context* context, ggml_tensor* x, int count) {
  const std::int64_t columns = x->ne[0];
  const std::int64_t rows = x->ne[1];
  // Among NaNs a back end may name a column that does not exist, which must not be read.
  ggml_tensor* ids = ggml_clamp(context, ggml_cast(context, ggml_top_k(context, x, count), GGML_TYPE_F32), 0,
                                static_cast<float>(columns - 1));
  ggml_tensor* values = ggml_get_rows(context, ggml_reshape_3d(context, x, 1, columns, rows),
                                      ggml_cast(context, ids, GGML_TYPE_I32));
  ggml_tensor* both = ggml_concat(context, ggml_reshape_2d(context, values, count, rows), ids, 0);
  return ggml_concat(context, both, build_row_sums(context, x), 0);
}

bool can_choose(Backend& backend, const Tensor& x, int count) {
  constexpr int kMostExactFloats = 1 << 24;
  if (count > x.columns || x.columns > kMostExactFloats) return false;
  return backend.guarded([&] {
    const ggml_context_ptr context = make_context(kMostTensorsInAnOp, true);
    ggml_cgraph* graph = ggml_new_graph_custom(context.get(), kMostTensorsInAnOp, false);
    ggml_tensor* input = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, x.columns, x.rows);
    ggml_build_forward_expand(graph, build_top_k(context.get(), input, count));
    for (int i = 0; i < ggml_graph_n_nodes(graph); ++i) {
      if (!ggml_backend_supports_op(backend.handle(), ggml_graph_node(graph, i))) return false;
    }
    return true;
  });
}

}  // namespace

Tensor top_k(GraphRecorder& recorder, const Tensor& x, int count) {
  if (!can_choose(recorder.backend(), x, count)) return {};
  return recorder.record({x.rows, 2 * count + 1}, {x}, [=](const OpInputs& op) {
    return build_top_k(op.context, dense(op, op.in[0]), count);
  });
}

}  // namespace fovea::ggml
