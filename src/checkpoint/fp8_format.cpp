#include "checkpoint/fp8_format.h"

#include <fmt/format.h>

#include <algorithm>

namespace fovea {
namespace {

constexpr std::string_view kQuantizationKey = "quantization_config";

[[noreturn]] void refuse_quantization(const Config& owner, const std::string& method) {
  owner.reject(kQuantizationKey,
               fmt::format("{}is not supported; use the model's BF16, F16, F32 or FP8 checkpoint",
                           method.empty() ? "" : "(" + method + ") "));
}

/// The first is the default.
void require_one_of(const Config& config, std::string_view key, const std::vector<std::string>& words) {
  const auto word = config.get(key, words.front());
  if (std::ranges::count(words, word) == 0)
    config.reject(key, fmt::format("'{}' is not supported; it must be {}", word, fmt::join(words, " or ")));
}

Fp8Format read_block_size(const Config& config, std::string_view key) {
  if (!config.has(key)) return {};
  const auto sides = config.get<std::vector<int>>(key);
  if (sides.size() != 2 || std::ranges::min(sides) < 1) config.reject(key, "must hold two numbers above 0");
  return {sides[0], sides[1]};
}

/// As transformers' FineGrainedFP8Config saves it.
Fp8Format read_fine_grained(const Config& settings) {
  require_one_of(settings, "fmt", {"e4m3"});
  require_one_of(settings, "expert_dtype", {"fp8"});
  return read_block_size(settings.with_defaults(R"({"weight_block_size": [128, 128]})"), "weight_block_size");
}

Fp8Format read_compressed_tensors(const Config& owner) {
  const Config settings = owner.section(kQuantizationKey);
  const auto format = settings.get<std::string>("format");
  if (format != "float-quantized" && format != "naive-quantized")
    refuse_quantization(owner, "compressed-tensors, " + format);
  require_one_of(settings.section("sparsity_config"), "format", {"dense"});
  if (!settings.section("transform_config").keys().empty())
    settings.reject("transform_config", "is set, but rotated weights are not supported");

  Fp8Format found;
  const Config groups = settings.section("config_groups");
  for (const std::string& name : groups.keys()) {
    if (!groups.section(name).has("weights")) continue;
    const Config weights = groups.section(name).section("weights");
    const auto type =
        fmt::format("{}{}", weights.get<std::string>("type", "int"), weights.get("num_bits", 8));
    if (type != "float8") refuse_quantization(owner, "compressed-tensors, " + type);
    if (!weights.get("symmetric", true)) weights.reject("symmetric", "must be true");
    require_one_of(weights, "strategy", {"tensor", "channel", "block"});
    const Fp8Format own = read_block_size(weights, "block_structure");
    if (own == Fp8Format{}) continue;
    if (found != Fp8Format{} && found != own)
      weights.reject("block_structure", "must be the same in all groups");
    found = own;
  }
  return found;
}

}  // namespace

std::optional<Fp8Format> read_fp8_format(const Config& config) {
  std::optional<Fp8Format> found;
  for (const Config& owner : {config, config.section("text_config"), config.section("vision_config")}) {
    if (!owner.has(kQuantizationKey)) continue;
    const Config settings = owner.section(kQuantizationKey);
    const auto method = settings.get<std::string>("quant_method", "");
    if (method != "fp8" && method != "compressed-tensors") refuse_quantization(owner, method);
    const Fp8Format own = method == "fp8" ? read_fine_grained(settings) : read_compressed_tensors(owner);
    if (!found) found = own;
  }
  return found;
}

}  // namespace fovea
