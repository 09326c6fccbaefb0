#include "nn/decoder.h"

#include "base/error.h"

namespace fovea {
namespace {

/// Some rows of a batch, and what they read from the cache.
class Queries {
 public:
  void add(const DecoderSequence& sequence, int first_row, std::span<const int> rows, float adapter_scale) {
    if (rows.empty()) return;
    std::vector<Visible>& visible = visible_.emplace_back();
    for (const int row : rows) {
      rows_.push_back({0, first_row + row});
      visible.push_back(sequence.layout[row].visible);
    }
    reads_.push_back({sequence.pages, visible});
    adapter_scales_.resize(rows_.size(), sequence.variant.adapter ? adapter_scale : 0);
  }

  std::span<const CacheRead> reads() const { return reads_; }
  std::span<const float> adapter_scales() const { return adapter_scales_; }
  Tensor select(Device& device, const Tensor& x) const { return select_rows(device, x, rows_); }

 private:
  std::vector<RowRef> rows_;
  std::vector<std::vector<Visible>> visible_;
  std::vector<CacheRead> reads_;
  std::vector<float> adapter_scales_;
};

/// A batch's index lists, worked out once for all layers.
struct BatchIndex {
  std::vector<RotaryRow> positions;
  std::vector<CacheWrite> writes;
  Queries all_rows;
  Queries logit_rows;

  BatchIndex(std::span<const DecoderSequence> sequences, float adapter_scale) {
    for (const DecoderSequence& sequence : sequences) {
      const int first_row = static_cast<int>(positions.size());
      std::vector<int> rows;
      for (const RowLayout& row : sequence.layout) {
        positions.push_back({row.position, sequence.variant.long_rope});
        rows.push_back(static_cast<int>(rows.size()));
      }
      writes.push_back({sequence.pages, sequence.first_slot, static_cast<int>(rows.size())});
      all_rows.add(sequence, first_row, rows, adapter_scale);
      logit_rows.add(sequence, first_row, sequence.logit_rows, adapter_scale);
    }
  }
};

}  // namespace

Variant Decoder::variant(bool has_image, int length) const {
  return {.adapter = has_image && adapter_scale != 0, .long_rope = length > rotary.longest_short_sequence};
}

Rows Decoder::embed(std::span<const TokenId> tokens) const {
  Rows rows{width(), std::vector<float>(tokens.size() * width())};
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] < 0 || tokens[i] >= vocabulary_size()) {
      fail("token {} is outside the model's vocabulary of {}", tokens[i], vocabulary_size());
    }
    embeddings.read_row(tokens[i], &rows.values[i * width()]);
  }
  return rows;
}

Tensor Decoder::forward(Device& device, KvCache& cache, Tensor x, std::span<const DecoderSequence> sequences,
                        const std::stop_token& stop) const {
  const BatchIndex batch(sequences, adapter_scale);
  const Rotation rotation = rotary.rotation(device, batch.positions);
  for (int layer = 0; layer < std::ssize(blocks); ++layer) {
    throw_if_stopped(stop);
    const Block& block = blocks[layer];
    auto [q, k, v] = start_block(device, block, heads, x, batch.all_rows.adapter_scales());
    device.write_cache(cache, layer, device.rope(k, heads.size, rotation), v, batch.writes);
    q = device.rope(q, heads.size, rotation);

    // Past the last block's keys and values, only rows that give logits matter.
    const bool is_last = layer + 1 == std::ssize(blocks);
    const Queries& queries = is_last ? batch.logit_rows : batch.all_rows;
    if (queries.reads().empty()) return {};
    if (is_last) {
      x = queries.select(device, x);
      q = queries.select(device, q);
    }
    const Tensor attended = device.cached_attention(cache, layer, q, block.sinks, queries.reads());
    x = finish_block(device, block, x, attended, queries.adapter_scales());
  }
  return device.linear(device.norm(x, final_norm), output, {});
}

double Decoder::prefill_multiply_adds(std::span<const RowLayout> layout, Variant variant) const {
  double visible_keys = 0;
  for (const RowLayout& row : layout) visible_keys += row.visible.last - row.visible.first + 1;
  const double attention = 2 * visible_keys * heads.query_heads * heads.size;
  const auto rows = static_cast<double>(layout.size());
  const Block& last = blocks.back();
  double total = rows * last.qkv.elements(variant.adapter) + last.elements_after_attention(variant.adapter) +
                 output.elements();
  for (const Block& block : std::span(blocks).first(blocks.size() - 1))
    total += rows * block.elements(variant.adapter) + attention;
  return total;
}

double Decoder::weight_elements(Variant variant) const {
  double total = output.elements();
  for (const Block& block : blocks) total += block.elements(variant.adapter);
  return total;
}

double Decoder::working_values_per_row() const {
  // Four copies of the residual, the fused projection and as much again turned, and the hidden layer.
  const Block& block = blocks.front();
  return 4.0 * width() + 2.0 * block.qkv.weight.outputs + block.mlp.up.weight.outputs;
}

}  // namespace fovea
