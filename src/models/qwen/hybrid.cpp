// The decoder of Qwen3.5: gated delta-nets, with a layer of gated attention after every few.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checkpoint/rewritten_weights.h"
#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

// Every RMS norm multiplies by 1 + weight, except the one inside a delta-net.
constexpr float kNormOffset = 1;

int read_small_size(const Config& text, std::string_view key, int fallback) {
  const int size = text.size(key, fallback);
  if (size > 512) text.reject(key, "must be at most 512");
  return size;
}

int read_kernel_size(const Config& text) {
  return read_small_size(text, "linear_conv_kernel_dim", 4);
}

/// A folder has the value heads of one key head side by side, and a GGUF file has them key_heads apart. This
/// gives the folder's place for each value of the file, where each head has `size` and `leading` others come
/// first.
std::vector<int> tiled_order(const GatedDelta& heads, int size, int leading = 0) {
  std::vector<int> sources(leading);
  std::iota(sources.begin(), sources.end(), 0);
  for (int head = 0; head < heads.value_heads; ++head) {
    const int stored =
        head % heads.key_heads * (heads.value_heads / heads.key_heads) + head / heads.key_heads;
    for (int i = 0; i < size; ++i) sources.push_back(leading + stored * size + i);
  }
  return sources;
}

TensorView decay_rates(const TensorView& logarithms) {
  std::vector<float> rates = logarithms.to_floats();
  for (float& rate : rates) rate = -std::exp(rate);
  const auto bytes = std::as_bytes(std::span(rates));
  return TensorView::owning({bytes.begin(), bytes.end()}, DataType::f32, 1, logarithms.columns);
}

class HybridLoader {
 public:
  HybridLoader(const Config& text, bool has_experts)
      : text_(text),
        has_experts_(has_experts),
        width_(text.size("hidden_size")),
        epsilon_(read_epsilon(text)),
        activation_(read_activation(text, "hidden_act", "silu")),
        heads_(read_heads(text, width_)),
        delta_heads_(read_delta_heads(text)),
        taps_(read_kernel_size(text)) {
    require_setting(text, "hidden_act", "silu");
    require_flag(text, "attention_bias", false);
    require_flag(text, "attn_output_gate", true);
    if (text.get<std::string>("output_gate_type", "silu") != "silu")
      require_setting(text, "output_gate_type", "swish");
    if (!text.get<std::vector<int>>("mlp_only_layers", {}).empty())
      text.reject("mlp_only_layers", "must be empty");
    check_heads(heads_);
  }

  int head_size() const { return heads_.size; }

  DecoderLayer load_layer(const WeightLoader& weights, bool is_recurrent) const {
    TransformerLayer layer{.attention = {.heads = heads_, .is_gated = true}};
    load_norms(weights, width_, {.head_norms = !is_recurrent, .norm_offset = kNormOffset}, epsilon_, layer);
    load_mlp(weights.under("mlp"), layer.feed_forward);
    return {is_recurrent ? load_delta_net(weights.under("linear_attn"), layer.attention.input_norm)
                         : load_attention(weights.under("self_attn"), layer.attention),
            layer.feed_forward};
  }

  /// transformers drops the layer, so most fine-tunes name one that they do not have.
  std::optional<MtpLayer> load_mtp(const WeightLoader& weights) const {
    const WeightLoader mtp = weights.under_any({"mtp", "model.mtp"}, "fc.weight");
    if (!mtp.has("fc.weight") || text_.get("mtp_use_dedicated_embeddings", false)) return std::nullopt;
    const auto norm = [&](const char* name) { return mtp.rms_norm(name, width_, epsilon_, kNormOffset); };
    return MtpLayer{.embedding_norm = norm("pre_fc_norm_embedding"),
                    .hidden_norm = norm("pre_fc_norm_hidden"),
                    .projection = mtp.linear("fc", width_, 2 * width_, Bias::no),
                    .layer = load_layer(mtp.under("layers", 0), false),
                    .final_norm = norm("norm")};
  }

 private:
  void load_mlp(const WeightLoader& mlp, FeedForward& layer) const {
    if (!has_experts_) {
      layer.mlp = mlp.gated_mlp(width_, text_.size("intermediate_size"), activation_);
      return;
    }
    layer.mlp = mlp.under("shared_expert")
                    .gated_mlp(width_, text_.size("shared_expert_intermediate_size"), activation_);
    layer.moe = load_experts(text_, mlp);
    layer.moe->shared_gate = mlp.with(Tolerance::none).linear("shared_expert_gate", 1, width_, Bias::no);
  }

  std::shared_ptr<const Mixer> load_attention(const WeightLoader& weights, Attention attention) const {
    const int size = heads_.size;
    const int queries = heads_.query_heads * size;
    // Each head has its queries and then its gates.
    const TensorView stored = weights.view("q_proj.weight", {2 * queries, width_});
    std::vector<TensorView> parts;
    for (int head = 0; head < heads_.query_heads; ++head)
      parts.push_back(stored.slice_rows(2 * head * size, size));
    for (const char* name : {"k_proj.weight", "v_proj.weight"})
      parts.push_back(weights.view(name, {heads_.key_heads * size, width_}));
    for (int head = 0; head < heads_.query_heads; ++head)
      parts.push_back(stored.slice_rows((2 * head + 1) * size, size));
    attention.qkv = {weights.pack(parts)};
    attention.output = weights.linear("o_proj", width_, queries, Bias::no);
    return std::make_shared<PagedAttention>(std::move(attention));
  }

  /// Divides a head by the root of (its sum of squares + 1e-6) and by `divisor`.
  Norm l2_norm(const WeightLoader& weights, float divisor) const {
    const int size = delta_heads_.key_size;
    const std::vector factors(size, 1 / (std::sqrt(static_cast<float>(size)) * divisor));
    return {.epsilon = 1e-6F / static_cast<float>(size),
            .weight = weights.upload(view_of({size, factors})),
            .group = size};
  }

  Tensor load_convolution(const WeightLoader& weights) const {
    const int channels = delta_heads_.channels();
    const std::vector<float> stored = weights.view("conv1d.weight", {channels, taps_}).to_floats();
    Rows by_tap{channels};
    for (int tap = 0; tap < taps_; ++tap) {
      for (std::size_t at = tap; at < stored.size(); at += taps_) by_tap.values.push_back(stored[at]);
    }
    return weights.upload(view_of(by_tap));
  }

  std::shared_ptr<const Mixer> load_delta_net(const WeightLoader& weights, const Norm& input_norm) const {
    GatedDelta rule = delta_heads_;
    const int heads = rule.value_heads;
    const int values = heads * rule.value_size;
    rule.convolution = load_convolution(weights);
    rule.query_norm = l2_norm(weights, std::sqrt(static_cast<float>(rule.key_size)));
    rule.key_norm = l2_norm(weights, 1);
    rule.output_norm = weights.rms_norm("norm", rule.value_size, epsilon_, 0);
    rule.output_norm.group = rule.value_size;
    rule.decay_rate = weights.tensor("decay_rate", {heads});
    rule.decay_bias = weights.tensor("dt_bias", {heads});
    return std::make_shared<GatedDeltaNet>(GatedDeltaWeights{
        .input_norm = input_norm,
        .qkvz = weights.stacked_linear({{"in_proj_qkv", rule.channels()}, {"in_proj_z", values}}, width_,
                                       Bias::no),
        .gates = weights.stacked_linear({{"in_proj_b", heads}, {"in_proj_a", heads}}, width_, Bias::no),
        .rule = rule,
        .taps = taps_,
        .output = weights.linear("out_proj", width_, values, Bias::no)});
  }

  const Config& text_;
  bool has_experts_;
  int width_;
  float epsilon_;
  Activation activation_;
  HeadShape heads_;
  GatedDelta delta_heads_;
  int taps_;
};

}  // namespace

std::vector<bool> read_recurrent_layers(const Config& text) {
  const int layers = text.size("num_hidden_layers");
  const auto types = text.get<std::vector<std::string>>("layer_types", {});
  if (text.has("layer_types") && std::ssize(types) != layers)
    text.reject("layer_types", "must name every layer");
  const int period = text.size("full_attention_interval", 4);
  std::vector<bool> is_recurrent(layers);
  for (int i = 0; i < layers; ++i) {
    if (!types.empty() && types[i] != "full_attention" && types[i] != "linear_attention")
      text.reject("layer_types", fmt::format("holds '{}', which is not supported", types[i]));
    is_recurrent[i] = types.empty() ? (i + 1) % period != 0 : types[i] == "linear_attention";
  }
  if (std::ranges::count(is_recurrent, false) == 0)
    text.reject("layer_types", "must have a full_attention layer");
  return is_recurrent;
}

GatedDelta read_delta_heads(const Config& text) {
  const GatedDelta heads{.key_heads = read_small_size(text, "linear_num_key_heads", 16),
                         .value_heads = read_small_size(text, "linear_num_value_heads", 32),
                         .key_size = read_small_size(text, "linear_key_head_dim", 128),
                         .value_size = read_small_size(text, "linear_value_head_dim", 128),
                         .tiles_key_heads = true};
  if (heads.value_heads % heads.key_heads != 0)
    text.reject("linear_num_key_heads", "must divide linear_num_value_heads");
  if (heads.key_size % 16 != 0) text.reject("linear_key_head_dim", "must be a multiple of 16");
  if (heads.value_size % 16 != 0) text.reject("linear_value_head_dim", "must be a multiple of 16");
  return heads;
}

// The columns of `out_proj` could not be moved back inside a quantised file's blocks.
std::vector<TensorRewrite> hybrid_rewrites(const Config& config) {
  const Config text = decoder_config(config);
  const GatedDelta heads = read_delta_heads(text);
  const int width = text.size("hidden_size");
  const int taps = read_kernel_size(text);
  const int values = heads.value_heads * heads.value_size;
  const int channels = heads.channels();
  const std::vector<int> by_head = tiled_order(heads, 1);
  const std::vector<int> by_value = tiled_order(heads, heads.value_size);
  const std::vector<int> by_channel = tiled_order(heads, heads.value_size, channels - values);
  const auto rows = [](const std::vector<int>& order) {
    return [order](const TensorView& stored) { return reordered_rows(stored, order); };
  };
  const auto columns = [](const std::vector<int>& order) {
    return [order](const TensorView& stored) { return reordered_columns(stored, order); };
  };
  return {{".in_proj_qkv.weight", {channels, width}, rows(by_channel)},
          {".in_proj_z.weight", {values, width}, rows(by_value)},
          {".in_proj_b.weight", {heads.value_heads, width}, rows(by_head)},
          {".in_proj_a.weight", {heads.value_heads, width}, rows(by_head)},
          {.ending = ".conv1d.weight",
           .shape = {channels, 1, taps},
           .apply = rows(by_channel),
           .new_shape = {channels, taps}},
          {".dt_bias", {heads.value_heads}, columns(by_head)},
          {".A_log",
           {heads.value_heads},
           [by_head](const TensorView& stored) { return decay_rates(reordered_columns(stored, by_head)); },
           ".decay_rate"},
          {".linear_attn.out_proj.weight", {width, values}, columns(by_value)}};
}

Decoder load_hybrid(const Config& text, const WeightLoader& weights, bool has_experts, bool tied) {
  const HybridLoader loader(text, has_experts);
  const std::vector<bool> is_recurrent = read_recurrent_layers(text);
  Rope rope = read_rope(text, rope_scaling(text), loader.head_size(), read_context(text));
  Decoder decoder = load_decoder(
      text, DecoderWeights::find(weights), {.tied = tied, .norm_offset = kNormOffset},
      [&](const WeightLoader& layer, int index) { return loader.load_layer(layer, is_recurrent[index]); });
  decoder.rope = std::move(rope);
  decoder.mtp = loader.load_mtp(weights);
  return decoder;
}

}  // namespace fovea::qwen
