#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/gguf/shared_layouts.h"
#include "models/gguf/yarn_keys.h"

namespace fovea::gguf {
namespace {

using enum KeyType;
using enum KeyUse;

constexpr char kWindowKey[] = "@.attention.sliding_window";
constexpr char kSlidingLayersKey[] = "fovea.attention.sliding_layers";

std::vector<double> read_factors(const GgufReader& reader, const std::string& tensor) {
  const std::vector<float> values =
      reader.file.tensors->get(tensor, {reader.dimension(tensor, 0)}).to_floats();
  return {values.begin(), values.end()};
}

void read_scaling(GgufReader& reader) {
  const auto set = [&](const std::string& setting, const Config::Setting& value) {
    reader.set(ConfigPart::text, "rope_scaling." + setting, value);
  };
  const Weights& tensors = *reader.file.tensors;
  const auto type = reader.get<std::string>("@.rope.scaling.type", "linear");
  if (type == "yarn") {
    if (tensors.has("rope_freqs.weight") || tensors.has("rope_factors_long.weight"))
      reader.reject("@.rope.scaling.type", "'yarn' is not supported together with a tensor of RoPE factors");
    return read_yarn_keys(reader);
  }
  if (type != "linear" && type != "none" && type != "longrope")
    reader.reject("@.rope.scaling.type", fmt::format("'{}' is not supported", printable(type)));
  const auto factor =
      reader.get<double>("@.rope.scaling.factor", reader.get<double>("@.rope.scale_linear", 0));
  if (reader.has("fovea.rope.llama3.factor")) {
    set("rope_type", "llama3");
  } else if (tensors.has("rope_factors_long.weight")) {
    set("rope_type", "longrope");
    set("long_factor", read_factors(reader, "rope_factors_long.weight"));
    set("short_factor", read_factors(reader, "rope_factors_short.weight"));
  } else if (tensors.has("rope_freqs.weight")) {
    // One factor for each pair is LongRoPE that never switches.
    set("rope_type", "longrope");
    for (const char* setting : {"long_factor", "short_factor"})
      set(setting, read_factors(reader, "rope_freqs.weight"));
    set("original_max_position_embeddings", reader.size("@.context_length"));
  } else if (type == "linear" && factor != 0) {
    set("rope_type", "linear");
    set("factor", factor);
  }
}

void read_windows(const GgufReader& reader) {
  const int window = reader.get<int>(kWindowKey, 0);
  reader.set(ConfigPart::text, "sliding_window", window > 0 ? Config::Setting(window) : nullptr);
  // llama.cpp's key holds a period, or a flag for each layer.
  const std::string pattern = reader.full_key("@.attention.sliding_window_pattern");
  const auto& values = reader.file.metadata.values();
  const bool lists_layers =
      values.contains(pattern) && std::holds_alternative<std::vector<bool>>(values.at(pattern));
  if (!lists_layers && reader.has(pattern))
    reader.set(ConfigPart::text, "sliding_window_pattern", reader.size(pattern));
  if (!lists_layers && !reader.has(kSlidingLayersKey)) return;
  std::vector<std::string> types;
  for (const bool slides :
       reader.get<std::vector<bool>>(reader.has(kSlidingLayersKey) ? kSlidingLayersKey : pattern))
    types.emplace_back(slides ? "sliding_attention" : "full_attention");
  reader.set(ConfigPart::text, "layer_types", types);
}

void refuse_experts(GgufReader& reader) {
  if (reader.get<int>("@.expert_count", 0) > 0)
    reader.reject("@.expert_count", "is set, but this architecture is not supported with experts");
}

void read_heads_and_rope(GgufReader& reader) {
  const auto set = [&](std::string_view setting, const Config::Setting& value) {
    reader.set(ConfigPart::text, setting, value);
  };
  const int heads = reader.size("@.attention.head_count");
  const int head_size =
      reader.size("@.attention.key_length", std::max(1, reader.size("@.embedding_length") / heads));
  if (reader.size("@.attention.value_length", head_size) != head_size)
    reader.reject("@.attention.value_length", "must equal the length of a key");
  const int rotated = reader.size("@.rope.dimension_count", head_size);
  if (rotated > head_size) reader.reject("@.rope.dimension_count", "is more than the length of a key");
  // The half keeps the product from rounding down.
  if (rotated < head_size) set("partial_rotary_factor", (rotated + 0.5) / head_size);
  set("head_dim", head_size);
  set("num_key_value_heads", reader.size("@.attention.head_count_kv", heads));
  set("rope_theta", reader.get<double>("@.rope.freq_base", 10000));
  read_scaling(reader);
}

void read_decoder(GgufReader& reader) {
  if (!reader.get<bool>("@.attention.causal", true)) reader.reject("@.attention.causal", "must be true");
  reader.set(ConfigPart::text, "vocab_size", reader.dimension("token_embd.weight", 0));
  reader.set(ConfigPart::text, "tie_word_embeddings", true);  // unless there is an output matrix
  reader.set(ConfigPart::text, "attention_bias", reader.file.tensors->has("blk.0.attn_output.bias"));
  reader.set(ConfigPart::text, "mlp_bias", reader.file.tensors->has("blk.0.ffn_down.bias"));
  read_windows(reader);
}

void write_llama3_scaling(const GgufWriter& writer, const Config& scaling, double theta) {
  writer.set("fovea.rope.llama3.factor", read_positive(scaling, "factor", 8));
  const std::vector<Frequency>& scaled = writer.decoder.rope.frequencies;
  std::vector<float> factors;
  for (const Frequency& plain : geometric_frequencies(theta, static_cast<int>(scaled.size())))
    factors.push_back(plain.t / scaled[factors.size()].t);
  writer.add_tensor("rope_freqs.weight", std::move(factors));
  for (const std::string setting : {"low_freq_factor", "high_freq_factor"}) {
    if (scaling.has(setting)) writer.set("fovea.rope.llama3." + setting, read_positive(scaling, setting, 1));
  }
  if (scaling.has("original_max_position_embeddings"))
    writer.set_count("fovea.rope.llama3.original_context_length",
                     scaling.size("original_max_position_embeddings"));
}

void write_rope(const GgufWriter& writer) {
  const Rope& rope = writer.decoder.rope;
  const Config text = writer.settings(ConfigPart::text);
  const Config scaling = rope_scaling(text, writer.decoder.window_rope ? "full_attention" : "");
  const double theta = read_rope_theta(text, scaling);
  writer.set("@.rope.freq_base", static_cast<float>(theta));
  writer.set_count("@.rope.dimension_count", 2 * static_cast<int>(rope.frequencies.size()));
  const std::string type = read_rope_type(scaling);
  if (type == "llama3") write_llama3_scaling(writer, scaling, theta);
  if (const auto yarn = read_yarn(text, scaling, read_context(text))) write_yarn_keys(writer, scaling, *yarn);
  if (type == "linear") {
    writer.set("@.rope.scaling.type", type);
    writer.set("@.rope.scaling.factor", read_positive(scaling, "factor", 1));
  }
  if (rope.long_frequencies.empty()) return;
  writer.set_count("@.rope.scaling.original_context_length", rope.longest_short_sequence);
  writer.set("@.rope.scaling.attn_factor", rope.magnitude);
  for (const std::string kind : {"long", "short"}) {
    const auto factors = scaling.get<std::vector<double>>(kind + "_factor");
    writer.add_tensor("rope_factors_" + kind + ".weight", {factors.begin(), factors.end()});
  }
}

void write_sizes_and_rope(GgufWriter& writer) {
  const std::vector<DecoderLayer>& layers = writer.decoder.layers;
  const auto first_attention = std::ranges::find(
      layers, StateSpec::Kind::paged_kv, [](const DecoderLayer& layer) { return layer.mixer->state().kind; });
  const HeadShape heads = first_attention->mixer->state().heads;
  if (const FeedForward& first = layers.front().feed_forward; !first.moe)
    writer.set_count("@.feed_forward_length", first.mlp.up.weight.outputs);
  writer.set_count("@.attention.head_count", heads.query_heads);
  writer.set_count("@.attention.head_count_kv", heads.key_heads);
  writer.set_count("@.attention.key_length", heads.size);
  writer.set_count("@.attention.value_length", heads.size);
  write_rope(writer);
}

void write_decoder(GgufWriter& writer) {
  const Decoder& decoder = writer.decoder;
  writer.set_count("@.block_count", static_cast<int>(decoder.layers.size()) + (decoder.mtp ? 1 : 0));
  writer.set_count("@.context_length", decoder.trained_context);
  writer.set_count("@.embedding_length", decoder.width());
  writer.set_count("@.vocab_size", decoder.vocabulary_size());
  writer.set("@.attention.layer_norm_rms_epsilon", decoder.final_norm.epsilon);

  std::vector<bool> slides;
  for (const DecoderLayer& layer : decoder.layers) {
    const int window = layer.mixer->state().window;
    slides.push_back(window > 0);
    if (window > 0) writer.set_count(kWindowKey, window);
  }
  if (std::ranges::count(slides, true) > 0) writer.set(kSlidingLayersKey, slides);
}

void read_phi3(GgufReader& reader) {
  if (reader.is_by_fovea() || reader.vocabulary.model != "llama") return;
  // All Phi-3 models with this kind of vocabulary do so, whatever the file calls them.
  reader.vocabulary.strips_after_special = true;
}

/// llama.cpp's converter writes both keys for every Phi-3 model.
void write_phi3(GgufWriter& writer) {
  const Decoder& decoder = writer.decoder;
  writer.set_count(kWindowKey, decoder.layers.front().mixer->state().window);
  constexpr char kOriginalContextKey[] = "@.rope.scaling.original_context_length";
  if (!writer.metadata.has(writer.full_key(kOriginalContextKey)))
    writer.set_count(kOriginalContextKey, decoder.trained_context);
}

}  // namespace

FileLayout decoder_layout(const DecoderLayout& decoder) {
  std::vector<TensorName> names = decoder.own;
  append(names, {{"token_embd.weight", "embed_tokens.weight"},
                 {"output_norm.weight", "norm.weight", decoder.norms},
                 {"blk.#.attn_norm.weight", "layers.#.input_layernorm.weight", decoder.norms},
                 {"blk.#.attn_q.*", "layers.#.self_attn.q_proj.*", decoder.query_and_key},
                 {"blk.#.attn_k.*", "layers.#.self_attn.k_proj.*", decoder.query_and_key},
                 {"blk.#.attn_v.*", "layers.#.self_attn.v_proj.*"},
                 {"blk.#.attn_output.*", "layers.#.self_attn.o_proj.*"},
                 {"blk.#.attn_q_norm.weight", "layers.#.self_attn.q_norm.weight", decoder.norms},
                 {"blk.#.attn_k_norm.weight", "layers.#.self_attn.k_norm.weight", decoder.norms},
                 {"blk.#.ffn_norm.weight", "layers.#.post_attention_layernorm.weight"},
                 {"blk.#.ffn_gate.*", "layers.#.mlp.gate_proj.*"},
                 {"blk.#.ffn_up.*", "layers.#.mlp.up_proj.*"},
                 {"blk.#.ffn_down.*", "layers.#.mlp.down_proj.*"}});
  constexpr ConfigPart kText = ConfigPart::text;
  FileLayout layout{
      .keys = {{"@.block_count", count, kText, "num_hidden_layers", required},
               {"@.context_length", count, kText, "max_position_embeddings", required},
               {"@.embedding_length", count, kText, "hidden_size", required},
               {"@.attention.head_count", count, kText, "num_attention_heads", required},
               {"@.attention.layer_norm_rms_epsilon", real, kText, "rms_norm_eps", required},
               {"@.rope.scaling.original_context_length", count, kText, "original_max_position_embeddings",
                only_read},
               {"@.rope.scaling.attn_factor", real, kText, "rope_scaling.attention_factor", only_read},
               {"fovea.activation", text, kText, "hidden_act"},
               {"fovea.rope.llama3.factor", real, kText, "rope_scaling.factor", only_read},
               {"fovea.rope.llama3.low_freq_factor", real, kText, "rope_scaling.low_freq_factor", only_read},
               {"fovea.rope.llama3.high_freq_factor", real, kText, "rope_scaling.high_freq_factor",
                only_read},
               {"fovea.rope.llama3.original_context_length", count, kText,
                "rope_scaling.original_max_position_embeddings", only_read}},
      .tensors = {{decoder.prefixes, std::move(names)},
                  {{"", "language_model."}, {{"output.weight", "lm_head.weight"}}}},
      .readers = {read_decoder},
      .writers = {write_decoder}};
  if (!decoder.takes_experts) layout.readers.insert(layout.readers.begin(), refuse_experts);
  if (!decoder.has_uniform_layers) return layout;
  layout.keys.push_back({"@.feed_forward_length", count, kText, "intermediate_size",
                         decoder.takes_experts ? optional : required});
  layout.readers.push_back(read_heads_and_rope);
  layout.writers.push_back(write_sizes_and_rope);
  return layout;
}

FileLayout phi3_layout(bool adapted) {
  const std::vector<TensorName> plain{{"blk.#.attn_qkv.weight", "layers.#.self_attn.qkv_proj.weight"},
                                      {"blk.#.ffn_up.weight", "layers.#.mlp.gate_up_proj.weight"}};
  const std::vector<TensorName> wrapped{
      {"blk.#.attn_qkv.weight", "layers.#.self_attn.qkv_proj.base_layer.weight"},
      {"blk.#.attn_output.weight", "layers.#.self_attn.o_proj.base_layer.weight"},
      {"blk.#.ffn_up.weight", "layers.#.mlp.gate_up_proj.base_layer.weight"},
      {"blk.#.ffn_down.weight", "layers.#.mlp.down_proj.base_layer.weight"}};
  FileLayout layout = decoder_layout({.own = adapted ? wrapped : plain});
  layout.readers.push_back(read_phi3);
  layout.writers.push_back(write_phi3);
  return layout;
}

}  // namespace fovea::gguf
