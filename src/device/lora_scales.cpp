#include "device/lora_scales.h"

#include <utility>

namespace fovea {
namespace {

// Not a member of the device, since a decode step of another thread may run in the middle of an operation.
thread_local const LoraScope* innermost_scope = nullptr;

}  // namespace

LoraScope::LoraScope(std::vector<float> scales) : given_(std::move(scales)), outer_(innermost_scope) {
  for (std::size_t i = 0; i < given_.size(); ++i) {
    if (given_[i] == 0) continue;
    by_adapter_.resize(1 + i);
    by_adapter_.push_back({given_[i]});
  }
  innermost_scope = this;
}

LoraScope::~LoraScope() {
  innermost_scope = outer_;
}

LoraScales LoraScope::current() {
  return innermost_scope != nullptr ? LoraScales(innermost_scope->by_adapter_) : LoraScales();
}

std::vector<float> LoraScope::given_scales() {
  return innermost_scope != nullptr ? innermost_scope->given_ : std::vector<float>();
}

}  // namespace fovea
