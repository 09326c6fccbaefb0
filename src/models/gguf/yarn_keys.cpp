#include "models/gguf/yarn_keys.h"

namespace fovea::gguf {
namespace {

constexpr char kYarnFactorKey[] = "@.rope.scaling.factor";
constexpr char kYarnFastKey[] = "@.rope.scaling.yarn_beta_fast";
constexpr char kYarnSlowKey[] = "@.rope.scaling.yarn_beta_slow";
constexpr char kYarnTruncateKey[] = "@.rope.scaling.yarn_truncate";
/// The converter puts `attention_factor` here, which llama.cpp then ignores.
constexpr char kYarnMagnitudeKey[] = "@.rope.scaling.yarn_attn_factor";
/// llama.cpp multiplies YaRN's usual magnitude by this.
constexpr char kMagnitudeRatioKey[] = "@.rope.scaling.attn_factor";

/// Null if it is the usual one.
Config::Setting read_yarn_magnitude(const GgufReader& reader) {
  // The converter also puts vLLM's `attn_factor` there. That is a ratio, which models use to lower the
  // magnitude, and which transformers ignores too.
  if (const auto stated = reader.get<double>(kYarnMagnitudeKey, 0);
      stated >= 1 || (stated > 0 && reader.is_by_fovea()))
    return stated;
  if (!reader.has(kMagnitudeRatioKey)) return nullptr;
  return reader.get<double>(kMagnitudeRatioKey) *
         yarn_magnitude(static_cast<float>(reader.get<double>(kYarnFactorKey)), 1,
                        static_cast<float>(reader.get<double>(kYarnLogMultiplierKey, 0)));
}

}  // namespace

void read_yarn_keys(GgufReader& reader) {
  constexpr ConfigPart kPart = ConfigPart::text;
  reader.read_keys({.keys = {{kYarnFactorKey, KeyType::real, kPart, "rope_scaling.factor", KeyUse::required},
                             {kYarnFastKey, KeyType::real, kPart, "rope_scaling.beta_fast"},
                             {kYarnSlowKey, KeyType::real, kPart, "rope_scaling.beta_slow"},
                             {kYarnTruncateKey, KeyType::flag, kPart, "rope_scaling.truncate"},
                             {kYarnLogMultiplierKey, KeyType::real, kPart, "rope_scaling.mscale_all_dim"}}});
  reader.set(kPart, "rope_scaling.rope_type", "yarn");
  reader.set(kPart, "rope_scaling.mscale", 1);  // as llama.cpp assumes
  reader.set(kPart, "rope_scaling.attention_factor", read_yarn_magnitude(reader));
}

void write_yarn_keys(const GgufWriter& writer, const Config& scaling, const Yarn& yarn) {
  writer.set("@.rope.scaling.type", std::string("yarn"));
  writer.set(kYarnFactorKey, yarn.factor);
  writer.set_count("@.rope.scaling.original_context_length", yarn.original_context);
  if (scaling.has("beta_fast")) writer.set(kYarnFastKey, yarn.beta_fast);
  if (scaling.has("beta_slow")) writer.set(kYarnSlowKey, yarn.beta_slow);
  if (scaling.has("truncate")) writer.set(kYarnTruncateKey, yarn.truncates);

  const auto log_multiplier = writer.metadata.get<double>(writer.full_key(kYarnLogMultiplierKey), 0);
  const float usual = yarn_magnitude(yarn.factor, 1, static_cast<float>(log_multiplier));
  if (yarn.magnitude != usual || scaling.has("attention_factor"))
    writer.set(kYarnMagnitudeKey, yarn.magnitude);
  if (yarn.magnitude != usual) writer.set(kMagnitudeRatioKey, yarn.magnitude / usual);
}

}  // namespace fovea::gguf
