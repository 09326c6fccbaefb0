#pragma once

// Speculative decoding with a model's own multi-token prediction (MTP) layer.

#include <vector>

#include "engine/schedule/scheduler.h"

namespace fovea {

/// Fills in the drafts of reserved sequences that are about to decode, as many as their `mtp_drafts`. The
/// caller must hold the device lock.
void draft_with_mtp(const LoadedModel& model, std::span<KvCache> caches,
                    std::vector<ScheduledSequence*> sequences);

/// Chooses how many tokens one answer drafts: the number that is expected to give the most tokens for the
/// time.
class MtpPolicy {
 public:
  explicit MtpPolicy(const Decoder& decoder);

  /// For the next pass. While drafts do not pay, it tries one now and then, ever more rarely.
  int drafts(int most, int batch_size);
  void record_acceptance(int drafted, int accepted);

 private:
  double draft_cost_;  ///< as a share of a decode step
  // Of recent drafts; older ones fade.
  double accepted_ = 1.5;
  double checked_ = 2;
  int idle_passes_ = 0;
  int patience_ = 8;
};

}  // namespace fovea
