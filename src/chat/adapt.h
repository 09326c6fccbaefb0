#pragma once

#include "chat/traits.h"

namespace fovea {

/// Rewrites whatever the template would drop or refuse as something that it shows.
Chat adapt_chat(Chat chat, const TemplateTraits& traits);

/// Adapts and renders a chat. An answer's text comes before its calls, as the model wrote it, wherever the
/// template would put it.
PromptText render_adapted(const ChatTemplate& chat_template, Chat chat, const TemplateTraits& traits);

/// Moves the message's calls to the end of its text.
void write_calls_as_text(ChatMessage& message, const CallSyntax& syntax = generic_call_syntax());

/// A paragraph that offers the tools to a model.
PromptText describe_tools(const jinja::List& tools);

}  // namespace fovea
