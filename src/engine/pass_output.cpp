#include "engine/pass_output.h"

#include <algorithm>
#include <cmath>

namespace fovea {

std::vector<TokenCandidate> candidates_in(std::span<const float> row) {
  std::vector<TokenCandidate> candidates(row.size() / 2);
  for (std::size_t i = 0; i < candidates.size(); ++i)
    candidates[i] = {static_cast<TokenId>(row[candidates.size() + i]), row[i]};
  std::ranges::sort(candidates, {}, &TokenCandidate::id);
  return candidates;
}

void PassOutput::wait() const {
  if (read_candidates_) {
    read_candidates_();
  } else {
    rows();
  }
}

std::vector<TokenCandidate> PassOutput::candidates(int index) const {
  if (!read_candidates_) return {};
  const HostRows all = read_candidates_();
  // The sum of the logits is finite only if each of them is.
  return std::isfinite(all.row(index).back()) ? candidates_in(all.row(index)) : std::vector<TokenCandidate>{};
}

const HostRows& PassOutput::rows() const {
  if (read_rows_) rows_ = read_rows_();
  read_rows_ = nullptr;
  return rows_;
}

}  // namespace fovea
