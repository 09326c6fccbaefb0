#pragma once

#include <string>

#include "cli/bench/results.h"

namespace fovea::cli {

inline const char* precision_name(Precision precision) {
  return precision == Precision::fast ? "fast" : "exact";
}

std::string text_report(const BenchResults& results);
std::string json_report(const BenchResults& results);

}  // namespace fovea::cli
