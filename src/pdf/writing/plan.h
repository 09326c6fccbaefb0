#pragma once

#include <sys/types.h>

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace fovea::pdf {

/// Left, top, right and bottom, in fractions of the page as it is shown.
using Area = std::array<double, 4>;

struct PlannedWord {
  std::u32string text;
  std::array<std::array<double, 2>, 4> corners{};  ///< in the same fractions
  Area area{};
};

/// A part of kPlanFile.
struct PlanBytes {
  off_t offset = 0;
  std::size_t count = 0;

  std::string read() const;
};

/// One record of the plan, which protocol.h describes.
struct PlannedPage {
  int number = 0;
  std::vector<PlannedWord> words;
  nlohmann::json picture;
  PlanBytes bytes;
};

/// Reads kPlanFile page by page.
class PlanReader {
 public:
  /// Nothing after the last.
  std::optional<PlannedPage> next();

 private:
  off_t offset_ = 0;
};

}  // namespace fovea::pdf
