#pragma once

#include "base/thread_pool.h"
#include "models/adapters/base_tensors.h"
#include "models/adapters/stored_adapter.h"

namespace fovea {

/// What a module adds to the weight of `target`, in the form in which the family loads that. A part that adds
/// nothing has no delta. Fails on a shape that does not fit, and on values that are not finite.
std::vector<WeightDelta> module_deltas(const StoredAdapter& adapter, const StoredModule& module,
                                       const Weights& base, const AdapterTarget& target, ThreadPool& pool);

/// The same for the bias of that weight.
std::optional<WeightDelta> bias_delta(const StoredAdapter& adapter, const StoredModule& module,
                                      const Weights& base, const AdapterTarget& target);

/// Whether a module is a LoRA whose product is zero, as it is until some gradient has reached it.
bool is_untrained(const StoredAdapter& adapter, const StoredModule& module);

}  // namespace fovea
