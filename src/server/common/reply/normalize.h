#pragma once

#include <vector>

namespace fovea::server {

// Values of llama-server's embd_normalize. One above 0 is the p of a p-norm.
inline constexpr int kNoNorm = -1;
inline constexpr int kLargestValueNorm = 0;
inline constexpr int kEuclideanNorm = 2;

void normalize(std::vector<float>& values, int norm);

}  // namespace fovea::server
