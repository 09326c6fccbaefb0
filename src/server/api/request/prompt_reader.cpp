// What chats and raw prompts share: content parts, images and limits.

#include "server/api/request/prompt_reader.h"

#include <fmt/core.h>

#include "server/media/sources.h"

namespace fovea::server {
namespace {

ImageBudget read_budget(const Field& body) {
  ImageBudget budget;
  if (const Field most = body["image_max_tokens"]) budget.max_tokens = most.integer(1);
  if (const Field least = body["image_min_tokens"])
    budget.min_tokens = least.integer(1, budget.max_tokens.value_or(INT_MAX));
  return budget;
}

bool is_low_detail(const Field& detail) {
  const std::string level = detail.text_or("auto");
  if (level != "auto" && level != "low" && level != "high" && level != "original")
    detail.refuse("must be auto, low, high or original");
  return level == "low";
}

std::size_t text_bytes(const Prompt& prompt) {
  std::size_t bytes = prompt.tools.size() + prompt.template_variables.size();
  for (const Message& message : prompt.messages) {
    bytes += message.tool_call_id.size();
    for (const ToolCall& call : message.tool_calls)
      bytes += call.id.size() + call.name.size() + call.arguments.size();
    for (const Part& part : message.parts) {
      if (const auto* text = std::get_if<std::string>(&part)) bytes += text->size();
    }
  }
  return bytes;
}

}  // namespace

PromptReader::PromptReader(const Call& call, Field body)
    : service_(call.service), exchange_(call.exchange), body_(std::move(body)), budget_(read_budget(body_)) {
  for (const Field& stray : {body_["image_data"], body_["multimodal_data"]}) {
    if (stray && !stray.equals("[]"))
      stray.refuse("is not read: send image_url parts, or a prompt with prompt_string and multimodal_data");
  }
}

std::vector<Part> PromptReader::content(const Field& field) {
  if (field.is_text()) return {field.text()};
  if (!field.is_array()) field.refuse("must be a string or an array of parts");
  std::vector<Part> parts;
  for (const Field& part : field.items()) {
    const Field type = part["type"];
    if (type.text() == "text" || type.text() == "refusal") {
      parts.emplace_back(part[type.text()].text());
    } else if (type.text() == "image_url") {
      parts.emplace_back(image_part(part));
    } else {
      type.refuse("must be text or image_url");
    }
  }
  return parts;
}

Image PromptReader::image_part(const Field& part) {
  const Field source = part["image_url"];
  const bool is_low = is_low_detail((source.is_text() ? part : source)["detail"]);
  return image(source.is_text() ? source : source["url"]).with_budget({.low_detail = is_low});
}

Image PromptReader::image(const Field& url) {
  const ApiOptions& options = service_.options;
  if (++images_ > options.image_limit())
    url.refuse(fmt::format("is one image too many: --max-images allows {}", options.image_limit()));
  return read_image(url.text(), url.name(), options.media, exchange_);
}

NamedPrompt PromptReader::finish(Prompt prompt, const Field& field) {
  text_.spend(text_bytes(prompt), field);
  prompt.image_budget = budget_;
  return {std::move(prompt), field.name()};
}

}  // namespace fovea::server
