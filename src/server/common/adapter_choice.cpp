#include "server/common/adapter_choice.h"

#include <fmt/core.h>

#include <algorithm>

namespace fovea::server {
namespace {

float read_adapter_scale(const Field& scale) {
  return static_cast<float>(scale.number(-kLargestAdapterScale, kLargestAdapterScale));
}

const AdapterInfo& required_adapter(const ModelInfo& model, std::string_view name, const Field& field) {
  const AdapterInfo* adapter = adapter_named(model, name);
  if (adapter == nullptr) field.refuse("is not the name of an adapter that is loaded");
  return *adapter;
}

}  // namespace

const AdapterInfo* adapter_named(const ModelInfo& model, std::string_view name) {
  const auto found = std::ranges::find_if(model.adapters, [&](const AdapterInfo& adapter) {
    return name == adapter.name || name == adapter.name + ":latest";
  });
  return found != model.adapters.end() ? &*found : nullptr;
}

std::vector<float> scales_for_one(const ModelInfo& model, const AdapterInfo& adapter) {
  std::vector<float> scales(model.adapters.size());
  // A scale of 0 on the command line only says that it is off by default.
  scales[&adapter - model.adapters.data()] = adapter.scale != 0 ? adapter.scale : 1;
  return scales;
}

std::vector<float> read_adapter_scales(const Field& field, const ModelInfo& model) {
  const int count = static_cast<int>(model.adapters.size());
  if (count == 0 && !field.equals("[]") && !field.equals("{}"))
    field.refuse("chooses an adapter, but the model was loaded without any");
  if (field.is_text()) return scales_for_one(model, required_adapter(model, field.text(), field));
  std::vector<float> scales(count);
  if (field.is_object()) {
    for (const auto& [name, scale] : field.members())
      scales[&required_adapter(model, name, scale) - model.adapters.data()] = read_adapter_scale(scale);
    return scales;
  }
  std::vector<bool> is_set(count);
  for (const Field& item : field.items(count)) {
    const int id = item["id"].integer(0, count - 1);
    if (is_set[id]) item["id"].refuse(fmt::format("is {} again", id));
    is_set[id] = true;
    scales[id] = read_adapter_scale(item["scale"]);
  }
  return scales;
}

std::vector<float> read_lora_field(const Field& body, const ModelInfo& model) {
  const Field lora = body["lora"];
  return lora && !lora.equals("[]") ? read_adapter_scales(lora, model) : std::vector<float>();
}

std::vector<float> UsualAdapterScales::of(int key, const ModelInfo& model) const {
  const std::lock_guard lock(mutex_);
  return by_key_.contains(key) ? by_key_.at(key) : model.adapter_scales;
}

void UsualAdapterScales::set(int key, std::vector<float> scales) {
  const std::lock_guard lock(mutex_);
  by_key_[key] = std::move(scales);
}

}  // namespace fovea::server
