#include "server/common/failures.h"

#include <fmt/core.h>

#include "server/api_error.h"
#include "server/log.h"

namespace fovea::server {
namespace {

class PromptTooLong : public ApiError {
 public:
  PromptTooLong(const std::string& field, int tokens)
      : ApiError(400, fmt::format("{} ({} tokens) exceeds the available context size", field, tokens), field),
        prompt_tokens(tokens) {}

  int prompt_tokens;
};

Json too_long_json(const PromptTooLong& error, int context) {
  // Clients know it by llama-server's words, or like LangChain by Anthropic's.
  const std::string message = fmt::format(
      "{} ({} tokens): the prompt is too long; shorten it, or lower image_max_tokens", error.what(), context);
  return Json::object({{"error", Json::object({{"code", error.status},
                                               {"message", message},
                                               {"type", "exceed_context_size_error"},
                                               {"param", error.param},
                                               {"n_prompt_tokens", error.prompt_tokens},
                                               {"n_ctx", context}})}});
}

/// Agents look for these words, and then shorten the conversation.
ApiError too_long_for_anthropic(const PromptTooLong& error, int context) {
  return {400, fmt::format("prompt is too long: {} tokens > {} maximum", error.prompt_tokens, context),
          error.param};
}

/// An image is named after its field, and so are its errors. Those of tools begin with that word.
ApiError mistake_in(const NamedPrompt& named, const std::string& complaint) {
  if (complaint.starts_with("tools")) return {400, complaint, "tools"};
  for (const Message& message : named.prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* image = std::get_if<Image>(&part);
      if (image != nullptr && complaint.find(image->name()) != std::string::npos)
        return {400, complaint, image->name()};
    }
  }
  return {400, named.field + ": " + complaint, named.field};
}

}  // namespace

void blaming(const NamedPrompt& prompt, const std::function<void()>& work) {
  try {
    work();
  } catch (const ApiError&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const EngineFailure&) {
    throw;
  } catch (const ContextExceeded& error) {
    throw PromptTooLong(prompt.field, error.prompt_tokens);
  } catch (const Error& error) {
    throw mistake_in(prompt, error.what());
  }
}

void refuse_as_too_long(const std::string& field, int tokens) {
  throw PromptTooLong(field, tokens);
}

void answer_failures(Call& call, const std::function<void()>& route) {
  Metrics& metrics = call.service.metrics;
  const ErrorStyle style = error_style(call.exchange.request().path);
  const auto refuse = [&](ApiError error) {
    metrics.count_reply(error.status);
    error.style = style;
    call.fail(error, Json::verbatim(error_body(error)));
  };
  const auto admit_failure = [&](const std::exception& error) {
    log_warning(fmt::format("a request failed: {}", error.what()));
    refuse({500, error.what()});
  };
  try {
    route();
    metrics.count_reply(200);
  } catch (const Cancelled&) {
    metrics.count_cancellation();
  } catch (const PromptTooLong& error) {
    const int context = call.service.model.info().context;
    if (style == ErrorStyle::anthropic) return refuse(too_long_for_anthropic(error, context));
    metrics.count_reply(error.status);
    call.fail(error, too_long_json(error, context));
  } catch (const ApiError& error) {
    refuse(error);
  } catch (const EngineFailure& error) {
    admit_failure(error);
  } catch (const Error& error) {
    refuse({400, error.what()});
  } catch (const std::exception& error) {
    admit_failure(error);
  }
}

}  // namespace fovea::server
