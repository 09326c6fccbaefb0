#include "device/cpu/experts.h"

#include <cmath>
#include <numeric>

#include "device/cpu/matmul_tiles.h"

namespace fovea::cpu {
namespace {

/// One token's use of one expert.
struct Assignment {
  int expert = 0;
  int token = 0;
  float weight = 0;
};

/// Consecutive assignments of one expert, as many as a task takes.
struct ExpertBatch {
  int expert;
  int first;
  int count;
};

/// Fills `chosen` with one token's best experts, by insertion.
void route_token(const float* scores, const Experts& layers, int token, std::span<Assignment> chosen) {
  int found = 0;
  for (int expert = 0; expert < layers.count; ++expert) {
    if (found == layers.active && !(scores[expert] > chosen.back().weight)) continue;
    int at = found < layers.active ? found++ : found - 1;
    for (; at > 0 && scores[expert] > chosen[at - 1].weight; --at) chosen[at] = chosen[at - 1];
    chosen[at] = {expert, token, scores[expert]};
  }
  const float best = chosen.front().weight;
  float sum = 0;
  for (Assignment& one : chosen) sum += one.weight = std::exp(one.weight - best);
  for (Assignment& one : chosen)
    one.weight *= (layers.scales ? floats(layers.scales).row(0)[one.expert] : 1) / sum;
}

/// Sorted by expert.
std::vector<Assignment> route(const CpuContext& context, const Tensor& scores, const Experts& layers) {
  const TaskLog::Operation operation("routing");
  std::vector<Assignment> assignments(static_cast<std::size_t>(scores.rows) * layers.active);
  context.for_rows(scores.rows, scores.columns * layers.active, [&](int token) {
    route_token(floats(scores).row(token), layers, token,
                std::span(assignments).subspan(token * layers.active, layers.active));
  });
  std::vector<int> starts(layers.count + 1);
  for (const Assignment& one : assignments) ++starts[one.expert + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Assignment> sorted(assignments.size());
  for (const Assignment& one : assignments) sorted[starts[one.expert]++] = one;
  return sorted;
}

std::vector<ExpertBatch> batches_of(std::span<const Assignment> assignments) {
  std::vector<ExpertBatch> batches;
  for (int i = 0; i < std::ssize(assignments); ++i) {
    const int expert = assignments[i].expert;
    if (batches.empty() || batches.back().expert != expert || batches.back().count == kTaskRows)
      batches.push_back({expert, i, 0});
    ++batches.back().count;
  }
  return batches;
}

/// A row for each assignment. A token is quantised once, however many experts it has.
QuantizedInput gather_inputs(const CpuContext& context, MatmulInput& x, const Matrix& reader,
                             std::span<const Assignment> assignments) {
  const QuantizedInput tokens = x.read_by(context, reader);
  QuantizedInput gathered(context, static_cast<int>(assignments.size()), reader);
  context.for_rows(gathered.rows(), divide_up(reader.inputs, 4),
                   [&](int row) { gathered.copy_row(row, tokens, assignments[row].token); });
  return gathered;
}

QuantizedInput hidden_layers(const CpuContext& context, const Tensor& x, const Experts& layers,
                             std::span<const Assignment> assignments, std::vector<ExpertBatch> batches) {
  const TaskLog::Operation operation("experts up");
  const Mlp& mlp = layers.stacked;
  MatmulInput input(x, 0, x.rows);
  const LayerInputs up{gather_inputs(context, input, mlp.up.weight, assignments)};
  const LayerInputs gate = up.x.suits(mlp.gate.weight)
                               ? up
                               : LayerInputs{gather_inputs(context, input, mlp.gate.weight, assignments)};

  // The largest batches start first, which leaves the small ones to even out the end.
  std::ranges::sort(batches, std::greater(), &ExpertBatch::count);
  const int rows = up.x.rows();
  const int width = layers.hidden_width();
  const auto for_tiles = [&](int columns, const auto& keep) {
    const int parts = divide_up(width, columns);
    context.pool->run(static_cast<int>(batches.size()) * parts, [&](int task) {
      const auto [expert, first, count] = batches[task / parts];
      const int column = task % parts * columns;
      activate_tile(context.kernels, gate, up, mlp,
                    {first, count, expert * width + column, std::min(columns, width - column)},
                    [&](const OutputTile& part, const float* values) { keep(part, column, values); });
    });
  };

  // A whole block can be quantised at once, but no task should be over half of a thread's share.
  if (2 * batches.front().count * context.pool->threads() <= rows * divide_up(width, kQuantBlock)) {
    QuantizedInput hidden(context, rows, mlp.down.weight);
    for_tiles(kQuantBlock, [&](const OutputTile& part, int column, const float* values) {
      hidden.set(part.row, part.rows, column / kQuantBlock, values, kSumStride);
    });
    return hidden;
  }
  const Tensor hidden = context.allocate(rows, width);
  for_tiles(kOutputGroup, [&](const OutputTile& part, int column, const float* values) {
    for (int r = 0; r < part.rows; ++r)
      std::copy_n(values + r * kSumStride, part.columns, floats(hidden).row(part.row + r) + column);
  });
  return MatmulInput(hidden, 0, rows).read_by(context, mlp.down.weight);
}

}  // namespace

Tensor experts(const CpuContext& context, const Tensor& x, const Tensor& scores, const Experts& layers,
               const Tensor& residual) {
  const TaskLog::Operation operation("experts down");
  const std::vector<Assignment> assignments = route(context, scores, layers);
  const std::vector<ExpertBatch> batches = batches_of(assignments);
  const LayerInputs hidden{hidden_layers(context, x, layers, assignments, batches)};

  // A task takes some columns through all experts in order, so a token's sum does not depend on the batch.
  Tensor out = context.allocate(x.rows, x.columns);
  const int step =
      std::min(kQuantBlock, round_up(divide_up(x.columns, 2 * context.pool->threads()), kPanelColumns));
  context.pool->run(divide_up(x.columns, step), [&](int task) {
    const int column = task * step;
    const int columns = std::min(step, x.columns - column);
    const auto total_of = [&](int token) { return floats(out).row(token) + column; };
    for (int token = 0; token < x.rows; ++token) {
      if (residual) {
        std::copy_n(floats(residual).row(token) + column, columns, total_of(token));
      } else {
        std::fill_n(total_of(token), columns, 0.0F);
      }
    }
    auto& sums = thread_scratch<TileSums>().main;
    for (const auto [expert, first, count] : batches) {
      for (int i = 0; i < count; ++i) prefetch_floats(total_of(assignments[first + i].token), columns);
      multiply(context.kernels, hidden, layers.stacked.down,
               {first, count, expert * x.columns + column, columns}, sums[0]);
      for (int i = 0; i < count; ++i) {
        const Assignment& one = assignments[first + i];
        context.kernels.blend(total_of(one.token), 1, sums[i], one.weight, columns);
      }
    }
  });
  return out;
}

}  // namespace fovea::cpu
