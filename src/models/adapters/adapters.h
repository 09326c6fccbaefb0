#pragma once

#include <string>
#include <vector>

#include "models/adapters/stored_adapter.h"
#include "models/checkpoint.h"

namespace fovea {

class BaseTensors;
struct AdapterTarget;

/// The adapters of ModelOptions, while their model loads. Every error names the adapter.
class Adapters {
 public:
  /// Downloads them if need be, and refuses what is not supported with any model.
  explicit Adapters(const ModelOptions& options);

  /// Works out what they add to the checkpoint's tensors, and refuses one that is for another model.
  void fit(const std::string& model_name, const Checkpoint& checkpoint, int threads);

  /// For a WeightLoader.
  const WeightDeltas& deltas() const { return deltas_; }
  /// About what they take of the host's memory in a model that runs on the CPU.
  double bytes() const { return bytes_; }

  /// Call it once the family has loaded `decoder`. Fails if it has left a delta out of a tensor that it uses.
  std::vector<AdapterInfo> finish(Decoder& decoder, std::vector<std::string>& warnings);

 private:
  struct OpenAdapter {
    AdapterInfo info;
    StoredAdapter files;
    std::vector<std::shared_ptr<AdapterModule>> modules;  ///< those that a WeightLoader is to take
    std::vector<std::string> idle_modules;                ///< of parts that do not run

    std::string label() const;
  };

  /// Returns whether the model has the module.
  bool fit_module(int index, const std::string& name, const BaseTensors& base, ThreadPool& pool);
  void keep(int index, const std::string& name, const AdapterTarget& target, std::vector<WeightDelta> deltas);

  std::vector<OpenAdapter> adapters_;
  WeightDeltas deltas_;
  std::vector<WeightDelta> embedding_deltas_;
  double bytes_ = 0;
  bool has_chosen_template_;
};

/// Fails unless a prompt may give an adapter this scale.
void check_adapter_scale(float scale);

}  // namespace fovea
