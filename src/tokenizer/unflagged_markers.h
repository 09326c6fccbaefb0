#pragma once

#include <string_view>

namespace fovea {

/// Qwen's markers of reasoning and tool calls. Vocabularies list them as ordinary added tokens, but literal
/// text cannot write them.
inline constexpr std::string_view kUnflaggedMarkers[] = {
    "<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"};

}  // namespace fovea
