#pragma once

#include <array>
#include <string_view>

namespace fovea {

/// The tags around a thinking model's reasoning.
struct ReasoningMarkers {
  std::string_view open;
  std::string_view close;
};

inline constexpr std::array<ReasoningMarkers, 2> kReasoningMarkers{
    {{"<think>", "</think>"}, {"[THINK]", "[/THINK]"}}};

}  // namespace fovea
