#pragma once

#include <string>

namespace fovea::cli {

/// The processor's model, or its architecture if the system does not name the model.
std::string processor_name();

/// This process's largest resident size so far.
double peak_memory_bytes();

}  // namespace fovea::cli
