#include "device/ggml/experts.h"

#include "base/error.h"
#include "device/ggml/matmul.h"
#include "device/ggml/row_ops.h"

// Back ends fuse the routing, the gated matmuls and the sum only if their nodes come in exactly this order.
// So the steps are separate ops, and pass on tensors of [columns, active experts, tokens] without reshaping
// them.

namespace fovea::ggml {
namespace {

struct Routing {
  Tensor ids;      ///< of the chosen experts, as integers
  Tensor weights;  ///< one column
};

Routing route(GraphRecorder& recorder, const Tensor& scores, const Experts& layers) {
  const Tensor all = reshape(recorder, scores, {scores.rows, scores.columns});  // the sort takes no gaps
  const Tensor by_expert = recorder.record({}, {all}, [](const OpInputs& op) {
    return ggml_reshape_3d(op.context, op.in[0], 1, op.in[0]->ne[0], op.in[0]->ne[1]);
  });
  const Tensor ids = recorder.record({}, {all}, [active = layers.active](const OpInputs& op) {
    return ggml_argsort_top_k(op.context, op.in[0], active);
  });
  const Tensor weights = recorder.record({}, {by_expert, ids, layers.scales}, [](const OpInputs& op) {
    ggml_context* context = op.context;
    const std::int64_t active = op.in[1]->ne[0];
    const std::int64_t tokens = op.in[1]->ne[1];
    ggml_tensor* chosen =
        ggml_reshape_2d(context, ggml_get_rows(context, op.in[0], op.in[1]), active, tokens);
    chosen = ggml_reshape_3d(context, ggml_soft_max(context, chosen), 1, active, tokens);
    if (op.in[2] == nullptr) return chosen;
    ggml_tensor* scales = ggml_reshape_2d(context, op.in[2], 1, op.in[2]->ne[0]);
    if (tokens > 1) scales = ggml_repeat(context, scales, op.in[0]);
    return ggml_mul(context, chosen, ggml_get_rows(context, scales, op.in[1]));
  });
  return {ids, weights};
}

/// As [inputs, outputs, experts].
Tensor stack_of(GraphRecorder& recorder, const Linear& layer, int count) {
  const Tensor stored = single_tensor(layer.weight);
  if (!stored) fail({remedy::use_cpu()}, "a GPU needs all the experts of a matrix to have one type");
  return recorder.record({}, {stored}, [count, outputs = layer.weight.outputs / count](const OpInputs& op) {
    ggml_tensor* rows = op.in[0];
    return ggml_view_3d(op.context, rows, rows->ne[0], outputs, count, rows->nb[1], outputs * rows->nb[1], 0);
  });
}

Tensor matmul_by_id(GraphRecorder& recorder, const Tensor& stack, const Tensor& x, const Tensor& ids) {
  return recorder.record({}, {stack, x, ids}, [](const OpInputs& op) {
    return summed_in_f32(ggml_mul_mat_id(op.context, op.in[0], op.in[1], op.in[2]));
  });
}

Tensor weighted_sum(GraphRecorder& recorder, const Tensor& outputs, const Tensor& weights, int active,
                    MatrixShape shape) {
  const Tensor weighted = recorder.record(
      {}, {outputs, weights}, [](const OpInputs& op) { return ggml_mul(op.context, op.in[0], op.in[1]); });
  std::vector<Tensor> terms;
  for (int i = 0; i < active; ++i) {
    terms.push_back(recorder.record(shape, {weighted}, [=](const OpInputs& op) {
      ggml_tensor* all = op.in[0];
      return ggml_view_2d(op.context, all, all->ne[0], all->ne[2], all->nb[2], i * all->nb[1]);
    }));
  }
  Tensor sum = terms.front();
  for (const Tensor& term : std::span(terms).subspan(1)) {
    sum = recorder.record(shape, {sum, term},
                          [](const OpInputs& op) { return ggml_add(op.context, op.in[0], op.in[1]); });
  }
  return sum;
}

}  // namespace

Tensor experts(GraphRecorder& recorder, const Tensor& x, const Tensor& scores, const Experts& layers) {
  const Mlp& mlp = layers.stacked;
  recorder.count_work(x.rows * mlp.elements() * layers.active / layers.count);
  const Tensor gates = stack_of(recorder, mlp.gate, layers.count);
  const Tensor ups = stack_of(recorder, mlp.up, layers.count);
  const Tensor downs = stack_of(recorder, mlp.down, layers.count);
  const Tensor input = recorder.record({}, {x}, [](const OpInputs& op) {
    return ggml_reshape_3d(op.context, dense(op, op.in[0]), op.in[0]->ne[0], 1, op.in[0]->ne[1]);
  });
  const auto [ids, weights] = route(recorder, scores, layers);
  const Tensor gate = matmul_by_id(recorder, gates, input, ids);
  const Tensor hidden = activate(recorder, mlp.activation, gate, matmul_by_id(recorder, ups, input, ids));
  return weighted_sum(recorder, matmul_by_id(recorder, downs, hidden, ids), weights, layers.active,
                      {x.rows, x.columns});
}

}  // namespace fovea::ggml
