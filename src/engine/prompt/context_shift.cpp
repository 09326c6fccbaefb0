#include "engine/prompt/context_shift.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"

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

using PromptPlanner = PlannedPrompt (*)(const LoadedModel&, const Prompt&);

ShiftedPrompt plan_from(const LoadedModel& model, Prompt prompt, int start,
                        PromptPlanner plan = plan_unsqueezed) {
  const std::vector<Message> all = std::exchange(prompt.messages, {});
  const int last_user = last_with_role(all, "user");
  for (int i = 0; i < std::ssize(all); ++i) {
    if (i >= start || i == last_user || all[i].role == "system") prompt.messages.push_back(all[i]);
  }
  return {plan(model, prompt), static_cast<int>(all.size() - prompt.messages.size())};
}

/// A quarter of the room for turns. It must not change as the chat grows.
int tokens_per_step(const LoadedModel& model, const Prompt& prompt) {
  const auto tokens_of = [&](const std::string& text) {
    return static_cast<int>(model.tokenizer.encode(PromptText::literal(text), false).size());
  };
  int room = model.info.context - tokens_of(prompt.tools);
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* text = std::get_if<std::string>(&part);
      if (text != nullptr && message.role == "system") room -= tokens_of(*text);
    }
  }
  return std::max(room / 4, 1);
}

}  // namespace

ShiftedPrompt shift_to_fit(const LoadedModel& model, const Prompt& prompt, int tokens) {
  const std::vector<int> starts = turn_starts(prompt.messages);
  if (prompt.raw || starts.empty()) return {plan_prompt(model, prompt)};
  const int whole = plan_unsqueezed(model, prompt).size();
  if (whole <= tokens) return {plan_unsqueezed(model, prompt)};
  // Steps are counted from the chat's start, which all its requests have in common.
  const int step = tokens_per_step(model, prompt);
  const int shortest = whole - round_up(whole - tokens, step);
  const auto is_too_long = [&](int start) {
    return plan_from(model, prompt, start).planned.size() > shortest;
  };
  const auto first = std::ranges::partition_point(starts.begin(), starts.end() - 1, is_too_long);
  ShiftedPrompt shifted = plan_from(model, prompt, *first);
  // Clips are squeezed only when no message is left to drop.
  if (shifted.planned.size() > tokens) return plan_from(model, prompt, *first, plan_prompt);
  if (first == starts.begin()) return shifted;
  // A turn that is longer than a step leaves only if it must.
  ShiftedPrompt longer = plan_from(model, prompt, *(first - 1));
  const bool keeps_turn =
      longer.planned.size() <= tokens && longer.planned.size() - shifted.planned.size() > step;
  return std::move(keeps_turn ? longer : shifted);
}

}  // namespace fovea
