#pragma once

// Configuration keys that several families spell alike.

#include <array>
#include <string_view>

#include "checkpoint/model_folder.h"
#include "device/ops.h"
#include "image/resample.h"

namespace fovea {

Activation read_activation(const Config& config, std::string_view key, const std::string& fallback);

float read_positive(const Config& config, std::string_view key, double fallback);

/// These fail unless the key is absent or has the one value that is implemented.
void require_setting(const Config& config, std::string_view key, const std::string& value);
void require_flag(const Config& config, std::string_view key, bool value);

/// A decoder's `rms_norm_eps` and `max_position_embeddings`, or Llama's.
float read_epsilon(const Config& config);
int read_context(const Config& config);

/// `num_attention_heads`, `num_key_value_heads` and `head_dim`.
HeadShape read_heads(const Config& config, int width);

/// Fails unless a preprocessor divides pixels by 255.
void require_unit_range(const Config& preprocessor);

/// `image_mean` and `image_std` of a preprocessor's configuration; `defaults` gives the rest.
Patching read_patching(const Config& preprocessor, Patching defaults);

/// CLIP's mean and deviation.
Patching clip_patching(int side);

/// The image processor's settings, in either of their places; empty if there are none.
Config read_image_settings(const ModelFolder& folder);

/// The same, for a family whose defaults would fit no published model.
Config require_image_settings(const ModelFolder& folder);

Filter read_filter(const Config& preprocessor, Filter fallback);

}  // namespace fovea
