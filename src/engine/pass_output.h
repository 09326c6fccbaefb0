#pragma once

#include <span>
#include <vector>

#include "device/host_rows.h"
#include "engine/sampling/draw.h"

namespace fovea {

/// The tokens in a row of Device::top_k, by ascending id.
std::vector<TokenCandidate> candidates_in(std::span<const float> row);

/// One sequence's logits or hidden states, from a pass that a GPU may still be running. Reading waits for it.
class PassOutput {
 public:
  PassOutput() = default;
  /// With `candidates`, which are rows of Device::top_k, `rows` is called only if they are not enough. That
  /// takes the device lock, so whoever holds it must not ask.
  PassOutput(int count, PendingRows rows, PendingRows candidates = {})
      : count_(count), read_rows_(std::move(rows)), read_candidates_(std::move(candidates)) {}

  int count() const { return count_; }
  void wait() const;

  /// The likeliest tokens of a row, by ascending id. Empty unless the device chose them from finite logits.
  std::vector<TokenCandidate> candidates(int index) const;
  const HostRows& rows() const;
  std::span<const float> row(int index) const { return rows().row(index); }

 private:
  int count_ = 0;
  mutable PendingRows read_rows_;  ///< until rows_ has them
  mutable HostRows rows_;
  PendingRows read_candidates_;
};

}  // namespace fovea
