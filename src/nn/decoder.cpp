#include "nn/decoder.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace fovea {
namespace {

Visible within_window(Visible visible, int slot, int window) {
  if (window > 0) visible.first = std::max(visible.first, slot - window + 1);
  return visible;
}

/// Some rows of a batch, and what they read from one group of the cache.
class Queries {
 public:
  void add(const DecoderSequence& sequence, int first_row, std::span<const int> rows, float adapter_scale,
           std::span<const int> pages, int window) {
    if (rows.empty()) return;
    std::vector<Visible>& visible = visible_.emplace_back();
    for (const int row : rows) {
      rows_.push_back({0, first_row + row});
      visible.push_back(within_window(sequence.layout[row].visible, sequence.first_slot + row, window));
    }
    reads_.push_back({pages, visible});
    adapter_scales_.resize(rows_.size(), sequence.variant.adapter ? adapter_scale : 0);
  }

  std::span<const CacheRead> reads() const { return reads_; }
  std::span<const float> adapter_scales() const { return adapter_scales_; }
  Tensor select(Device& device, const Tensor& x) const { return select_rows(device, x, rows_); }
  Rotation select(Device& device, const Rotation& rotation) const {
    return {select(device, rotation.cos), select(device, rotation.sin), rotation.tables};
  }

 private:
  std::vector<RowRef> rows_;
  std::vector<std::vector<Visible>> visible_;
  std::vector<CacheRead> reads_;
  std::vector<float> adapter_scales_;
};

/// A batch's index lists, worked out once for all the layers of a group.
struct GroupIndex {
  std::vector<CacheWrite> writes;
  Queries all_rows;
  Queries output_rows;

  GroupIndex(std::span<const DecoderSequence> sequences, float adapter_scale, int group, int window) {
    for (int first_row = 0; const DecoderSequence& sequence : sequences) {
      std::vector<int> rows(sequence.layout.size());
      std::iota(rows.begin(), rows.end(), 0);
      const std::span<const int> pages = sequence.page_tables[group];
      writes.push_back({pages, sequence.first_slot, static_cast<int>(rows.size())});
      all_rows.add(sequence, first_row, rows, adapter_scale, pages, window);
      output_rows.add(sequence, first_row, sequence.output_rows, adapter_scale, pages, window);
      first_row += static_cast<int>(rows.size());
    }
  }
};

std::vector<RotaryRow> rotary_rows(std::span<const DecoderSequence> sequences) {
  std::vector<RotaryRow> rows;
  for (const DecoderSequence& sequence : sequences) {
    for (const RowLayout& row : sequence.layout) rows.push_back({row.position, sequence.variant.long_rope});
  }
  return rows;
}

}  // namespace

Variant Decoder::variant(bool has_image, int length) const {
  return {.adapter = has_image && adapter_scale != 0, .long_rope = length > rotary.longest_short_sequence};
}

void Decoder::lay_out_cache() {
  std::vector<int> windows;
  for (const Block& block : blocks) windows.push_back(block.window);
  cache_layout = CacheLayout(windows);
}

void Decoder::embed(std::span<const TokenId> tokens, std::span<float> out) const {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] < 0 || tokens[i] >= vocabulary_size()) {
      fail("token {} is outside the model's vocabulary of {}", tokens[i], vocabulary_size());
    }
    embeddings.read_row(tokens[i], &out[i * width()]);
  }
  for (float& value : out) value *= embedding_scale;
}

Tensor Decoder::forward(Device& device, KvCache& cache, Tensor x, std::span<const Tensor> added,
                        std::span<const DecoderSequence> sequences, const std::stop_token& stop) const {
  std::vector<GroupIndex> groups;
  for (int group = 0; group < std::ssize(cache_layout.windows); ++group) {
    groups.emplace_back(sequences, adapter_scale, group, cache_layout.windows[group]);
  }
  const std::vector<RotaryRow> positions = rotary_rows(sequences);
  const Rotation full_rotation = rotary.rotation(device, positions);
  const Rotation window_rotation = window_rotary ? window_rotary->rotation(device, positions) : full_rotation;
  for (int layer = 0; layer < std::ssize(blocks); ++layer) {
    device.pause();
    throw_if_stopped(stop);
    const Block& block = blocks[layer];
    const CacheLayout::Place place = cache_layout.places[layer];
    const GroupIndex& batch = groups[place.group];
    const Rotation& rotation = block.window > 0 ? window_rotation : full_rotation;
    auto [q, k, v] = start_block(device, block, heads, x, batch.all_rows.adapter_scales());
    device.write_cache(cache, place.layer, device.rope(k, heads.size, rotation), v, batch.writes);

    // Past the last block's keys and values, only rows that give output matter.
    const bool is_last = layer + 1 == std::ssize(blocks);
    const Queries& queries = is_last ? batch.output_rows : batch.all_rows;
    if (queries.reads().empty()) return {};
    if (is_last) {
      x = queries.select(device, x);
      q = queries.select(device, q);
    }
    q = device.rope(q, heads.size, is_last ? queries.select(device, rotation) : rotation);
    const Tensor attended = device.cached_attention(cache, place.layer, q, block.sinks, queries.reads());
    x = finish_block(device, block, x, attended, queries.adapter_scales());
    if (layer < std::ssize(added))
      x = device.add(x, is_last ? queries.select(device, added[layer]) : added[layer]);
  }
  return device.norm(x, final_norm);
}

double Decoder::prefill_multiply_adds(std::span<const RowLayout> layout, Variant variant) const {
  const auto attention = [&](int window) {
    double keys = 0;
    for (int row = 0; row < std::ssize(layout); ++row) {
      const Visible visible = within_window(layout[row].visible, row, window);
      keys += visible.last - visible.first + 1;
    }
    return 2 * keys * heads.query_heads * heads.size;
  };
  const auto rows = static_cast<double>(layout.size());
  const Block& last = blocks.back();
  double total = rows * last.qkv.elements(variant.adapter) + last.elements_after_attention(variant.adapter) +
                 output.elements();
  for (const Block& block : std::span(blocks).first(blocks.size() - 1))
    total += rows * block.elements(variant.adapter) + attention(block.window);
  return total;
}

double Decoder::weight_elements(Variant variant) const {
  double total = output.elements();
  for (const Block& block : blocks) total += block.elements(variant.adapter);
  return total;
}

double Decoder::weight_bytes(Variant variant) const {
  double total = output.weight.bytes;
  for (const Block& block : blocks) {
    for (const Linear* layer :
         {&block.qkv, &block.attention_output, &block.mlp.gate, &block.mlp.up, &block.mlp.down}) {
      total += layer->bytes(variant.adapter);
    }
  }
  return total;
}

double Decoder::cache_bytes(int length, CacheBits bits) const {
  double rows = 0;
  for (const Block& block : blocks) rows += block.window > 0 ? std::min(length, block.window) : length;
  return rows * heads.size * (bits.keys * heads.key_heads + bits.values * heads.value_heads) / 8;
}

double Decoder::working_values_per_row() const {
  // Four copies of the residual, the fused projection and as much again turned, and the hidden layer.
  const Block& block = blocks.front();
  return 4.0 * width() + 2.0 * block.qkv.weight.outputs + block.mlp.up.weight.outputs;
}

}  // namespace fovea
