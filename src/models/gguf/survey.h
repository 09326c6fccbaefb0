#pragma once

#include <map>
#include <string>

#include "models/checkpoint.h"

namespace fovea::gguf {

/// What a family makes of a checkpoint, learnt without packing a weight.
struct NetworkSurvey {
  Decoder decoder;                       ///< its matrices have sizes, but no values
  std::map<std::string, Shape> tensors;  ///< those that the family loads
};

/// Fails on whatever loading the network would fail on.
NetworkSurvey survey(const Checkpoint& checkpoint);

}  // namespace fovea::gguf
