#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/model_info.h"
#include "server/common/slots.h"

namespace fovea::server {

/// The Prometheus metrics. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_load();
  void count_reply(int status);
  void count_cancellation();
  void count_wait(double seconds);
  /// `tokens` includes `cached`.
  void count_prompt(int tokens, int cached, double seconds);
  /// The token makes its sequence `length` tokens long.
  void count_token(int length, double seconds);

  /// One model's figures. Without `stats`, it is only the count of replies that involved no model.
  struct Source {
    const Metrics* metrics = nullptr;
    std::string model;  ///< the label; empty for none
    bool is_loaded = false;
    std::optional<ModelStats> stats;
    Slots::Load load;
  };

  /// In Prometheus's text format.
  static std::string text(const std::vector<Source>& sources);

 private:
  struct Instruments;
  std::unique_ptr<Instruments> instruments_;
};

}  // namespace fovea::server
