#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "chat/chat.h"

namespace fovea::test {

/// The chat of one of the cases that tools/chat_cases.py writes.
Chat chat_of(const nlohmann::json& entry);

/// With the special tokens that tools/chat_cases.py gives to the reference. Errors call the template "case".
std::string render_case(std::string_view source, Chat chat);

}  // namespace fovea::test
