#pragma once

#include "checkpoint/config.h"
#include "models/common/yarn.h"
#include "nn/rope.h"

namespace fovea {

/// The section of a decoder's settings in which rope_options.h leaves the caller's choice of scaling. Its
/// keys are those of `rope_scaling`.
inline constexpr char kChosenScaling[] = "fovea_rope_scaling";

/// `rope_scaling`, or `rope_parameters` as transformers 5 saves them, or their `section` if there is one.
Config rope_scaling(const Config& config, std::string_view section = {});

/// `rope_theta` from either place.
double read_rope_theta(const Config& config, const Config& scaling);

/// "default" if none is named, and "longrope" for each of that type's names.
std::string read_rope_type(const Config& scaling);

/// The context before any scaling: `original_max_position_embeddings` from either place, or else `context`.
int read_original_context(const Config& config, const Config& scaling, int context);

/// Nothing unless the checkpoint or the caller asks for YaRN. `context` is `max_position_embeddings`.
std::optional<Yarn> read_yarn(const Config& config, const Config& scaling, int context);

/// `max_position_embeddings`, or as far as YaRN stretches the original context if that is further.
int read_scaled_context(const Config& config, const Config& scaling);

/// Plain, linearly scaled, Llama 3, YaRN or LongRoPE RoPE over some or all of a head.
Rope read_rope(const Config& config, const Config& scaling, int head_size, int context);

}  // namespace fovea
