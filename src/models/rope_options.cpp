#include "models/rope_options.h"

#include "base/error.h"
#include "base/files.h"
#include "models/common/rope_settings.h"
#include "models/gguf/survey.h"

namespace fovea {
namespace {

bool chooses_rope_scaling(const ModelOptions& options) {
  return !options.rope_scaling.empty() || options.rope_scale != 0 || options.yarn_original_context != 0;
}

}  // namespace

void check_rope_options(const ModelOptions& options) {
  constexpr int kMostScale = 65536;
  constexpr int kMostContext = 1 << 24;
  const std::string& type = options.rope_scaling;
  if (!type.empty() && type != "none" && type != "linear" && type != "yarn")
    fail("the RoPE scaling must be none, linear or yarn, not '{}'", printable(type));
  const float scale = options.rope_scale;
  if (scale != 0 && !(scale >= 1 && scale <= kMostScale))
    fail("the RoPE scale must be from 1 to {}, not {}", kMostScale, scale);
  if (type == "none" && scale > 1) fail("the RoPE scaling none takes no scale");
  const int original = options.yarn_original_context;
  if (original < 0 || original > kMostContext)
    fail("YaRN's original context must be from 0 to {}, not {}", kMostContext, original);
  if (original > 0 && !type.empty() && type != "yarn")
    fail("an original context applies only to the RoPE scaling yarn, not to {}", type);
}

void check_rope_options(const ModelOptions& options, const Checkpoint& headers) {
  if (!chooses_rope_scaling(options)) return;
  Checkpoint scaled{headers.family, headers.folder, headers.weights};
  apply_rope_options(options, scaled);
  gguf::survey(scaled);
}

void apply_rope_options(const ModelOptions& options, Checkpoint& checkpoint) {
  if (!chooses_rope_scaling(options)) return;
  check_rope_options(options);
  if (checkpoint.family->has_fixed_rope) fail("the RoPE of {} cannot be scaled", checkpoint.family->name);
  Config config = checkpoint.folder.config("config.json");
  const auto choose = [&](std::string_view key, const Config::Setting& value) {
    // A family has its decoder's settings in either place.
    config.set(fmt::format("{}.{}", kChosenScaling, key), value);
    if (config.has_section("text_config"))
      config.set(fmt::format("text_config.{}.{}", kChosenScaling, key), value);
  };
  if (const std::string& type = options.rope_scaling; !type.empty())
    choose("rope_type", type == "none" ? std::string("default") : type);
  if (options.rope_scale != 0) choose("factor", double{options.rope_scale});
  if (options.yarn_original_context != 0)
    choose("original_max_position_embeddings", options.yarn_original_context);
  checkpoint.folder.replace_config("config.json", std::move(config));
}

}  // namespace fovea
