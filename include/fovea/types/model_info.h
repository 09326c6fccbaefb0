#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/adapter.h"
#include "fovea/types/download.h"
#include "fovea/types/generation.h"
#include "fovea/types/image.h"
#include "fovea/types/precision.h"
#include "fovea/types/video.h"

namespace fovea {

/// For ModelOptions::gpu_layers and cpu_moe_layers.
inline constexpr int kAllLayers = std::numeric_limits<int>::max();

enum class SplitMode {
  layer,  ///< each GPU takes a run of layers, with their KV cache
  none,   ///< only ModelOptions::main_gpu is used
};

struct ModelOptions {
  int threads = 0;  ///< 0 is the physical cores that the process may use
  int context = 0;  ///< tokens in a sequence; 0 is the model's own or what fits in memory, whichever is less
  int batch_rows = 1024;        ///< tokens in a prefill chunk; on a CPU it never changes the result
  std::string device = "auto";  ///< cpu, names from list_devices() between commas, or auto: the real GPUs
  ImageBudget image_limits;     ///< for every prompt; checked at load, when working memory is sized from them
  DownloadOptions download;

  /// Jinja source, or the name of a built-in template, in place of the checkpoint's own.
  std::string chat_template;

  /// KV cache tokens for all running requests together, at least `context`. 0 is what fits in memory.
  int kv_tokens = 0;
  std::size_t prefix_cache_bytes = std::size_t{8192} << 20;  ///< on top of that, as far as memory allows
  std::size_t tile_cache_bytes = std::size_t{128} << 20;

  /// For a GGUF model: its projector, as a file or an http(s) URL. A Hub name brings its own.
  std::string projector;
  bool finds_projector = true;  ///< false leaves a Hub name's projector out
  std::string
      hub_file;  ///< the GGUF file to take from a Hub repository, in place of the one that :QUANT picks
  std::string quantize;  ///< q8_0 or q4_k_m, for weights that are stored wider; empty leaves them as they are

  bool offloads_images = true;  ///< false keeps the vision encoder and the projector on the CPU

  Precision precision = Precision::exact;
  CacheBits cache_bits;

  /// The most layers on GPUs, counted from the last. The output layer is one, as in llama.cpp, and 0 runs on
  /// the CPU. Unset, it is as many as fit.
  std::optional<int> gpu_layers;
  /// The experts of this many layers, counted from the first, stay on the CPU. Unset, it is none if
  /// gpu_layers is set, and otherwise as few as let the rest fit.
  std::optional<int> cpu_moe_layers;
  SplitMode split_mode = SplitMode::layer;
  int main_gpu = 0;                 ///< an index among the GPUs of `device`; -1 is the CPU
  std::vector<float> tensor_split;  ///< each GPU's proportion of the layers; empty goes by their free memory
  bool warms_up = true;  ///< a GPU answers two short prompts at load, so that the first request is not slower

  // In place of the model's own RoPE scaling. Empty or 0 keeps what the model has.
  std::string
      rope_scaling;      ///< none, linear or yarn; linear if only the scale is given and the model has none
  float rope_scale = 0;  ///< the factor by which the context grows, at least 1
  int yarn_original_context = 0;  ///< in tokens, before YaRN

  /// For every clip. `fps` and `max_frames` replace the model's own, and `max_tokens` is 4,096 if it is
  /// unset. A clip's own budget may choose another rate, and stays within the other two.
  VideoBudget video_limits;
  /// For the embeddings of recent clips, in the host's memory. Unset, it is tile_cache_bytes or what the
  /// largest clip takes, whichever is more, and 0 if tile_cache_bytes is.
  std::optional<std::size_t> video_cache_bytes;

  std::vector<Adapter> adapters;
  bool applies_adapters = true;  ///< false leaves them off for a prompt that has no adapter_scales

  /// The name of an OcrConvention, in place of the one that the model is recognised by; `none` is a chat
  /// model.
  std::string ocr_convention;
};

/// The prompt and the output markup of a model that was trained for OCR, not for chat.
struct OcrConvention {
  /// All but DocTags may hold LaTeX, and tables in HTML or OTSL. `grounded` is Markdown with a label and a
  /// box before each block.
  enum class Markup { plain, doctags, markdown, grounded };

  /// For the crop of one block. An empty one means that the model has no prompt for that kind.
  struct RegionPrompts {
    std::string table;
    std::string formula;
    std::string title;
    std::string heading;
    std::string caption;
    std::string footnote;
    std::string footer;
  };

  std::string prompt;  ///< for a page, and for any other crop; empty if the image is sent alone
  Markup markup = Markup::plain;
  std::string name;  ///< for ModelOptions::ocr_convention
  RegionPrompts regions;
  bool reads_regions = false;      ///< it is shown a page's blocks one by one
  Sampling sampling;               ///< the makers', with a seed if it is not greedy
  int page_side = 0;               ///< a page's longer side in pixels, if the makers name one
  bool puts_prompt_first = false;  ///< before the image
  std::string template_variables;  ///< as in Prompt
};

struct ModelInfo {
  std::string family;
  std::string device;  ///< such as "cpu (avx2, 8 threads)"
  int threads = 0;
  int context = 0;
  int trained_context = 0;
  int vocabulary_size = 0;
  int embedding_width = 0;
  Sampling sampling;  ///< what the makers recommend: greedy unless generation_config.json says otherwise
  std::int64_t parameters = 0;    ///< of the decoder
  std::int64_t weight_bytes = 0;  ///< of the decoder, in memory
  std::string chat_template;      ///< empty if the family needs none
  std::string start_token;        ///< as text; may be empty
  std::string end_token;
  bool reads_images = true;
  int image_row_width = 0;  ///< an image token's embedding, with its DeepStack embeddings if any
  std::string format;       ///< safetensors or gguf
  std::vector<std::string>
      warnings;    ///< for the user, about files that may be wrong or a GPU that is not used
  int layers = 0;  ///< of the decoder
  bool uses_gpu = false;
  Precision precision = Precision::exact;
  CacheBits cache_bits;
  /// Whether the model's files specify sampling settings, even greedy ones. `sampling` has their repetition
  /// penalty either way.
  bool recommends_sampling = false;
  std::optional<OcrConvention> ocr;   ///< empty for a chat model
  int gpu_layers = 0;                 ///< with the output layer, so at most `layers` + 1
  int cpu_moe_layers = 0;             ///< those of the GPUs' layers whose experts are on the CPU
  std::vector<AdapterInfo> adapters;  ///< in the order of ModelOptions::adapters
  std::vector<float> adapter_scales;  ///< one for each; what a prompt without its own gets
  bool reads_video = false;
};

/// What a model has done since it was loaded, and what it holds now.
struct ModelStats {
  std::int64_t passes = 0;               ///< forward passes of the decoder
  std::int64_t sequences_in_passes = 0;  ///< the sum of their batch sizes
  std::int64_t preemptions = 0;
  std::int64_t context_shifts = 0;
  std::int64_t images_decoded = 0;
  std::int64_t tiles_encoded = 0;
  std::int64_t tiles_reused = 0;  ///< from the cache, or from another request in flight
  double encoding_seconds = 0;

  std::size_t kv_bytes = 0;  ///< KV blocks in use, the prefix cache's included
  std::size_t kv_limit_bytes = 0;
  std::size_t prefix_cache_bytes = 0;
  std::size_t tile_cache_bytes = 0;  ///< with the embeddings of recent clips

  std::string device_failure;  ///< if not empty, why the GPU can take no more work

  double pixel_seconds = 0;  ///< decoding, resizing and cutting images and frames
  std::int64_t drafted_tokens = 0;
  std::int64_t accepted_tokens = 0;  ///< of those
  std::int64_t frames_decoded = 0;
};

/// What a model sees of a clip.
struct VideoCost {
  std::vector<int> frames;  ///< those that are sampled; frame i is at i / VideoInfo::fps seconds
  Size size;                ///< of each, after resampling
  int tiles = 0;            ///< the frames, or their pairs if the model encodes them so
  int video_tokens = 0;     ///< embeddings: timestamps and marker tokens do not count
  std::string notice;       ///< for the user, if the default budget or the context reduces the clip
};

/// What a prompt costs with nothing cached.
struct PromptCost {
  int tokens = 0;
  int tiles = 0;
  /// Multiply-adds up to the first token, counted as two each: matmuls, and attention over unmasked keys.
  double operations = 0;
  /// The weights and KV cache that the first decode step reads.
  double bytes_per_token = 0;
  /// For the user: a line for each image or clip that the default budget or the context reduces.
  std::vector<std::string> notices;
  double image_operations = 0;  ///< the part of `operations` that encodes tiles
};

struct DeviceInfo {
  std::string name;
  std::string description;
};

struct MachineLimits {
  double int16_operations_per_second = 0;  ///< at the instructions' peak, a multiply-add counted as two
  double memory_bytes_per_second = 0;
  double int8_operations_per_second = 0;
};

}  // namespace fovea
