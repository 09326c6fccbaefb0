#pragma once

#include <array>
#include <string_view>

namespace fovea {

/// The tags around a thinking model's reasoning.
struct ReasoningMarkers {
  std::string_view open;
  std::string_view close;

  /// The token with which `open` starts.
  std::string_view opening_tag() const { return open.substr(0, open.find_first_of(">]") + 1); }
};

inline constexpr ReasoningMarkers kMistralReasoning{"[THINK]", "[/THINK]"};

inline constexpr std::array<ReasoningMarkers, 3> kReasoningMarkers{
    {{"<think>", "</think>"}, kMistralReasoning, {"<|channel>thought", "<channel|>"}}};

}  // namespace fovea
