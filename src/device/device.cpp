#include "device/device.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace fovea {
namespace {

void expect(const char* what, const Tensor& x, int rows, int columns) {
  if (!x || rows < 1 || x.rows != rows || x.columns != columns) {
    fail("{}: expected {} x {}, got {} x {}", what, rows, columns, x.rows, x.columns);
  }
}

void expect_if_present(const char* what, const Tensor& x, int rows, int columns) {
  if (x) expect(what, x, rows, columns);
}

void expect_keys_and_values(const Tensor& k, const Tensor& v, const HeadShape& heads, int rows) {
  expect("attention's keys", k, rows, heads.key_heads * heads.size);
  expect("attention's values", v, rows, heads.value_heads * heads.size);
}

void expect_slots(int first, int last, std::span<const int> blocks) {
  if (first < 0 || last < first || last / kKvBlockSize >= std::ssize(blocks)) {
    fail("cache: slots {} to {} are not within {} blocks", first, last, blocks.size());
  }
}

void check_norm(const Tensor& x, const Norm& norm) {
  const int width = norm.group > 0 ? norm.group : x.columns;
  if (x.columns % width != 0) fail("norm: {} columns are not whole groups of {}", x.columns, width);
  expect_if_present("norm's weight", norm.weight, 1, width);
  expect_if_present("norm's bias", norm.bias, 1, width);
}

void check_delta(const MatrixDelta& delta, const Matrix& weight, int rows, std::span<const float> scales) {
  if (scales.size() != 1 && std::ssize(scales) != rows)
    fail("linear: expected {} adapter scales, got {}", rows, scales.size());
  if (!delta.down) return expect("an adapter's gain or bias", delta.values, 1, weight.outputs);
  const Matrix& last = delta.up ? delta.up : delta.down;
  if (delta.down.inputs != weight.inputs || last.outputs != weight.outputs ||
      (delta.up && delta.up.inputs != delta.down.outputs)) {
    fail("linear: an adapter of {} x {} and {} x {} does not fit its matrix", delta.up.outputs,
         delta.up.inputs, delta.down.outputs, delta.down.inputs);
  }
}

LinearOptions with_scales_in_scope(LinearOptions options) {
  if (options.lora_scales.empty()) options.lora_scales = LoraScope::current();
  return options;
}

void check_linear(const Tensor& x, const Linear& layer, const LinearOptions& options) {
  expect("linear's input", x, x.rows, layer.weight.inputs);
  if (options.input_norm != nullptr) check_norm(x, *options.input_norm);
  expect_if_present("linear's bias", layer.bias, 1, layer.weight.outputs);
  expect_if_present("linear's residual", options.residual, x.rows, layer.weight.outputs);
  for (const MatrixDelta& delta : layer.weight.deltas) {
    if (options.lora_scales.is_on(delta.adapter))
      check_delta(delta, layer.weight, x.rows, options.lora_scales.of(delta.adapter));
  }
}

}  // namespace

void check_heads(const HeadShape& heads) {
  if (heads.size < 2 || heads.size > kLargestHead || heads.size % (heads.size > 256 ? 16 : 2) != 0) {
    fail("attention: the head size must be even and at most 256, or a multiple of 16 up to {}, not {}",
         kLargestHead, heads.size);
  }
  if (heads.key_heads < 1 || heads.value_heads < 1 || heads.query_heads % heads.key_heads != 0 ||
      heads.key_heads % heads.value_heads != 0) {
    fail("attention: {} query heads cannot share {} key heads and {} value heads", heads.query_heads,
         heads.key_heads, heads.value_heads);
  }
}

KvCache Device::make_cache(int layers, const HeadShape& heads) {
  check_heads(heads);
  return do_make_cache(layers, heads);
}

Tensor Device::upload_computed(int rows, int columns, const RowFiller& fill) {
  const std::size_t width = columns;
  std::vector<float> values(rows * width);
  for (int row = 0; row < rows; ++row) fill(row, std::span(values).subspan(row * width, width));
  return upload(TensorView::of_floats(values.data(), rows, columns));
}

void Device::keep_rows(const Tensor& x, KeptRows& kept) {
  for (int row = 0; row < x.rows; ++row)
    kept.rows.at(row) = materialize(select_rows(*this, x, std::array{RowRef{0, row}}));
}

Tensor Device::recall_rows(std::span<const Tensor> rows, int columns) {
  std::vector<Tensor> sources;
  std::vector<RowRef> order;
  for (const Tensor& row : rows) {
    order.push_back({static_cast<int>(sources.size()), 0});
    sources.push_back(row ? row : upload(view_of({columns, std::vector<float>(columns)})));
  }
  return gather_rows(sources, order);
}

Tensor Device::gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) {
  if (rows.empty()) fail("gather_rows: expected at least one row");
  for (const auto [source, row] : rows) {
    if (source < 0 || source >= std::ssize(sources) || row < 0 || row >= sources[source].rows) {
      fail("gather_rows: there is no row {} in source {}", row, source);
    }
    expect("gather_rows", sources[source], sources[source].rows, sources[rows.front().source].columns);
  }
  return do_gather_rows(sources, rows);
}

Tensor Device::reshape(const Tensor& x, int columns) {
  const std::int64_t values = std::int64_t{x.rows} * x.columns;
  if (columns < 1 || values % columns != 0)
    fail("reshape: {} x {} does not fill rows of {}", x.rows, x.columns, columns);
  return do_reshape(x, static_cast<int>(values / columns), columns);
}

Tensor Device::columns(const Tensor& x, int first, int count) {
  if (first < 0 || count < 1 || count > x.columns - first) {
    fail("columns: cannot take {} from column {} of {}", count, first, x.columns);
  }
  return do_columns(x, first, count);
}

Tensor Device::average_rows(const Tensor& x, int count) {
  if (count < 1 || x.rows % count != 0) fail("average_rows: {} rows are not whole runs of {}", x.rows, count);
  return do_average_rows(x, count);
}

Tensor Device::linear(const Tensor& x, const Linear& layer, const LinearOptions& options) {
  check_linear(x, layer, options);
  return do_linear(x, layer, with_scales_in_scope(options));
}

std::vector<Tensor> Device::split_linear(const Tensor& x, std::span<const Linear* const> layers,
                                         std::span<const int> widths, const LinearOptions& options) {
  auto width = widths.begin();
  for (const Linear* layer : layers) {
    check_linear(x, *layer, options);
    int left = layer->weight.outputs;
    while (left > 0 && width != widths.end() && *width > 0) left -= *width++;
    if (left != 0) fail("split_linear: the widths do not add up to {} outputs", layer->weight.outputs);
  }
  if (width != widths.end() || options.residual) fail("split_linear: a width or a residual is left over");
  return do_split_linear(x, layers, widths, with_scales_in_scope(options));
}

std::vector<Tensor> Device::do_split_linear(const Tensor& x, std::span<const Linear* const> layers,
                                            std::span<const int> widths, const LinearOptions& options) {
  std::vector<Tensor> parts;
  for (const Linear* layer : layers) {
    const Tensor all = do_linear(x, *layer, options);
    for (int first = 0; first < all.columns; first += parts.back().columns) {
      const int width = widths[parts.size()];
      parts.push_back(width == all.columns ? all : do_columns(all, first, width));
    }
  }
  return parts;
}

Tensor Device::mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) {
  for (const Linear* layer : {&layers.up, layers.gate.weight ? &layers.gate : &layers.up}) {
    check_linear(x, *layer, {{}, options.lora_scales, options.input_norm});
    check_linear({x.data, x.rows, layer->weight.outputs}, layers.down,
                 {options.residual, options.lora_scales});
  }
  if (!layers.gate.weight || layers.gate.input_bounds == layers.up.input_bounds)
    return do_mlp(x, layers, with_scales_in_scope(options));
  // The two matmuls cannot share their input.
  const LinearOptions inner{{}, options.lora_scales, options.input_norm};
  const Tensor hidden = gate(linear(x, layers.up, inner), linear(x, layers.gate, inner), layers.activation);
  return linear(hidden, layers.down, {options.residual, options.lora_scales});
}

Tensor Device::norm(const Tensor& x, const Norm& norm) {
  check_norm(x, norm);
  return do_norm(x, norm);
}

Tensor Device::add(const Tensor& x, const Tensor& y, float scale) {
  expect("an addend", y, x.rows, x.columns);
  return do_add(x, y, scale);
}

Tensor Device::gate(const Tensor& x, const Tensor& gates, Activation activation) {
  expect("a gate", gates, x.rows, gates.columns == 1 ? 1 : x.columns);
  return do_gate(x, gates, activation);
}

Tensor Device::experts(const Tensor& x, const Tensor& scores, const Experts& layers, const Tensor& residual) {
  expect("the experts' input", x, x.rows, layers.width());
  expect("the router's scores", scores, x.rows, layers.count);
  expect_if_present("the experts' residual", residual, x.rows, x.columns);
  expect_if_present("the experts' scales", layers.scales, 1, layers.count);
  const auto& [gate, up, down, activation, exceeds_f16] = layers.stacked;
  if (layers.active < 1 || layers.active > layers.count || x.columns % 16 != 0 ||
      layers.hidden_width() % 16 != 0 || gate.weight.outputs != up.weight.outputs ||
      gate.weight.inputs != x.columns || down.weight.inputs != layers.hidden_width() ||
      down.weight.outputs != layers.count * x.columns) {
    fail("experts: {} of {} experts of {} x {} are not supported", layers.active, layers.count,
         layers.hidden_width(), x.columns);
  }
  return do_experts(x, scores, layers, residual);
}

Tensor Device::gated_delta(const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                           std::span<RecurrentSpan> sequences) {
  if (layer.value_heads % layer.key_heads != 0 || layer.value_size % 16 != 0) {
    fail("gated_delta: {} value heads of {} cannot share {} key heads", layer.value_heads, layer.value_size,
         layer.key_heads);
  }
  int rows = 0;
  for (const RecurrentSpan& sequence : sequences) {
    if (sequence.stops.empty() || sequence.stops.front() < 1 ||
        std::ranges::adjacent_find(sequence.stops, std::greater_equal()) != sequence.stops.end())
      fail("gated_delta: a sequence's stops must ascend from 1");
    expect_if_present("gated_delta's state", sequence.state, 1, layer.state_size(layer.convolution.rows));
    rows += sequence.stops.back();
  }
  expect("gated_delta's input", qkvz, rows, layer.channels() + layer.value_heads * layer.value_size);
  expect("gated_delta's gates", gates, rows, 2 * layer.value_heads);
  expect("gated_delta's convolution", layer.convolution, layer.convolution.rows, layer.channels());
  return do_gated_delta(qkvz, gates, layer, sequences);
}

Tensor Device::rope(const Tensor& x, int head_size, const RopeTables& rotation, const Norm* head_norm) {
  if (head_norm != nullptr) check_norm(x, *head_norm);
  const int pairs = rotation.pairs();
  if (head_size < 2 * pairs || x.columns % head_size != 0) {
    fail("rope: cannot rotate {} pairs in heads of {} in rows of {}", pairs, head_size, x.columns);
  }
  if (rotation.tables > 1 && rotation.tables % (x.columns / head_size) != 0) {
    fail("rope: {} tables cannot be shared out over {} heads", rotation.tables, x.columns / head_size);
  }
  if (rotation.positions) {
    expect("rope's positions", rotation.positions, 1, rotation.form.axes() * x.rows);
  } else {
    expect("rope's cosines", rotation.cos, x.rows, rotation.tables * pairs);
    expect("rope's sines", rotation.sin, x.rows, rotation.tables * pairs);
  }
  return do_rope(x, head_size, rotation, head_norm);
}

Tensor Device::attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                         std::span<const AttentionSpan> spans) {
  check_heads(heads);
  int rows = 0;
  for (const AttentionSpan& span : spans) {
    if (span.keys < 1 || span.keys > span.rows)
      fail("attention: {} rows cannot hold {} keys", span.rows, span.keys);
    rows += span.rows;
  }
  expect("attention's queries", q, rows, heads.query_heads * heads.size);
  expect_keys_and_values(k, v, heads, rows);
  return do_attention(q, k, v, heads, spans);
}

void Device::write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                         std::span<const CacheWrite> sequences) {
  int rows = 0;
  for (const CacheWrite& sequence : sequences) {
    expect_slots(sequence.first_slot, sequence.first_slot + sequence.rows - 1, sequence.blocks);
    rows += sequence.rows;
  }
  expect_keys_and_values(k, v, cache.heads, rows);
  do_write_cache(cache, layer, k, v, sequences);
}

Tensor Device::cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                                std::span<const CacheRead> sequences) {
  int rows = 0;
  for (const CacheRead& sequence : sequences) {
    for (const Visible& visible : sequence.visible)
      expect_slots(visible.first, visible.last, sequence.blocks);
    rows += static_cast<int>(sequence.visible.size());
  }
  expect("attention's queries", q, rows, cache.heads.query_heads * cache.heads.size);
  expect_if_present("attention's sinks", sinks, 1, cache.heads.query_heads);
  return do_cached_attention(cache, layer, q, sinks, sequences);
}

}  // namespace fovea
