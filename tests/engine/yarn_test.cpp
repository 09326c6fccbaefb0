#include <fmt/core.h>

#include <cmath>
#include <map>

#include "engine/tiny.h"
#include "fovea/estimate.h"
#include "models/common/rope_settings.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

Rope rope_from_json(const std::string& json) {
  const Config config = Config::from_json(json, "config.json");
  return read_rope(config, rope_scaling(config), 128, 262144);
}

/// The expected values are transformers' own, for Ministral 3's published settings.
TEST(Yarn, GivesTheReferencesFrequencies) {
  const std::map<double, std::map<int, float>> expected{
      {1e6,
       {{0, 1},
        {20, 0.0133352149F},
        {21, 0.010153464F},
        {30, 0.000690702291F},
        {36, 4.96113498e-05F},
        {37, 2.12388022e-05F},
        {63, 7.75586102e-08F}}},
      {1e9, {{13, 0.0148550803F}, {14, 0.00990654062F}, {24, 5.93010627e-05F}, {63, 8.63982635e-11F}}}};
  for (const auto& [theta, frequencies] : expected) {
    const Rope rope = rope_from_json(fmt::format(
        R"({{"rope_parameters": {{"type": "yarn", "rope_theta": {}, "factor": 16, "mscale": 1, "mscale_all_dim": 1,
                                "original_max_position_embeddings": 16384}}}})",
        theta));
    EXPECT_EQ(rope.magnitude, 1);
    for (const auto& [pair, frequency] : frequencies)
      EXPECT_FLOAT_EQ(rope.frequencies[pair].t, frequency) << pair;
  }
}

TEST(Yarn, TheMagnitudeNeedsBothMscalesOrIsStated) {
  const auto magnitude = [](const std::string& keys) {
    return rope_from_json(R"({"rope_scaling": {"rope_type": "yarn", "factor": 16)" + keys + "}}").magnitude;
  };
  constexpr float kUsual = 1.27725887F;  // 1 + 0.1 ln 16
  EXPECT_FLOAT_EQ(magnitude(""), kUsual);
  EXPECT_FLOAT_EQ(magnitude(R"(, "mscale": 2)"), kUsual);
  EXPECT_FLOAT_EQ(magnitude(R"(, "mscale": 2, "mscale_all_dim": 0)"), kUsual);
  EXPECT_FLOAT_EQ(magnitude(R"(, "mscale": 2, "mscale_all_dim": 1)"), (2 * kUsual - 1) / kUsual);
  EXPECT_FLOAT_EQ(magnitude(R"(, "mscale": 2, "mscale_all_dim": 1, "attention_factor": 0.5)"), 0.5F);
}

TEST(Yarn, IsAnOldNameOfLongRopeWhereThereAreFactors) {
  EXPECT_EQ(read_rope_type(Config::from_json(R"({"type": "yarn", "long_factor": [1]})", "")), "longrope");
}

TEST(Yarn, NeedsAFactorOrTwoContexts) {
  EXPECT_THAT([] { rope_from_json(R"({"rope_scaling": {"type": "yarn"}})"); },
              fails_with("rope_scaling.factor is missing"));
}

ModelOptions with_rope(const std::string& scaling, float scale = 0, int original_context = 0) {
  ModelOptions options{.context = 512};
  options.rope_scaling = scaling;
  options.rope_scale = scale;
  options.yarn_original_context = original_context;
  return options;
}

std::vector<std::vector<float>> logits_with_rope(const std::string& kind, const ModelOptions& options) {
  Model model = load_tiny(kind, options);
  return trace(model, ask({"What is a prism?"}), 2).logits;
}

/// The kinds with YaRN are compared with transformers, and have the weights of those without.
TEST(RopeOptions, EqualTheSameSettingsInTheCheckpoint) {
  for (const std::string kind : {"qwen3-text", "qwen25vl", "qwen3vl", "qwen35"}) {
    const auto scaled = logits_with_rope(kind + "-yarn", with_rope(""));
    const auto plain = logits_with_rope(kind, with_rope(""));
    EXPECT_NE(scaled, plain) << kind;
    EXPECT_EQ(logits_with_rope(kind, with_rope("yarn", 4, 256)), scaled) << kind;
    EXPECT_EQ(logits_with_rope(kind + "-yarn", with_rope("none")), plain) << kind;
  }
}

TEST(RopeOptions, AScaleAloneKeepsTheModelsTypeOrIsLinear) {
  EXPECT_EQ(logits_with_rope("qwen3-text-yarn", with_rope("", 2)),
            logits_with_rope("qwen3-text", with_rope("yarn", 2, 256)));
  const auto linear = logits_with_rope("qwen3-text", with_rope("linear", 2));
  EXPECT_EQ(logits_with_rope("qwen3-text", with_rope("", 2)), linear);
  EXPECT_NE(logits_with_rope("qwen3-text", with_rope("")), linear);
}

TEST(RopeOptions, LeaveGemmasWindowedLayersAlone) {
  // These checkpoints scale the other layers linearly, by these factors.
  for (const auto& [kind, scale] : {std::pair("gemma3", 8.0F), std::pair("gemma3-resaved", 4.0F)})
    EXPECT_EQ(logits_with_rope(kind, with_rope("linear", scale)), logits_with_rope(kind, with_rope("")))
        << kind;
}

TEST(RopeOptions, YarnSetsTheContext) {
  const auto context = [](const std::string& kind, const ModelOptions& options) {
    return estimate_model(FOVEA_TINY_MODELS "/" + kind, options).trained_context;
  };
  EXPECT_EQ(context("qwen3-text", {}), 32768);
  EXPECT_EQ(context("qwen3-text", with_rope("yarn", 4)), 131072);
  EXPECT_EQ(context("qwen3-text", with_rope("yarn", 4, 16384)), 65536);
  EXPECT_EQ(context("qwen3-text", with_rope("yarn", 65536)), 1 << 24);
  EXPECT_EQ(context("qwen3-text", with_rope("linear", 4)), 32768);
  EXPECT_EQ(context("ministral3", {}), 262144);
  EXPECT_EQ(context("ministral3", with_rope("", 4)), 256);
  EXPECT_EQ(context("ministral3", with_rope("none")), 64);
  EXPECT_EQ(load_tiny("qwen35", with_rope("yarn", 2)).info().trained_context, 65536);
}

TEST(RopeOptions, ThatCouldNotTakeEffectAreRefused) {
  const auto loading = [](const char* kind, const ModelOptions& options) {
    return [=] { load_tiny(kind, options); };
  };
  EXPECT_THAT(loading("qwen3-text", with_rope("ntk", 2)), fails_with("none, linear or yarn, not 'ntk'"));
  EXPECT_THAT(loading("qwen3-text", with_rope("yarn", 0.5F)), fails_with("must be from 1"));
  EXPECT_THAT(loading("qwen3-text", with_rope("yarn", NAN)), fails_with("must be from 1"));
  EXPECT_THAT(loading("qwen3-text", with_rope("yarn")), fails_with("needs a scale"));
  EXPECT_THAT(loading("qwen3-text", with_rope("none", 2)), fails_with("takes no scale"));
  EXPECT_THAT(loading("qwen3-text", with_rope("", 2, 256)), fails_with("only to the RoPE scaling yarn"));
  EXPECT_THAT(loading("llama-text", with_rope("yarn", 2)), fails_with("of its own, 'llama3'"));
  EXPECT_THAT(loading("phi3v", with_rope("yarn", 2)), fails_with("of its own, 'longrope'"));
  for (const char* kind : {"gemma4", "falcon"})
    EXPECT_THAT(loading(kind, with_rope("yarn", 2)), fails_with("cannot be scaled"));
}

}  // namespace
}  // namespace fovea::test
