#pragma once

#include <array>
#include <string_view>

#include "chat/call_syntax.h"

namespace fovea {

struct ReasoningMarkers {
  std::string_view open;
  std::string_view close;
};

inline constexpr std::array<ReasoningMarkers, 2> kReasoningMarkers{
    {{"<think>", "</think>"}, {"[THINK]", "[/THINK]"}}};

/// How a template expects the model to write its answers.
struct ReplyForm {
  CallSyntax calls = generic_call_syntax();
  const ReasoningMarkers* reasoning = nullptr;  ///< null unless the template thinks
};

}  // namespace fovea
