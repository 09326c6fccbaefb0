#pragma once

// The parts of llama.cpp's layouts that several families share.

#include "models/common/area_tiler.h"
#include "models/common/tower_layout.h"
#include "models/gguf/layout.h"

namespace fovea::gguf {

struct DecoderLayout {
  /// Of `embed_tokens`, `layers` and `norm`; reading uses the first.
  std::vector<std::string_view> prefixes{"model.", "language_model.model.", "model.language_model.",
                                         "model.language_model.language_model.language_model."};
  Change query_and_key = Change::none;
  Change norms = Change::none;
  std::vector<TensorName> own;  ///< in place of Llama's, where either name is the same
  bool takes_experts = false;   ///< the family's own keys and tensors describe them
  bool has_uniform_layers =
      true;  ///< or else the family reads and writes the heads, the MLP's width and RoPE
};

/// The text file of a Llama-like decoder.
FileLayout decoder_layout(const DecoderLayout& decoder);

/// Phi-3's, with fused matrices and LongRoPE. `adapted` is for matrices that PEFT has wrapped.
FileLayout phi3_layout(bool adapted);

/// `mrope_section`.
void read_mrope_sections(GgufReader& reader);
void write_mrope_sections(const GgufWriter& writer, std::vector<int> sections);

/// `block_count` includes the MTP layers, which follow the others. Sets the number of the others, and returns
/// theirs.
int read_mtp_layers(const GgufReader& reader);
void write_mtp_layers(const GgufWriter& writer);

inline constexpr char kMergeSizeKey[] = "clip.vision.spatial_merge_size";

/// The keys of a projector that merges patches and has an AreaTiler. The next function sets them.
void add_area_keys(FileLayout& projector);
void write_area_keys(const GgufWriter& writer, int merge, AreaLimits limits);

/// The keys of every projector that llama.cpp knows, and no tensors. The arguments are their settings' names.
FileLayout projector_layout(std::string_view layers = "num_hidden_layers",
                            std::string_view heads = "num_attention_heads");

/// Sets the keys whose settings a folder may leave out.
void write_tower(const GgufWriter& writer, const TowerSettings& tower);

/// A projector with a SigLIP tower, whose tensors a folder has under one of `prefixes`.
FileLayout siglip_layout(std::vector<std::string_view> prefixes);

// Keys that several families' video settings have.
inline constexpr char kVideoFpsKey[] = "fovea.video.fps";
inline constexpr char kVideoMostFramesKey[] = "fovea.video.max_frames";
inline constexpr char kVideoFramesKey[] = "fovea.video.frames";
inline constexpr char kVideoFilterKey[] = "fovea.video.resample";

/// The tensors of CLIP and SigLIP.
std::vector<TensorName> clip_tensors();

/// The Phi models' separators and projector.
std::vector<TensorName> hd_projector_tensors();

}  // namespace fovea::gguf
