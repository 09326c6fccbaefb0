#pragma once

#include <vector>

#include "device/cpu/kernels.h"

namespace fovea::cpu {

/// The kernels that this processor and operating system can run, slowest first.
std::vector<const Kernels*> supported_kernels();

/// The fastest of them, up to the level that FOVEA_ISA names.
const Kernels& best_kernels();

}  // namespace fovea::cpu
