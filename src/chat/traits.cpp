#include "chat/traits.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "chat/jinja/strings.h"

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
constexpr std::string_view kLongCallId = "call_7307_7307_7307";

ChatPart text_part(std::string_view text) {
  return {PromptText::literal(text)};
}

ChatMessage says(std::string role, const RoleTraits& traits, std::string_view text = "Hello") {
  return {std::move(role), {text_part(text)}, traits.takes_string ? ContentForm::text : ContentForm::parts};
}

ToolCall call_with(std::string_view argument) {
  return {std::string(kCallId), std::string(kToolName), fmt::format(R"({{"x": "{}"}})", argument)};
}

jinja::List probe_tool() {
  return read_tools(fmt::format(
      R"([{{"type": "function", "function": {{"name": "{}", "description": "Looks", "parameters": )"
      R"({{"type": "object", "properties": {{"x": {{"type": "string", "description": "A word"}}}}, )"
      R"("required": ["x"]}}}}}}])",
      kToolName));
}

/// A question and its answer.
Messages answer_with(const TemplateTraits& traits, std::string_view text, std::vector<ToolCall> calls) {
  Messages messages{says("user", traits.user), says("assistant", traits.assistant, text)};
  messages.back().tool_calls = std::move(calls);
  return messages;
}

struct Prober {
  const ChatTemplate& chat_template;
  std::string_view image_placeholder;
  const jinja::Dict& variables;
  std::string_view video_placeholder;

  std::optional<PromptText> try_render(Chat chat) const {
    chat.variables.insert(chat.variables.begin(), variables.begin(), variables.end());
    try {
      return chat_template.render(std::move(chat));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::optional<std::string> render(Messages messages, jinja::List tools = {}) const {
    const std::optional<PromptText> text =
        try_render({std::move(messages), Ending::new_answer, std::move(tools)});
    return text ? std::optional(text->str()) : std::nullopt;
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
    const auto places = [&](const ChatPart& part, std::string_view placeholder) {
      return !placeholder.empty() &&
             shows(with(ContentForm::parts, {first, part, second}), {kFirstText, placeholder, kSecondText});
    };
    return {.takes_string = shows(with(ContentForm::text, {first}), {kFirstText}),
            .takes_one_part = shows(with(ContentForm::parts, {first}), {kFirstText}),
            .takes_parts = shows(with(ContentForm::parts, {first, second}), {kFirstText, kSecondText}),
            .places_images = places({.is_image = true}, image_placeholder),
            .places_videos = places({.is_image = true, .is_video = true}, video_placeholder)};
  }

  /// A role that the template knows comes out otherwise than an invented one of the same length.
  bool knows_tool_role(Messages messages) const {
    const std::string as_tool = render(messages).value_or("");
    messages.back().role = "toad";
    return render(std::move(messages)).value_or("").size() != as_tool.size();
  }

  /// What the template writes for one call and for two, found by comparing with an answer of plain text.
  std::pair<PromptText, PromptText> written_calls(const TemplateTraits& traits) const {
    const auto closed = [&](std::string_view text, std::size_t calls) {
      const std::vector<ToolCall> tool_calls(calls, call_with(kFirstArgument));
      return try_render({answer_with(traits, text, tool_calls), Ending::closed_message, probe_tool()})
          .value_or(PromptText());
    };
    const PromptText plain = closed(kFirstText, 0);
    const std::size_t at = plain.str().find(kFirstText);
    if (at == std::string::npos) return {};
    const std::string before = jinja::strip(plain.substr(0, at), jinja::Side::right).str();
    std::string after = jinja::strip(plain.substr(at + kFirstText.size()), jinja::Side::left).str();
    const PromptText one = closed("", 1);
    const PromptText two = closed("", 2);
    // Gemma 4's turn goes on after calls, so they end otherwise than text. The second call tells their size.
    if (!one.str().ends_with(after) && two.size() > one.size() && at + two.size() <= 2 * one.size()) {
      const std::size_t end = at + two.size() - one.size();
      if (two.str() == one.str().substr(0, end) + one.str().substr(at)) after = one.str().substr(end);
    }

    const auto calls_in = [&](const PromptText& text) {
      if (text.size() < before.size() + after.size() || !text.str().starts_with(before) ||
          !text.str().ends_with(after))
        return PromptText();
      return jinja::strip(text.substr(before.size(), text.size() - before.size() - after.size()),
                          jinja::Side::both);
    };
    return {calls_in(one), calls_in(two)};
  }

  bool needs_thinking_parts(const TemplateTraits& traits) const {
    Messages messages = answer_with(traits, kFirstText, {});
    messages.back().reasoning = kSecondText;
    if (shows(messages, {kSecondText})) return false;
    messages.back().form = ContentForm::thinking_and_parts;
    return shows(std::move(messages), {kFirstText, kSecondText});
  }

  void probe_calls(TemplateTraits& traits) const {
    if (!shows({says("user", traits.user)}, {kToolName}, probe_tool())) return;
    const ToolCall call = call_with(kFirstArgument);
    const auto [one_call, two_calls] = written_calls(traits);
    traits.call_syntax = read_call_syntax({.name = kToolName,
                                           .id = kCallId,
                                           .argument = kFirstArgument,
                                           .one_call = one_call,
                                           .two_calls = two_calls});
    if (!traits.call_syntax) return;
    traits.shows_several_calls =
        shows(answer_with(traits, "", {call, call_with(kSecondArgument)}), {kFirstArgument, kSecondArgument});
    traits.shows_text_with_calls =
        shows(answer_with(traits, kFirstText, {call}), {kFirstText, kFirstArgument});
    const PromptText mixed =
        try_render({answer_with(traits, kFirstText, {call}), Ending::closed_message, probe_tool()})
            .value_or(PromptText());
    // Such a text is later put before the call's opening, so nothing else may look like that.
    const std::string& opening = traits.call_syntax->opening.str();
    const std::size_t opened = mixed.find_markup(opening);
    traits.puts_text_after_calls = traits.shows_text_with_calls && opened < mixed.str().find(kFirstText) &&
                                   mixed.find_markup(opening, opened + 1) == std::string::npos;
    const ToolCall broken{call.id, call.name, call.arguments.substr(0, call.arguments.size() - 1)};
    traits.shows_broken_arguments = shows(answer_with(traits, "", {broken}), {kFirstArgument});
  }

  void probe_results(TemplateTraits& traits) const {
    Messages round = traits.call_syntax ? answer_with(traits, "", {call_with(kFirstArgument)})
                                        : answer_with(traits, "Hello", {});
    round.push_back(says("tool", traits.user));
    round.back().tool_call_id = kCallId;
    if (!traits.call_syntax && !knows_tool_role(round)) return;
    traits.tool = role(round, 2);
    // Some templates quote a result as JSON, which would double the backslash.
    round.back().form = ContentForm::text;
    round.back().parts = {text_part(kSecondArgument)};
    traits.tool.takes_string = shows(round, {kSecondArgument});
    if (!traits.tool.is_shown()) return;
    if (!traits.tool.takes_string) round.back().form = ContentForm::parts;

    Messages stray = answer_with(traits, "Hello", {});
    stray.push_back(round.back());
    traits.drops_stray_results = !shows(stray, {kSecondArgument});

    Messages asked_again = round;
    asked_again.push_back(round.front());
    traits.alternates_around_calls = traits.call_syntax && traits.demands_alternation && !render(asked_again);

    round.back().tool_call_id = kLongCallId;
    for (ToolCall& call : round[1].tool_calls) call.id = kLongCallId;
    traits.demands_short_ids = !render(round);
  }
};

}  // namespace

TemplateTraits probe_template(const ChatTemplate& chat_template, std::string_view image_placeholder,
                              const jinja::Dict& variables, std::string_view video_placeholder) {
  const Prober prober{chat_template, image_placeholder, variables, video_placeholder};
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
  traits.shows_lone_system = prober.shows({says("system", traits.first_system, kFirstText)}, {kFirstText});
  traits.demands_question = traits.user.is_shown() && !traits.demands_alternation &&
                            !prober.render({says("assistant", traits.assistant)});
  traits.thinking = probe_thinking([&](const jinja::Dict& more) {
    const std::optional<PromptText> text = prober.try_render({.messages = {user}, .variables = more});
    return text ? std::optional(text->str()) : std::nullopt;
  });
  traits.needs_thinking_parts = prober.needs_thinking_parts(traits);
  prober.probe_calls(traits);
  prober.probe_results(traits);
  return traits;
}

}  // namespace fovea
