#include <cmath>
#include <limits>

#include "base/error.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/falcon_ocr/falcon_ocr.h"

namespace fovea::falcon_ocr {
namespace {

// PyTorch's default. `norm_eps` serves only the final norm.
constexpr float kLayerEpsilon = std::numeric_limits<float>::epsilon();

/// Each query head rotates its shared key by its own angles, so there are as many key heads; values stay
/// shared.
HeadShape read_head_shape(const Config& config) {
  const HeadShape heads{config.size("n_heads"), config.size("n_heads"), config.size("n_kv_heads"),
                        config.size("head_dim")};
  if (heads.query_heads % heads.value_heads != 0) config.reject("n_kv_heads", "must divide n_heads");
  if (heads.size % 4 != 0) config.reject("head_dim", "must be a multiple of 4");
  if (std::int64_t{heads.query_heads} * heads.size > 1 << 24) config.reject("head_dim", "is too large");
  return heads;
}

/// The first half of a head's pairs rotates with t, and the second with y and x at the head's own
/// frequencies.
Rope load_rope(const Config& config, const HeadShape& heads, const WeightLoader& weights) {
  const int half = heads.size / 4;
  const std::vector<Frequency> temporal =
      geometric_frequencies(read_positive(config, "rope_theta", 10000), half);
  const std::vector<float> golden =
      weights.view("freqs_cis_golden", {heads.query_heads, half, 2}).to_floats();
  Rope rope{.tables = heads.query_heads};
  for (auto next = golden.begin(); next != golden.end();) {
    rope.frequencies.insert(rope.frequencies.end(), temporal.begin(), temporal.end());
    for (int pair = 0; pair < half; ++pair, next += 2)
      rope.frequencies.push_back({.y = next[0], .x = next[1]});
  }
  return rope;
}

/// The checkpoint rotates adjacent channels. Storing each head of Q and K with its even channels first makes
/// those the pairs that RopeTables rotates, and changes neither a norm nor a score.
Linear load_qkv(const WeightLoader& attention, const HeadShape& heads, int width) {
  const int turned = (heads.query_heads + heads.value_heads) * heads.size;
  const int values = heads.value_heads * heads.size;
  const TensorView stored = attention.view("wqkv.weight", {turned + values, width});
  std::vector<TensorView> parts;
  for (int head = 0; head < turned; head += heads.size) {
    for (const int parity : {0, 1}) parts.push_back(stored.slice_rows(head + parity, heads.size / 2, 2));
  }
  parts.push_back(stored.slice_rows(turned, values));
  return {attention.pack(parts)};
}

/// An infinite sink would silence its head or do nothing, and leave no trace in the logits.
Tensor load_sinks(const WeightLoader& attention, int heads) {
  for (const float sink : attention.view("sinks", {heads}).to_floats()) {
    if (!std::isfinite(sink)) fail("an attention sink is not finite; the checkpoint is damaged");
  }
  return attention.tensor("sinks", {heads});
}

DecoderLayer load_layer(const WeightLoader& weights, const HeadShape& heads, int width, int mlp_width) {
  const WeightLoader attention = weights.under("attention");
  const TensorView gate_and_up =
      weights.view("feed_forward.w13.weight", {std::int64_t{2} * mlp_width, width});
  const Norm head_norm{.epsilon = kLayerEpsilon, .group = heads.size};
  return {.mixer = std::make_shared<PagedAttention>(
              Attention{.heads = heads,
                        .input_norm = {.epsilon = kLayerEpsilon},
                        .qkv = load_qkv(attention, heads, width),
                        .query_norm = head_norm,
                        .key_norm = head_norm,
                        .sinks = load_sinks(attention, heads.query_heads),
                        .output = attention.linear("wo", width, heads.query_heads * heads.size, Bias::no)}),
          .feed_forward = {.input_norm = {.epsilon = kLayerEpsilon},
                           .mlp = {.gate = {weights.pack(gate_and_up.slice_rows(0, mlp_width, 2))},
                                   .up = {weights.pack(gate_and_up.slice_rows(1, mlp_width, 2))},
                                   .down = weights.linear("feed_forward.w2", width, mlp_width, Bias::no),
                                   .activation = Activation::squared_relu,
                                   .exceeds_f16 = true}}};
}

class FalconEncoder final : public TileEncoder {
 public:
  FalconEncoder(const WeightLoader& weights, int side, int width)
      : patching_{side, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}} {
    // The checkpoint's columns go pixel by pixel, and a patch's go channel by channel.
    const int pixels = side * side;
    projector_.weight =
        weights.pack_columns(weights.view("img_projector.weight", {width, std::int64_t{3} * pixels}),
                             [&](int column) { return column % pixels * 3 + column / pixels; });
  }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& /*stop*/) const override {
    Tensor x = device.linear(device.patchify(tiles, patching_), projector_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, patching_.side));
  }

  double multiply_adds(const ImagePlan& plan) const override { return plan.tokens() * projector_.elements(); }

 private:
  Patching patching_;
  Linear projector_;
};

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const int width = config.size("dim");
  const int vocabulary = config.size("vocab_size");
  const int layers = config.size("n_layers");
  const HeadShape heads = read_head_shape(config);
  if (weights.under("layers", layers).has("attention.sinks"))
    config.reject("n_layers", "is less than the layers in the checkpoint");

  Decoder decoder{
      .trained_context = config.size("max_seq_len"),
      .rope = load_rope(config, heads, weights),
      .embeddings = weights.view("tok_embeddings.weight", {vocabulary, width}),
      .final_norm = weights.norm("norm", width, Norm::Kind::rms, read_positive(config, "norm_eps", 1e-5)),
      .lm_head = weights.linear("output", vocabulary, width, Bias::no)};
  for (int i = 0; i < layers; ++i) {
    decoder.layers.push_back(
        load_layer(weights.under("layers", i).for_layer(i), heads, width, config.size("ffn_dim")));
  }
  return {.decoder = std::move(decoder)};
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  Network network = load_text_network(folder, weights);
  network.encoder = std::make_unique<FalconEncoder>(
      weights.for_images(), read_patch_side(folder.config("config.json")), network.decoder.width());
  return network;
}

constexpr std::string_view kModelTypes[] = {"falcon_ocr"};

std::vector<KnownConvention> ocr_conventions() {
  const auto prompt = [](const std::string& category) {
    return "Extract the " + category + " content from this image.";
  };
  const OcrConvention::RegionPrompts regions{.table = prompt("table"),
                                             .formula = prompt("formula"),
                                             .title = prompt("title"),
                                             .heading = prompt("section-header"),
                                             .caption = prompt("caption"),
                                             .footnote = prompt("footnote"),
                                             .footer = prompt("page-footer")};
  return {{.convention = {.prompt = prompt("text"),
                          .name = "falcon-ocr",
                          .regions = regions,
                          .reads_regions = true,
                          .page_side = kSideForRegions}},
          {.convention = {.prompt = prompt("text"), .name = "falcon-ocr-page", .regions = regions}}};
}

}  // namespace

const Family kFamily{.name = "Falcon-OCR",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .has_fixed_rope = true,
                     .ocr_conventions = ocr_conventions};

const Family kDecoderFamily{.name = kFamily.name,
                            .model_types = kModelTypes,
                            .load_format = load_format,
                            .load_network = load_text_network,
                            .gguf_layouts = gguf_layouts,
                            .has_fixed_rope = true};

}  // namespace fovea::falcon_ocr
