#pragma once

#include <string>
#include <vector>

#include "fovea/types/model_info.h"

namespace fovea {

std::string version();

/// The names that ModelOptions::device accepts, besides "auto".
std::vector<DeviceInfo> list_devices();

/// Measures the CPU for about a second. 0 threads is the default of ModelOptions.
MachineLimits measure_machine(int threads = 0);

}  // namespace fovea
