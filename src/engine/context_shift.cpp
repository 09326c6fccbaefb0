#include "engine/context_shift.h"

#include <algorithm>
#include <utility>

namespace fovea {
namespace {

int last_with_role(std::span<const Message> messages, std::string_view role) {
  int index = static_cast<int>(messages.size()) - 1;
  while (index >= 0 && messages[index].role != role) --index;
  return index;
}

/// The messages with which a shortened chat may go on, oldest first.
std::vector<int> turn_starts(std::span<const Message> messages) {
  const int last_user = last_with_role(messages, "user");
  std::vector<int> starts;
  for (int i = 1; i < std::ssize(messages); ++i) {
    const bool starts_round = i > last_user && messages[i].role == "assistant" &&
                              messages[i - 1].role == "tool" && i < last_with_role(messages, "tool");
    if (messages[i].role == "user" || starts_round) starts.push_back(i);
  }
  return starts;
}

ShiftedPrompt plan_from(const LoadedModel& model, Prompt prompt, int start) {
  const std::vector<Message> all = std::exchange(prompt.messages, {});
  const int last_user = last_with_role(all, "user");
  for (int i = 0; i < std::ssize(all); ++i) {
    if (i >= start || i == last_user || all[i].role == "system") prompt.messages.push_back(all[i]);
  }
  return {plan_prompt(model, prompt), static_cast<int>(all.size() - prompt.messages.size())};
}

}  // namespace

ShiftedPrompt shift_to_fit(const LoadedModel& model, const Prompt& prompt, int rows) {
  const std::vector<int> starts = turn_starts(prompt.messages);
  if (prompt.raw || starts.empty()) return {plan_prompt(model, prompt)};
  const auto is_too_long = [&](int start) { return plan_from(model, prompt, start).planned.size() > rows; };
  return plan_from(model, prompt, *std::partition_point(starts.begin(), starts.end() - 1, is_too_long));
}

}  // namespace fovea
