#include "models/qwen/text_layouts.h"

#include <algorithm>
#include <numeric>

#include "models/common/settings.h"
#include "models/gguf/shared_layouts.h"
#include "models/gguf/stacked_matrices.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

using namespace gguf;
using enum KeyType;
using enum KeyUse;

constexpr ConfigPart kText = ConfigPart::text;
constexpr Change kNorm = Change::add_one;
constexpr char kRecurrentLayersKey[] = "@.attention.recurrent_layers";
constexpr char kValueWidthKey[] = "@.ssm.inner_size";

void write_expert_count(GgufWriter& writer) {
  writer.set_count("@.expert_count", read_expert_count(writer.settings(kText)));
}

void add_experts(FileLayout& layout) {
  append(layout.keys, {{"@.expert_count", count, kText, "num_experts", required},
                       {"@.expert_used_count", count, kText, "num_experts_per_tok", required},
                       {"@.expert_feed_forward_length", count, kText, "moe_intermediate_size", required}});
  append(layout.tensors.front().names,
         {{"blk.#.ffn_gate_inp.weight", "layers.#.mlp.gate.weight", Change::none, Storage::f32},
          {"blk.#.ffn_gate_exps.weight", "layers.#.mlp.experts.gate_proj"},
          {"blk.#.ffn_up_exps.weight", "layers.#.mlp.experts.up_proj"},
          {"blk.#.ffn_gate_up_exps.weight", "layers.#.mlp.experts.gate_up_proj"},
          {"blk.#.ffn_down_exps.weight", "layers.#.mlp.experts.down_proj"}});
  layout.writers.push_back(write_expert_count);
}

void add_shared_expert(FileLayout& layout) {
  layout.keys.push_back(
      {"@.expert_shared_feed_forward_length", count, kText, "shared_expert_intermediate_size", required});
  append(layout.tensors.front().names,
         {{"blk.#.ffn_gate_inp_shexp.weight", "layers.#.mlp.shared_expert_gate.weight", Change::none,
           Storage::f32},
          {"blk.#.ffn_gate_shexp.weight", "layers.#.mlp.shared_expert.gate_proj.weight"},
          {"blk.#.ffn_up_shexp.weight", "layers.#.mlp.shared_expert.up_proj.weight"},
          {"blk.#.ffn_down_shexp.weight", "layers.#.mlp.shared_expert.down_proj.weight"}});
}

/// No key says which layers have a plain MLP.
void read_dense_layers(GgufReader& reader) {
  std::vector<int> dense;
  for (int layer = 0; layer < reader.size("@.block_count"); ++layer) {
    if (reader.file.tensors->has(fmt::format("blk.{}.ffn_up.weight", layer))) dense.push_back(layer);
    if (!reader.file.tensors->has(fmt::format("blk.{}.attn_norm.weight", layer))) break;
  }
  reader.set(kText, "mlp_only_layers", dense);
}

void read_hybrid(GgufReader& reader) {
  const int blocks = reader.size("@.block_count");
  if (blocks > 1024) reader.reject("@.block_count", "must be at most 1024");
  const int mtp_layers = read_mtp_layers(reader);
  reader.set(kText, "mtp_num_hidden_layers", mtp_layers);

  const int values = reader.size(kValueWidthKey);
  const int value_heads = reader.size("@.ssm.time_step_rank");
  if (values % value_heads != 0) reader.reject(kValueWidthKey, "must be a multiple of ssm.time_step_rank");
  reader.set(kText, "linear_value_head_dim", values / value_heads);

  if (!reader.has(kRecurrentLayersKey)) return;
  std::vector<std::string> types;
  for (const bool is_recurrent : reader.get<std::vector<bool>>(kRecurrentLayersKey))
    types.emplace_back(is_recurrent ? "linear_attention" : "full_attention");
  if (std::ssize(types) != blocks) reader.reject(kRecurrentLayersKey, "must have a flag for every layer");
  types.resize(blocks - mtp_layers);
  reader.set(kText, "layer_types", types);
}

void write_hybrid(GgufWriter& writer) {
  const Config text = writer.settings(kText);
  const GatedDelta heads = read_delta_heads(text);
  writer.set_count("@.ssm.conv_kernel", text.size("linear_conv_kernel_dim", 4));
  writer.set_count("@.ssm.group_count", heads.key_heads);
  writer.set_count("@.ssm.state_size", heads.key_size);
  writer.set_count("@.ssm.time_step_rank", heads.value_heads);
  writer.set_count(kValueWidthKey, heads.value_heads * heads.value_size);
  writer.set_count("@.full_attention_interval", text.size("full_attention_interval", 4));
  std::vector<bool> is_recurrent = read_recurrent_layers(text);
  write_mtp_layers(writer);
  if (writer.decoder.mtp) is_recurrent.push_back(false);
  writer.set(kRecurrentLayersKey, is_recurrent);
}

std::vector<int> main_blocks(const Config& config) {
  std::vector<int> blocks(decoder_config(config).size("num_hidden_layers"));
  std::iota(blocks.begin(), blocks.end(), 0);
  return blocks;
}

std::vector<int> mtp_blocks(const Config& config) {
  const Config text = decoder_config(config);
  std::vector<int> blocks{text.size("num_hidden_layers")};
  while (std::ssize(blocks) < std::min(16, text.get("mtp_num_hidden_layers", 0)))
    blocks.push_back(blocks.back() + 1);
  return blocks;
}

/// The MTP layer has the tensors of any other, and a few of its own.
TensorGroup mtp_tensors(const std::vector<TensorName>& decoder) {
  TensorGroup group{{"mtp.", "model.mtp."},
                    {{"blk.#.nextn.eh_proj.weight", "fc.weight"},
                     {"blk.#.nextn.enorm.weight", "pre_fc_norm_embedding.weight", kNorm},
                     {"blk.#.nextn.hnorm.weight", "pre_fc_norm_hidden.weight", kNorm},
                     {"blk.#.nextn.shared_head_norm.weight", "norm.weight", kNorm},
                     // Copies of the model's own, which are not loaded.
                     {"blk.#.nextn.embed_tokens.weight", "unused_embeddings"},
                     {"blk.#.nextn.shared_head_head.weight", "unused_head"}}};
  std::ranges::copy_if(decoder, std::back_inserter(group.names),
                       [](const TensorName& row) { return row.name.starts_with("layers."); });
  for (TensorName& row : group.names) row.numbers = mtp_blocks;
  return group;
}

}  // namespace

FileLayout sparse_text_layout() {
  FileLayout layout = decoder_layout({.takes_experts = true});
  add_experts(layout);
  layout.readers.push_back(read_dense_layers);
  return layout;
}

FileLayout hybrid_text_layout(bool has_experts) {
  FileLayout layout = decoder_layout(
      {.norms = kNorm,
       .own = {{"blk.#.post_attention_norm.weight", "layers.#.post_attention_layernorm.weight", kNorm},
               {"blk.#.attn_qkv.weight", "layers.#.linear_attn.in_proj_qkv.weight"},
               {"blk.#.attn_gate.weight", "layers.#.linear_attn.in_proj_z.weight"},
               {"blk.#.ssm_beta.weight", "layers.#.linear_attn.in_proj_b.weight"},
               {"blk.#.ssm_alpha.weight", "layers.#.linear_attn.in_proj_a.weight"},
               {"blk.#.ssm_conv1d.weight", "layers.#.linear_attn.conv1d.weight", Change::none, Storage::f32},
               {"blk.#.ssm_a", "layers.#.linear_attn.decay_rate"},
               {"blk.#.ssm_dt.bias", "layers.#.linear_attn.dt_bias"},
               {"blk.#.ssm_norm.weight", "layers.#.linear_attn.norm.weight"},
               {"blk.#.ssm_out.weight", "layers.#.linear_attn.out_proj.weight"}},
       .takes_experts = has_experts});
  append(layout.keys, {{"@.ssm.conv_kernel", count, kText, "linear_conv_kernel_dim", required},
                       {"@.ssm.group_count", count, kText, "linear_num_key_heads", required},
                       {"@.ssm.state_size", count, kText, "linear_key_head_dim", required},
                       {"@.ssm.time_step_rank", count, kText, "linear_num_value_heads", required},
                       {"@.full_attention_interval", count, kText, "full_attention_interval"}});
  if (has_experts) {
    add_experts(layout);
    add_shared_expert(layout);
  }
  // Otherwise the MTP layer would pass for one more of the others.
  for (TensorName& row : layout.tensors.front().names) {
    if (row.name.starts_with("layers.")) row.numbers = main_blocks;
  }
  layout.tensors.insert(layout.tensors.begin(), mtp_tensors(layout.tensors.front().names));
  layout.readers.push_back(read_hybrid);
  layout.writers.push_back(write_hybrid);
  return layout;
}

std::vector<StackedMatrix> hybrid_stacked_matrices(const Config& config, int layer, std::string_view name) {
  if (name != "attn_qkv" && name != "attn_qkv_gate" && name != "ssm_beta_alpha") return {};
  const Config text = decoder_config(config);
  const GatedDelta delta = read_delta_heads(text);
  if (name == "attn_qkv_gate")
    return {{"attn_qkv", delta.channels()}, {"attn_gate", delta.value_heads * delta.value_size}};
  if (name == "ssm_beta_alpha") return {{"ssm_beta", delta.value_heads}, {"ssm_alpha", delta.value_heads}};
  // A delta-net's own first matrix has the same name.
  const std::vector<bool> is_recurrent = read_recurrent_layers(text);
  if (layer < std::ssize(is_recurrent) && is_recurrent[layer]) return {};
  HeadShape heads = read_heads(text, text.size("hidden_size"));
  heads.query_heads *= 2;  // with their gates
  return qkv_matrices(heads);
}

}  // namespace fovea::qwen
