#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "checkpoint/model_folder.h"
#include "fovea/types/model_info.h"
#include "models/common/builtin_templates.h"
#include "models/prompt_format.h"
#include "models/tiler.h"
#include "nn/decoder.h"
#include "nn/weight_loader.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

struct TensorRewrite;

namespace gguf {
struct ModelLayout;
}

/// Turns tiles into embeddings of the decoder's image_row_width().
class TileEncoder {
 public:
  virtual ~TileEncoder() = default;

  /// A tensor for each tile, which depends on that tile alone.
  virtual std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                                     const std::stop_token& stop) const = 0;

  virtual double multiply_adds(const ImagePlan& plan) const = 0;
};

struct Network {
  std::unique_ptr<TileEncoder> encoder;       ///< null if the family reads only text
  std::function<Tensor(Device&)> separators;  ///< optional: computes learned embeddings that plans refer to
  Decoder decoder;
};

/// A way to read documents, and how to tell the models that were trained for it.
struct KnownConvention {
  OcrConvention convention;
  /// It is that of the models of `model_types`, in any family, whose names hold this in lower case and
  /// without spaces, hyphens or underscores. Without a name, the first in a family's list is that of all its
  /// models.
  std::string_view name_part;
  std::span<const std::string_view> model_types;
  std::string_view token;  ///< optional, for one without a name: the vocabulary must have it
  int image_tokens = 0;    ///< optional, for one with a name: the limit that its pages need
};

/// A4 at 200 DPI, from which the makers of region readers cut their crops.
inline constexpr int kSideForRegions = 2339;
/// US Letter with a longer side of 2,048 pixels, in tokens of 32.
inline constexpr int kTokensOfALargePage = 3200;
inline constexpr const char* kWithoutThinking = R"({"enable_thinking": false})";

/// Everything that is particular to one architecture. Each has a folder here and a line in registry.cpp.
struct Family {
  std::string_view name;
  std::span<const std::string_view> model_types;  ///< values of `model_type` in config.json
  /// Optional: takes the checkpoints that are published under another family's `model_type`.
  bool (*claims)(const Config& config) = nullptr;

  /// Null if the family reads only text. It sees no weights, and refuses relatives that are not implemented.
  std::unique_ptr<Tiler> (*load_tiler)(const ModelFolder& folder);
  /// `chat_template` is ModelOptions::chat_template.
  std::unique_ptr<PromptFormat> (*load_format)(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);
  Network (*load_network)(const ModelFolder& folder, const WeightLoader& weights);

  /// How GGUF files hold each of its models.
  std::vector<gguf::ModelLayout> (*gguf_layouts)();
  std::vector<BuiltinTemplate> (*builtin_templates)() = nullptr;

  std::string_view split_pattern;  ///< in place of the tokenizer's, where published files have a wrong one
  std::span<const std::string_view>
      unused_tensors;           ///< parts of the names of large ones that are never loaded
  bool has_fixed_rope = false;  ///< it does not call read_rope, so a caller's RoPE scaling is refused

  /// Null if all its models are for chat.
  std::vector<KnownConvention> (*ocr_conventions)() = nullptr;

  /// Brings a folder's tensors into the form that GGUF files have them in, where that cannot be undone
  /// without loss. The network then loads that form from both, and gives the same bits.
  std::vector<TensorRewrite> (*tensor_rewrites)(const Config& config) = nullptr;

  /// Null, or gives null, if the model reads no video. Otherwise its format needs a VideoMarkup.
  std::unique_ptr<VideoTiler> (*load_video_tiler)(const ModelFolder& folder) = nullptr;
};

std::span<const Family* const> all_families();

/// Fails with the list of supported architectures.
const Family& find_family(const ModelFolder& folder);

}  // namespace fovea
