#include "device/lora_scales.h"

namespace fovea {
namespace {

// Not a member of the device, since a decode step of another thread may run in the middle of an operation.
thread_local LoraScales scales_in_scope;

}  // namespace

LoraScope::LoraScope(std::span<const float> scales) : outer_(scales_in_scope) {
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (scales[i] == 0) continue;
    scales_.resize(1 + i);
    scales_.push_back({scales[i]});
  }
  scales_in_scope = LoraScales(scales_);
}

LoraScope::~LoraScope() {
  scales_in_scope = outer_;
}

LoraScales LoraScope::current() {
  return scales_in_scope;
}

}  // namespace fovea
