#include "models/prompt_writer.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea {
namespace {

constexpr std::array<std::string_view, 4> kRoles{"system", "user", "assistant", "tool"};

/// `images` counts those of the messages so far.
std::vector<ChatPart> parts_of(const PromptFormat& format, const Message& message, int& images) {
  std::vector<ChatPart> parts;
  for (const Part& part : message.parts) {
    if (const auto* text = std::get_if<std::string>(&part)) {
      require_utf8(*text, "the prompt");
      parts.push_back({PromptText::literal(*text)});
    } else if (std::holds_alternative<Image>(part)) {
      parts.push_back({format.placeholder(images++), true});
    } else if (const auto* video = std::get_if<Video>(&part)) {
      if (format.video().placeholder.empty()) fail("{}: this model reads no video", video->name());
      parts.push_back({PromptText::markup(format.video().placeholder), true, true});
    } else {
      fail("token ids may stand only in a raw prompt without images or videos");
    }
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

PromptText chat_text(const PromptFormat& format, const Prompt& prompt) {
  Chat chat{.ending = prompt.ending,
            .tools = read_tools(prompt.tools),
            .variables = read_template_variables(prompt.template_variables)};
  int images = 0;
  for (const Message& message : prompt.messages) {
    // Templates write the role into their markup, so it cannot be free text.
    if (std::ranges::count(kRoles, message.role) == 0)
      fail("a message's role must be system, user, assistant or tool, not {}", excerpt(message.role));
    if (!message.tool_calls.empty() && message.role != "assistant")
      fail("only an assistant's message can hold tool calls, not one of role {}", message.role);
    if (!message.reasoning.empty() && message.role != "assistant")
      fail("only an assistant's message can hold reasoning, not one of role {}", message.role);
    chat.messages.push_back({.role = message.role,
                             .parts = parts_of(format, message, images),
                             .tool_calls = message.tool_calls,
                             .tool_call_id = message.tool_call_id,
                             .reasoning = message.reasoning});
  }
  return format.render(std::move(chat));
}

PromptText raw_text(const PromptFormat& format, const Prompt& prompt) {
  std::vector<ChatPart> parts;
  int images = 0;
  for (const Message& message : prompt.messages)
    std::ranges::move(parts_of(format, message, images), std::back_inserter(parts));
  const auto text_with = [&](bool with_images, bool with_videos) {
    PromptText text;
    for (const ChatPart& part : parts) {
      if (part.is_video ? with_videos : with_images || !part.is_image) text.append(part.text.str(), false);
    }
    return text;
  };
  const PromptText text_alone = text_with(false, false);
  const auto lacks = [&](std::string_view markup) {
    return text_alone.str().find(markup) == std::string::npos;
  };
  return text_with(lacks(format.placeholder(0).str()), lacks(format.video().placeholder));
}

/// The replacement is literal, so it is never replaced in turn.
PromptText replace_markup(const PromptText& text, std::string_view markup, std::string_view replacement) {
  PromptText result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find_markup(markup, from)) != std::string::npos;) {
    result += text.substr(from, at - from);
    result.append(replacement, true);
    from = at + markup.size();
  }
  return result += text.substr(from);
}

}  // namespace

void check_prompt(const Prompt& prompt) {
  if (prompt.messages.empty()) fail("the prompt has no messages");
  const auto has_calls = [](const Message& message) { return !message.tool_calls.empty(); };
  if (prompt.raw && (!prompt.tools.empty() || std::ranges::any_of(prompt.messages, has_calls)))
    fail("a raw prompt cannot have tools or tool calls, since no chat template writes them");
}

PromptText write_prompt(const PromptFormat& format, const Prompt& prompt) {
  check_prompt(prompt);
  return prompt.raw ? raw_text(format, prompt) : chat_text(format, prompt);
}

std::string write_prompt(const PromptFormat& format, const Prompt& prompt, std::string_view marker) {
  PromptText text = write_prompt(format, prompt);
  std::set<std::string> placeholders;
  int images = 0;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (std::holds_alternative<Image>(part)) placeholders.insert(format.placeholder(images++).str());
      if (std::holds_alternative<Video>(part)) placeholders.emplace(format.video().placeholder);
    }
  }
  for (const std::string& placeholder : placeholders) text = replace_markup(text, placeholder, marker);
  return text.str();
}

}  // namespace fovea
