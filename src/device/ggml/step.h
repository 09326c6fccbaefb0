#pragma once

#include <span>
#include <vector>

#include "device/ggml/heap.h"

namespace fovea::ggml {

/// What a step's builder is given. Tensors are [columns, rows] in ggml's order; an absent one is null.
struct Site {
  ggml_context* context;
  std::span<ggml_tensor* const> in;
  std::span<const double> settings;

  std::int64_t whole(std::size_t setting) const { return static_cast<std::int64_t>(settings[setting]); }
  float real(std::size_t setting) const { return static_cast<float>(settings[setting]); }
};

/// Adds nodes to a graph and returns the last. It captures nothing, so equal steps give equal nodes.
using Build = ggml_tensor* (*)(const Site&);

/// A stored tensor, an earlier step's result, or nothing.
struct Operand {
  Stored stored;
  int step = -1;
};

struct Step {
  Build build;
  std::vector<Operand> operands;
  std::vector<double> settings;
  Stored output;  ///< null if only later steps use the result
};

/// What a builder may make, beyond four tensors for each operand.
constexpr std::size_t kMostTensorsInAStep = 32;

}  // namespace fovea::ggml
