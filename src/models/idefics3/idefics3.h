#pragma once

// Tiles, a SigLIP tower, a pixel shuffle, one matrix and a Llama decoder.

#include "image/resample.h"
#include "models/family.h"

namespace fovea::idefics3 {

extern const Family kFamily;

inline constexpr int kLongestSide = 4096;

/// The sizes that the tiler and the network must agree on.
struct Idefics3Geometry {
  int tile;    ///< pixels on a side
  int patch;   ///< pixels on a side
  int factor;  ///< patches on a side of one token

  explicit Idefics3Geometry(const Config& config);

  int patches_per_side() const { return tile / patch; }
  int tokens_per_tile() const { return (patches_per_side() / factor) * (patches_per_side() / factor); }
};

/// `vision_config`, with its defaults.
Config tower_config(const Config& config);

/// The side that a picture's longer one is scaled to.
int read_long_side(const Config& preprocessor);

/// A picture's size with that side, and an even other one.
Size with_long_side(Size image, int long_side);

/// What SmolVLM2's video processor is set to.
struct Idefics3Video {
  /// Empty for the family's other models.
  static std::optional<Idefics3Video> read(const ModelFolder& folder);

  FrameRule rule;
  int long_side;
  Filter filter;
};

std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder);
VideoMarkup video_markup();

/// As Python's num2words, for 1 to 19,999.
std::string in_english(int number);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::idefics3
