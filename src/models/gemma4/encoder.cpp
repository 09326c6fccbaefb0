#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "checkpoint/rewritten_weights.h"
#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

/// The reference rotates the first half of a head with the column and the second with the row, each half
/// within itself. With the middle quarters swapped, channel i pairs with channel i + size / 2, as RoPE has it
/// here.
constexpr int kQuarters[] = {0, 2, 1, 3};

Rope read_tower_rope(const Config& vision, int head_size) {
  const Config settings = rope_scaling(vision);
  if (read_rope_type(settings) != "default") require_setting(settings, "rope_type", "axial");
  const std::vector<Frequency> half = geometric_frequencies(read_rope_theta(vision, settings), head_size / 4);
  Rope rope;
  for (const Frequency& frequency : half) rope.frequencies.push_back({.x = frequency.t});
  for (const Frequency& frequency : half) rope.frequencies.push_back({.y = frequency.t});
  return rope;
}

class TowerLoader {
 public:
  TowerLoader(const TowerSettings& settings, bool clamps) : settings_(settings), clamps_(clamps) {}

  TransformerLayer load_layer(const WeightLoader& weights) const {
    const int width = settings_.width;
    const int size = settings_.heads.size;
    TransformerLayer layer{.attention = {.heads = settings_.heads}};
    load_norms(weights, width, {.output_norms = true}, settings_.epsilon, layer);
    const WeightLoader attention = weights.under("self_attn");
    load_qkv(attention, layer.attention);
    // Attention scores are not divided by the root of the head size.
    layer.attention.query_norm = head_norm(attention.under("q_norm"), std::sqrt(static_cast<float>(size)));
    layer.attention.key_norm = head_norm(attention.under("k_norm"), 1);
    layer.attention.value_norm = Norm{.epsilon = settings_.epsilon, .group = size};
    layer.attention.output = linear(attention.under("o_proj"), width, width);
    layer.feed_forward.mlp = {.gate = linear(weights.under("mlp.gate_proj"), settings_.mlp_width, width),
                              .up = linear(weights.under("mlp.up_proj"), settings_.mlp_width, width),
                              .down = linear(weights.under("mlp.down_proj"), width, settings_.mlp_width),
                              .activation = settings_.activation,
                              .exceeds_f16 = true};
    return layer;
  }

 private:
  Bounds read_bounds(const WeightLoader& layer, const std::string& side) const {
    if (!clamps_) return {};
    const Bounds bounds{layer.view(side + "_min", {}).to_floats().front(),
                        layer.view(side + "_max", {}).to_floats().front()};
    if (!(bounds.low <= bounds.high))
      fail("a layer of the vision encoder clamps from {} to {}", bounds.low, bounds.high);
    return bounds;
  }

  Linear clamped(const WeightLoader& layer, std::span<const TensorView> parts) const {
    return {.weight = layer.pack(parts),
            .input_bounds = read_bounds(layer, "input"),
            .output_bounds = read_bounds(layer, "output")};
  }

  Linear linear(const WeightLoader& layer, int outputs, int inputs) const {
    return clamped(layer, std::array{layer.view("linear.weight", {outputs, inputs})});
  }

  void load_qkv(const WeightLoader& weights, Attention& attention) const {
    const int width = settings_.width;
    const int quarter = settings_.heads.size / 4;
    std::vector<TensorView> parts;
    for (const char* name : {"q_proj.linear.weight", "k_proj.linear.weight"}) {
      const TensorView stored = weights.view(name, {width, width});
      for (int i = 0; i < width / quarter; ++i)
        parts.push_back(stored.slice_rows((i / 4 * 4 + kQuarters[i % 4]) * quarter, quarter));
    }
    const std::size_t each = parts.size() / 2;
    parts.push_back(weights.view("v_proj.linear.weight", {width, width}));
    if (!clamps_) {
      attention.qkv = {weights.pack(parts)};
      return;
    }
    attention.qkv = clamped(weights.under("q_proj"), std::span(parts).first(each));
    attention.keys = clamped(weights.under("k_proj"), std::span(parts).subspan(each, each));
    attention.values = clamped(weights.under("v_proj"), std::span(parts).last(1));
  }

  Norm head_norm(const WeightLoader& norm, float scale) const {
    const int size = settings_.heads.size;
    const std::vector<float> stored = norm.view("weight", {size}).to_floats();
    Rows weight{size};
    for (const int quarter : kQuarters) {
      for (int i = 0; i < size / 4; ++i) weight.values.push_back(scale * stored[quarter * (size / 4) + i]);
    }
    return {.epsilon = settings_.epsilon, .weight = norm.upload(view_of(weight)), .group = size};
  }

  const TowerSettings& settings_;
  bool clamps_;
};

VisionTransformer load_vision(const Config& config, const WeightLoader& weights) {
  const Config vision = tower_config(config);
  const TowerSettings settings = read_tower(config);
  const int width = settings.width;
  const int side = settings.patching.side;
  require_no_more_layers(vision, "num_hidden_layers", {.attention_norm = "input_layernorm"}, weights);
  VisionTransformer tower{.patching = settings.patching,
                          .rope = read_tower_rope(vision, settings.heads.size)};
  const WeightLoader embedder = weights.under("patch_embedder");
  tower.patch_embedding = {embedder.pack(embedder.view("input_proj.weight", {width, 3, side, side}))};

  // The tables are far longer than the thinnest picture.
  const int stored_rows = vision.size("position_embedding_size");
  const int rows = std::min(stored_rows, std::ranges::max(kBudgets) * Gemma4Geometry(config).pool);
  const TensorView tables = embedder.view("position_embedding_table", {2, stored_rows, width});
  const auto table = [&](int axis) {
    TensorView start = tables.slice_rows(axis, 1);
    start.columns = rows * width;
    return Rows{width, start.to_floats()};
  };
  if (is_quantized(tables.type)) fail("the vision encoder's position table must not be quantised");
  tower.column_positions = table(0);
  tower.row_positions = table(1);
  tables.release_pages();

  const TowerLoader loader(settings, vision.get("use_clipped_linears", false));
  for (int i = 0; i < settings.layers; ++i)
    tower.layers.push_back(loader.load_layer(weights.under("encoder.layers", i).with(Tolerance::high)));
  return tower;
}

class Gemma4Encoder final : public TileEncoder {
 public:
  Gemma4Encoder(const Config& config, const WeightLoader& model, int decoder_width)
      : geometry_(config),
        tower_(load_vision(config, model.under("vision_tower"))),
        projection_(
            model.linear("embed_vision.embedding_projection", decoder_width, tower_.width(), Bias::no)) {
    // The reference multiplies the pooled rows by the root of the width. That goes into the shift and the
    // epsilon.
    const auto width = static_cast<float>(tower_.width());
    norm_.epsilon = read_epsilon(tower_config(config)) / width;
    if (!tower_config(config).get("standardize", false)) return;
    Rows shift{tower_.width(), model.view("vision_tower.std_bias", {tower_.width()}).to_floats()};
    for (float& value : shift.values) value /= -std::sqrt(width);
    shift_ = model.upload(view_of(shift));
    scale_ = model.tensor("vision_tower.std_scale", {tower_.width()});
  }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    const int square = geometry_.pool;
    Tensor x = device.average_rows(tower_.forward(device, tiles, square, stop), square * square);
    if (shift_) {
      const std::vector<RowRef> each_token(x.rows);
      x = device.add(x, select_rows(device, shift_, each_token));
      x = device.gate(x, select_rows(device, scale_, each_token), Activation::none);
    }
    x = device.linear(x, projection_, {.input_norm = &norm_});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, geometry_.patch * square));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return tower_.multiply_adds(plan.tokens() * geometry_.pool * geometry_.pool) +
           plan.tokens() * projection_.elements();
  }

 private:
  Gemma4Geometry geometry_;
  VisionTransformer tower_;
  Tensor shift_;  ///< this and the next are optional, and standardise the pooled rows
  Tensor scale_;
  Norm norm_;
  Linear projection_;
};

}  // namespace

TowerSettings read_tower(const Config& config) {
  const Config vision = tower_config(config);
  const int width = vision.size("hidden_size");
  const HeadShape heads = read_tower_heads(vision, "num_attention_heads", width);
  if (heads.size % 4 != 0) vision.reject("num_attention_heads", "must leave heads of a multiple of 4");
  if (vision.size("head_dim", heads.size) != heads.size)
    vision.reject("head_dim", "must be hidden_size over num_attention_heads");
  if (vision.size("num_key_value_heads", heads.key_heads) != heads.key_heads)
    vision.reject("num_key_value_heads", "must equal num_attention_heads");
  check_heads(heads);
  require_setting(vision, "hidden_activation", "gelu_pytorch_tanh");
  require_flag(vision, "attention_bias", false);
  // The model itself takes pixels to the range from -1 to 1.
  return {.width = width,
          .mlp_width = vision.size("intermediate_size"),
          .layers = vision.size("num_hidden_layers"),
          .heads = heads,
          .activation = Activation::gelu_tanh,
          .epsilon = read_epsilon(vision),
          .patching = {Gemma4Geometry(config).patch, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}};
}

// A folder's patch matrix has the colours of a pixel side by side, and a GGUF file's has one plane after
// another.
std::vector<TensorRewrite> tensor_rewrites(const Config& config) {
  const int width = tower_config(config).size("hidden_size");
  const int side = Gemma4Geometry(config).patch;
  std::vector<int> order(3 * side * side);
  for (int i = 0; i < std::ssize(order); ++i) order[i] = i % (side * side) * 3 + i / (side * side);
  return {{.ending = "patch_embedder.input_proj.weight",
           .shape = {width, std::ssize(order)},
           .apply = [order](const TensorView& stored) { return reordered_columns(stored, order); },
           .new_shape = {width, 3, side, side}}};
}

std::unique_ptr<TileEncoder> load_encoder(const Config& config, const WeightLoader& weights,
                                          int decoder_width) {
  return std::make_unique<Gemma4Encoder>(config, weights.under("model"), decoder_width);
}

}  // namespace fovea::gemma4
