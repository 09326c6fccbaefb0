#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "device/devices.h"
#include "device/reference.h"
#include "engine/tiny.h"

namespace fovea::test {

/// F16 rounds to within this share of a value.
constexpr double kHalfRounding = 0x1p-11;

/// FOVEA_TEST_GPU, or else the first.
inline GpuInfo tested_gpu() {
  const char* name = std::getenv("FOVEA_TEST_GPU");
  const std::vector<GpuInfo> gpus = name != nullptr ? gpus_meant_by(name) : find_gpus();
  if (gpus.empty())
    throw Error("there is no GPU; with GGML_VK_VISIBLE_DEVICES=0, Mesa's software driver is one");
  return gpus.front();
}

inline Model load_on_gpu(const std::string& kind, ModelOptions options = {}) {
  options.device = tested_gpu().name;
  if (options.context == 0) options.context = 2048;
  options.tile_cache_bytes = std::size_t{8} << 20;
  return load_tiny(kind, options);
}

// A tiny model has up to about 250 roundings to F16 in a row, which add as a random walk: 16 of them.
constexpr double kModelError = 16 * kHalfRounding;

inline Rows logits_of(const Trace& answer) {
  Rows rows{static_cast<int>(answer.logits.front().size())};
  for (const std::vector<float>& row : answer.logits)
    rows.values.insert(rows.values.end(), row.begin(), row.end());
  return rows;
}

inline double logit_error(const Trace& got, const Trace& expected) {
  return worst_row_error(logits_of(got), logits_of(expected));
}

inline Model load_on_cpu(const std::string& kind, ModelOptions options = {}) {
  options.device = "cpu";
  return load_tiny(kind, options);
}

}  // namespace fovea::test
