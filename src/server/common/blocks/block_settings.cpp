#include "server/common/blocks/block_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "server/api_error.h"
#include "server/common/request/unsupported.h"

namespace fovea::server {
namespace {

/// Fields that are large, or that mean something else in a chat.
constexpr std::array<std::string_view, 7> kOwnKeys = {"input", "instructions", "messages",    "system",
                                                      "tools", "tool_choice",  "top_logprobs"};

Field as_chat_settings(const Field& body, std::string_view stop_key) {
  Json shared = Json::object();
  for (const auto& [key, value] : body.members()) {
    if (!value || std::ranges::count(kOwnKeys, key) > 0) continue;
    if (key == "stop" && key != stop_key) value.refuse(fmt::format("is called {} here", stop_key));
    shared.add(key == stop_key ? "stop" : key, Json::verbatim(value.json()));
  }
  return Field::parse(shared.text());
}

}  // namespace

Settings read_block_settings(const Field& body, const Call& call, std::string_view stop_key) {
  for (const char* key : {"n", "n_cmpl"}) refuse_unless(body[key], "1", "this API has one answer");
  const Field shared = as_chat_settings(body, stop_key);
  try {
    return read_settings(shared, call);
  } catch (const ApiError& error) {
    constexpr std::string_view kStop = "stop";
    if (error.param.substr(0, error.param.find('[')) != kStop) throw;
    const auto renamed = [&](std::string text) { return text.replace(0, kStop.size(), stop_key); };
    throw ApiError(error.status, renamed(error.what()), renamed(error.param));
  }
}

void refuse_chat_logprobs(const Field& body, std::string_view reason) {
  refuse_unless(body["logprobs"], "false", reason);
  refuse_unless(body["n_probs"], "0", reason);
}

void hold_answer_to(std::optional<Grammar> grammar, const Field& field, const Field& body,
                    Settings& settings) {
  const Field other = body.first_of({"json_schema", "grammar", "response_format"});
  if (other && settings.generation.grammar) {
    if (grammar) field.refuse("cannot be combined with " + other.name());
    return;  // some clients always name the plain format
  }
  settings.set_grammar(std::move(grammar));
}

}  // namespace fovea::server
