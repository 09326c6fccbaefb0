#include "models/common/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace fovea {
namespace {

void read_channels(const Config& config, std::string_view key, std::array<float, 3>& channels) {
  if (!config.has(key)) return;
  const auto values = config.get<std::vector<double>>(key);
  if (values.size() != 1 && values.size() != channels.size()) config.reject(key, "must hold 3 numbers");
  for (std::size_t i = 0; i < channels.size(); ++i)
    channels[i] = static_cast<float>(values[i % values.size()]);
}

}  // namespace

Activation read_activation(const Config& config, std::string_view key, const std::string& fallback) {
  const std::map<std::string, Activation> names{{"silu", Activation::silu},
                                                {"gelu", Activation::gelu_erf},
                                                {"gelu_new", Activation::gelu_tanh},
                                                {"gelu_pytorch_tanh", Activation::gelu_tanh},
                                                {"quick_gelu", Activation::quick_gelu}};
  const auto name = config.get<std::string>(key, fallback);
  if (!names.contains(name)) config.reject(key, fmt::format("'{}' is not a supported activation", name));
  return names.at(name);
}

float read_positive(const Config& config, std::string_view key, double fallback) {
  const auto value = config.get<double>(key, fallback);
  if (value < 1e-30 || value > 1e30) config.reject(key, "must be from 1e-30 to 1e30");
  return static_cast<float>(value);
}

void require_setting(const Config& config, std::string_view key, const std::string& value) {
  const auto found = config.get<std::string>(key, value);
  if (found != value) config.reject(key, fmt::format("'{}' is not supported; it must be {}", found, value));
}

void require_flag(const Config& config, std::string_view key, bool value) {
  if (config.get(key, value) != value) config.reject(key, fmt::format("must be {}", value));
}

float read_epsilon(const Config& config) {
  return read_positive(config, "rms_norm_eps", 1e-6);
}

int read_context(const Config& config) {
  return config.size("max_position_embeddings", 2048);
}

HeadShape read_heads(const Config& config, int width) {
  const int heads = config.size("num_attention_heads", 32);
  const int kv_heads = config.size("num_key_value_heads", heads);
  if (heads % kv_heads != 0) config.reject("num_key_value_heads", "must divide num_attention_heads");
  if (!config.has("head_dim") && width % heads != 0)
    config.reject("num_attention_heads", "must divide hidden_size");
  const int size = config.size("head_dim", width / heads);
  if (std::int64_t{heads} * size > 1 << 24) config.reject("head_dim", "is too large");
  return {.query_heads = heads, .key_heads = kv_heads, .value_heads = kv_heads, .size = size};
}

void require_unit_range(const Config& preprocessor) {
  require_flag(preprocessor, "do_rescale", true);
  if (std::abs(preprocessor.get("rescale_factor", 1.0 / 255) * 255 - 1) > 1e-6) {
    preprocessor.reject("rescale_factor", "must be 1/255");
  }
}

Patching read_patching(const Config& preprocessor, Patching defaults) {
  require_unit_range(preprocessor);
  require_flag(preprocessor, "do_normalize", true);
  read_channels(preprocessor, "image_mean", defaults.mean);
  read_channels(preprocessor, "image_std", defaults.deviation);
  if (std::ranges::min(defaults.deviation) <= 0) preprocessor.reject("image_std", "must be above 0");
  return defaults;
}

Patching clip_patching(int side) {
  return {side, {0.48145466F, 0.4578275F, 0.40821073F}, {0.26862954F, 0.26130258F, 0.27577711F}};
}

Config read_image_settings(const ModelFolder& folder) {
  const Config processor = folder.optional_config("processor_config.json");
  return processor.has_section("image_processor") ? processor.section("image_processor")
                                                  : folder.optional_config("preprocessor_config.json");
}

Config require_image_settings(const ModelFolder& folder) {
  const Config settings = read_image_settings(folder);
  return settings.keys().empty() ? folder.config("preprocessor_config.json") : settings;
}

Filter read_filter(const Config& preprocessor, Filter fallback) {
  const int number = preprocessor.get("resample", static_cast<int>(fallback));
  if (number < 1 || number > 3)
    preprocessor.reject("resample", "must be 1 (Lanczos), 2 (bilinear) or 3 (bicubic)");
  return static_cast<Filter>(number);
}

}  // namespace fovea
