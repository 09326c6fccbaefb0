#include "models/falcon_ocr/falcon_ocr.h"
#include "models/gguf/layout.h"

namespace fovea::falcon_ocr {
namespace {

using namespace gguf;
using enum KeyType;
using enum KeyUse;

constexpr char kShortestKey[] = "fovea.vision.min_side";
constexpr char kLongestKey[] = "fovea.vision.max_side";
constexpr char kPixelsKey[] = "fovea.vision.max_pixels";

void write_limits(GgufWriter& writer) {
  const SizeLimits limits =
      read_limits(writer.settings(ConfigPart::model), writer.settings(ConfigPart::image));
  writer.set_count(kShortestKey, limits.shortest);
  writer.set_count(kLongestKey, limits.longest);
  writer.set(kPixelsKey, static_cast<double>(limits.pixels));
}

FileLayout text_layout() {
  constexpr ConfigPart kModel = ConfigPart::model;
  return {
      .keys = {{"@.block_count", count, kModel, "n_layers", required},
               {"@.context_length", count, kModel, "max_seq_len", required},
               {"@.embedding_length", count, kModel, "dim", required},
               {"@.feed_forward_length", count, kModel, "ffn_dim", required},
               {"@.attention.head_count", count, kModel, "n_heads", required},
               {"@.attention.head_count_kv", count, kModel, "n_kv_heads", required},
               {"@.attention.key_length", count, kModel, "head_dim", required},
               {"@.attention.layer_norm_rms_epsilon", real, kModel, "norm_eps"},
               {"@.rope.freq_base", real, kModel, "rope_theta"},
               {"@.vocab_size", count, kModel, "vocab_size", required}},
      .tensors = {{{""},
                   {{"token_embd.weight", "tok_embeddings.weight"},
                    {"output_norm.weight", "norm.weight"},
                    {"output.weight", "output.weight"},
                    {"rope_golden.weight", "freqs_cis_golden"},
                    {"blk.#.attn_qkv.weight", "layers.#.attention.wqkv.weight"},
                    {"blk.#.attn_sinks.weight", "layers.#.attention.sinks"},
                    {"blk.#.attn_output.weight", "layers.#.attention.wo.weight"},
                    {"blk.#.ffn_gate_up.weight", "layers.#.feed_forward.w13.weight"},
                    // Some of its inputs are a thousand times the others, which 8-bit activations would lose.
                    {"blk.#.ffn_down.weight", "layers.#.feed_forward.w2.weight", Change::none,
                     Storage::sixteen_bits}}}}};
}

}  // namespace

// Both layouts are fovea's own. Files that exist must stay readable: see docs/gguf.md.
std::vector<ModelLayout> gguf_layouts() {
  return {{.model_type = "falcon_ocr",
           .architectures = {"fovea_falcon_ocr"},
           .projector_type = "fovea_falcon_ocr",
           .without_projector = &kDecoderFamily,
           .text = text_layout(),
           .projector =
               {.keys = {{"clip.vision.patch_size", count, ConfigPart::model, "spatial_patch_size", required},
                         {kShortestKey, count, ConfigPart::image, "min_image_size", required},
                         {kLongestKey, count, ConfigPart::image, "max_image_size", required},
                         {kPixelsKey, exact_real, ConfigPart::image, "max_pixels", required}},
                .tensors = {{{""},
                             {{"mm.0.weight", "img_projector.weight", Change::none, Storage::sixteen_bits}}}},
                .writers = {write_limits}},
           .output_tensor = "mm.0.weight",
           .four_bit_warning = "Falcon-OCR reads worse at 4 bits; q8_0 is closer, and f16 the closest"}};
}

}  // namespace fovea::falcon_ocr
