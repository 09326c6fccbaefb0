#pragma once

// Puts a model on the devices that a Split names.

#include <memory>
#include <string>

#include "engine/load/loaded_model.h"
#include "engine/load/split_plan.h"

namespace fovea {

/// `model` has the split's devices open.
std::shared_ptr<Device> device_for(const LoadedModel& model, const Split& split, const ModelPart& part);

/// Tells the decoder where its weights have been loaded.
void place_layers(LoadedModel& model, const Split& split);

/// For ModelInfo::device.
std::string describe_devices(const LoadedModel& model, const Split& split);

}  // namespace fovea
