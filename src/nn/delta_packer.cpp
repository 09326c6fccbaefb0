#include "nn/delta_packer.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace fovea {
namespace {

using DeltasOfParts = std::span<const WeightDelta* const>;

/// The `up` of each part's delta, or zeros where it has none.
std::vector<TensorView> ups_or_zeros(std::span<const TensorView> parts, DeltasOfParts own, int columns) {
  TensorView zeros = TensorView::copy_of(std::vector<float>(columns), 1);
  zeros.row_bytes = 0;
  std::vector<TensorView> ups;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    zeros.rows = parts[i].rows;
    ups.push_back(own[i] != nullptr ? own[i]->up : zeros);
  }
  return ups;
}

Tensor upload_as_one_row(WeightSink& sink, std::span<const TensorView> columns) {
  std::vector<float> values;
  for (const TensorView& column : columns) std::ranges::copy(column.to_floats(), std::back_inserter(values));
  return sink.upload(TensorView::of_floats(values.data(), 1, static_cast<int>(values.size())));
}

/// The second matrix for `downs` stacked: each part reads only the outputs of its own first matrix.
Rows block_diagonal(std::span<const TensorView> parts, DeltasOfParts own, std::span<const TensorView> downs) {
  std::map<const std::byte*, int> first_columns;
  Rows up;
  for (const TensorView& down : downs) {
    first_columns[down.data] = up.width;
    up.width += down.rows;
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (int row = 0; row < parts[i].rows; ++row) {
      const std::size_t start = up.values.size();
      up.values.resize(start + up.width);
      if (own[i] != nullptr)
        own[i]->up.read_row(row, &up.values[start + first_columns.at(own[i]->down.data)]);
    }
  }
  return up;
}

/// Null if the part has no such delta.
const WeightDelta* find_delta(const TensorView& part, int adapter, DeltaKind kind) {
  const auto found = std::ranges::find_if(
      part.deltas, [&](const WeightDelta& delta) { return delta.adapter == adapter && delta.kind == kind; });
  return found != part.deltas.end() ? &*found : nullptr;
}

}  // namespace

Matrix DeltaPacker::pack(WeightSink& sink, std::span<const TensorView> parts, Tolerance tolerance) {
  // As in PEFT, an adapter's gain scales what the adapters before it have added, but no bias.
  std::set<std::tuple<bool, int, DeltaKind>> in_order;
  for (const TensorView& part : parts) {
    for (const WeightDelta& delta : part.deltas) {
      const int inputs = (delta.kind == DeltaKind::low_rank ? delta.down : delta.up).columns;
      const bool has_inputs = delta.kind == DeltaKind::low_rank || delta.kind == DeltaKind::full_rank;
      if (delta.up.rows != part.rows || (has_inputs && inputs != part.columns)) delta.module->refuse();
      delta.module->is_packed = true;
      in_order.emplace(delta.kind == DeltaKind::bias, delta.adapter, delta.kind);
    }
  }
  if (in_order.empty()) return sink.pack_with_tolerance(parts, tolerance);

  std::vector<TensorView> plain;
  for (const TensorView& part : parts) plain.push_back(part.without_deltas());
  Matrix matrix = sink.pack_with_tolerance(plain, tolerance);
  for (const auto& [is_bias, adapter, kind] : in_order) {
    std::vector<const WeightDelta*> own;
    for (const TensorView& part : parts) own.push_back(find_delta(part, adapter, kind));
    MatrixDelta& delta = matrix.deltas.emplace_back(MatrixDelta{adapter, kind});
    if (kind == DeltaKind::low_rank) {
      delta = pack_low_rank(sink, parts, own, adapter, tolerance);
    } else if (kind == DeltaKind::full_rank) {
      delta.down = sink.pack_with_tolerance(ups_or_zeros(parts, own, matrix.inputs), tolerance);
    } else {
      delta.values = upload_as_one_row(sink, ups_or_zeros(parts, own, 1));
    }
  }
  return matrix;
}

MatrixDelta DeltaPacker::pack_low_rank(WeightSink& sink, std::span<const TensorView> parts, DeltasOfParts own,
                                       int adapter, Tolerance tolerance) {
  std::vector<TensorView> downs;
  for (const WeightDelta* delta : own) {
    if (delta != nullptr && std::ranges::count(downs, delta->down.data, &TensorView::data) == 0)
      downs.push_back(delta->down);
  }
  const auto packed = [&](std::span<const TensorView> rows) {
    return sink.pack_with_tolerance(rows, tolerance);
  };
  if (downs.size() > 1) {
    const Rows up = block_diagonal(parts, own, downs);
    return {adapter, DeltaKind::low_rank, packed(downs), packed(std::array{view_of(up)})};
  }
  auto& [source, down] = last_down_[adapter];
  if (source.data != downs.front().data) {
    down = packed(downs);
    source = downs.front();
  }
  return {adapter, DeltaKind::low_rank, down, packed(ups_or_zeros(parts, own, source.rows))};
}

}  // namespace fovea
