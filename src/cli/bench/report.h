#pragma once

#include <string>

#include "cli/bench/results.h"

namespace fovea::cli {

std::string text_report(const BenchResults& results);
std::string json_report(const BenchResults& results);

}  // namespace fovea::cli
