#include "text/chat/traits.h"

#include <algorithm>
#include <optional>

#include "base/error.h"

namespace fovea {
namespace {

using Messages = std::vector<ChatMessage>;

// Digits survive a change of case. The backslash is doubled by a template that prints a list of parts whole.
constexpr std::string_view kFirstText = R"(7301\1)";
constexpr std::string_view kSecondText = R"(7302\2)";
constexpr std::string_view kToolName = "tool_7303";
constexpr std::string_view kFirstArgument = "7304";
constexpr std::string_view kSecondArgument = "7305";
constexpr std::string_view kCallId = "call73060";  // Mistral's templates insist on nine characters

ChatPart text_part(std::string_view text) {
  return {PromptText::literal(text)};
}

ChatMessage says(std::string role, const RoleTraits& traits, std::string_view text = "Hello") {
  return {std::move(role), {text_part(text)}, traits.takes_string ? ContentForm::text : ContentForm::parts};
}

ToolCall call_with(std::string_view argument) {
  return {std::string(kCallId), std::string(kToolName), fmt::format(R"({{"x": "{}"}})", argument)};
}

struct Prober {
  const ChatTemplate& chat_template;
  std::string_view image_placeholder;
  const jinja::Dict& variables;

  std::optional<std::string> render(Messages messages, jinja::List tools = {}) const {
    try {
      return chat_template.render({std::move(messages), Ending::new_answer, std::move(tools), variables})
          .str();
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  bool shows(Messages messages, std::initializer_list<std::string_view> pieces,
             jinja::List tools = {}) const {
    const std::string text = render(std::move(messages), std::move(tools)).value_or("");
    return std::ranges::all_of(pieces, [&](auto piece) { return text.find(piece) != std::string::npos; });
  }

  /// Tries each kind of content in message `index`.
  RoleTraits role(Messages messages, std::size_t index) const {
    const auto with = [&](ContentForm form, std::vector<ChatPart> parts) {
      messages[index].form = form;
      messages[index].parts = std::move(parts);
      return messages;
    };
    const ChatPart first = text_part(kFirstText);
    const ChatPart second = text_part(kSecondText);
    return {.takes_string = shows(with(ContentForm::text, {first}), {kFirstText}),
            .takes_one_part = shows(with(ContentForm::parts, {first}), {kFirstText}),
            .takes_parts = shows(with(ContentForm::parts, {first, second}), {kFirstText, kSecondText}),
            .places_images = !image_placeholder.empty() &&
                             shows(with(ContentForm::parts, {first, {.is_image = true}, second}),
                                   {kFirstText, image_placeholder, kSecondText})};
  }

  /// A role that the template knows comes out otherwise than an invented one of the same length.
  bool knows_tool_role(Messages messages) const {
    const std::string as_tool = render(messages).value_or("");
    messages.back().role = "toad";
    return render(std::move(messages)).value_or("").size() != as_tool.size();
  }

  void probe_tools(TemplateTraits& traits) const {
    const ChatMessage user = says("user", traits.user);
    const std::string tools = fmt::format(
        R"([{{"type": "function", "function": {{"name": "{}", "description": "Looks", "parameters": )"
        R"({{"type": "object", "properties": {{"x": {{"type": "string", "description": "A word"}}}}, )"
        R"("required": ["x"]}}}}}}])",
        kToolName);
    traits.shows_tools = shows({user}, {kToolName}, read_tools(tools));

    const auto calls = [&](std::string_view text, std::vector<ToolCall> tool_calls) {
      Messages messages{user, says("assistant", traits.assistant, text)};
      messages.back().tool_calls = std::move(tool_calls);
      return messages;
    };
    const ToolCall call = call_with(kFirstArgument);
    traits.shows_a_call = shows(calls("", {call}), {kToolName, kFirstArgument});
    traits.shows_several_calls =
        shows(calls("", {call, call_with(kSecondArgument)}), {kFirstArgument, kSecondArgument});
    traits.shows_text_with_calls = shows(calls(kFirstText, {call}), {kFirstText, kFirstArgument});

    Messages answered = calls("", {call});
    answered.push_back(says("tool", traits.user));
    answered.back().tool_call_id = call.id;
    if (traits.shows_a_call || knows_tool_role(answered)) traits.tool = role(answered, 2);
  }
};

}  // namespace

TemplateTraits probe_template(const ChatTemplate& chat_template, std::string_view image_placeholder,
                              const jinja::Dict& variables) {
  const Prober prober{chat_template, image_placeholder, variables};
  TemplateTraits traits{.user = prober.role({{"user"}}, 0)};
  const ChatMessage user = says("user", traits.user);
  traits.assistant = prober.role({user, {"assistant"}, user}, 1);
  traits.first_system = prober.role({{"system"}, user}, 0);
  traits.later_system = prober.role({user, says("assistant", traits.assistant), {"system"}, user}, 2);
  traits.demands_alternation = traits.user.is_shown() && !prober.render({user, user});
  const std::optional<std::string> answered = prober.render(
      {says("system", traits.first_system, kFirstText), user, says("assistant", traits.assistant)});
  traits.system_needs_last_question =
      traits.first_system.is_shown() && answered && answered->find(kFirstText) == std::string::npos;
  prober.probe_tools(traits);
  return traits;
}

}  // namespace fovea
