#pragma once

#include "models/common/yarn.h"
#include "models/gguf/layout.h"

namespace fovea::gguf {

/// It holds `mscale_all_dim`. llama.cpp reads it only for some architectures, whose own writers set it.
inline constexpr char kYarnLogMultiplierKey[] = "@.rope.scaling.yarn_log_multiplier";

void read_yarn_keys(GgufReader& reader);

/// `scaling` is the section that `yarn` was read from.
void write_yarn_keys(const GgufWriter& writer, const Config& scaling, const Yarn& yarn);

}  // namespace fovea::gguf
