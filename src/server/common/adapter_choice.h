#pragma once

#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "fovea/types/model_info.h"
#include "server/common/field.h"

namespace fovea::server {

/// The adapter that a request's `model` names, with or without `:latest`; null if it names none.
const AdapterInfo* adapter_named(const ModelInfo& model, std::string_view name);

/// The scales that leave only this one of the model's adapters on.
std::vector<float> scales_for_one(const ModelInfo& model, const AdapterInfo& adapter);

/// A scale for each adapter, from llama-server's list of `id` and `scale`, from an adapter's name, or from an
/// object of names and scales. Those that it leaves out are off.
std::vector<float> read_adapter_scales(const Field& field, const ModelInfo& model);

/// For Prompt::adapter_scales, from a body's `lora`. Empty if that is absent or an empty list.
std::vector<float> read_lora_field(const Field& body, const ModelInfo& model);

/// What POST /lora-adapters has set. Each API key has its own, so that none changes another's answers.
class UsualAdapterScales {
 public:
  /// The model's own until they are set.
  std::vector<float> of(int key, const ModelInfo& model) const;
  void set(int key, std::vector<float> scales);

 private:
  mutable std::mutex mutex_;
  std::map<int, std::vector<float>> by_key_;
};

}  // namespace fovea::server
