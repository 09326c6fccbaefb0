#pragma once

#include <vector>
#include "engine/schedule/scheduler.h"
#include "engine/model_runner.h"

namespace fovea {

/// A held job's share of a forward pass.
struct Share {
  Job* job = nullptr;
  std::vector<Tensor> images;  ///< the rows of the prompt's images; those before the pass may be empty
  int first_row = 0;
  int end_row = 0;
  /// If the pass reaches the job's last row, the logits of that and of each draft. Or else hidden states, if
  /// they are wanted.
  HostRows output;

  /// Without drafts, so that a stream's share is one row however much it guesses.
  int rows() const { return end_row - first_row; }
};

/// Runs the shares in one pass and fills in their outputs. Hidden states are given for every row.
void run_pass(Step& step, std::span<Share* const> shares, Output output, const std::stop_token& stop);

}  // namespace fovea
