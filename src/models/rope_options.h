#pragma once

// ModelOptions' rope_scaling, rope_scale and yarn_original_context.

#include "models/checkpoint.h"

namespace fovea {

/// Fails on values that no model could take.
void check_rope_options(const ModelOptions& options);

/// Fails if this model cannot take them. It needs only the headers of the weights.
void check_rope_options(const ModelOptions& options, const Checkpoint& headers);

/// Leaves them in the checkpoint's settings, where read_rope finds them. Call it after open_weights.
void apply_rope_options(const ModelOptions& options, Checkpoint& checkpoint);

}  // namespace fovea
