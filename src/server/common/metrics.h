#pragma once

#include <memory>
#include <string>

#include "fovea/types/model_info.h"
#include "server/common/slots.h"

namespace fovea::server {

/// The Prometheus metrics. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_reply(int status);
  void count_cancellation();
  void count_wait(double seconds);
  /// `tokens` includes `cached`.
  void count_prompt(int tokens, int cached, double seconds);
  /// The token makes its sequence `length` tokens long.
  void count_token(int length, double seconds);

  /// In Prometheus's text format.
  std::string text(const ModelStats& model, Slots::Load load) const;

 private:
  struct Instruments;
  std::unique_ptr<Instruments> instruments_;
};

}  // namespace fovea::server
