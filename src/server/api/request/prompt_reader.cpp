// What chats and raw prompts share: content parts, images and limits.

#include "server/api/request/prompt_reader.h"

#include <fmt/core.h>

#include "server/media/sources.h"

namespace fovea::server {
namespace {

std::size_t text_bytes(const Prompt& prompt) {
  std::size_t bytes = prompt.tools.size() + prompt.template_variables.size();
  for (const Message& message : prompt.messages) {
    bytes += message.tool_call_id.size() + message.reasoning.size();
    for (const ToolCall& call : message.tool_calls)
      bytes += call.id.size() + call.name.size() + call.arguments.size();
    for (const Part& part : message.parts) {
      if (const auto* text = std::get_if<std::string>(&part)) bytes += text->size();
    }
  }
  return bytes;
}

}  // namespace

bool is_low_detail(const Field& detail) {
  const std::string level = detail.text_or("auto");
  if (level != "auto" && level != "low" && level != "high" && level != "original")
    detail.refuse("must be auto, low, high or original");
  return level == "low";
}

ImageBudget read_image_budget(const Field& body) {
  ImageBudget budget;
  if (const Field most = body["image_max_tokens"]) budget.max_tokens = most.integer(1);
  if (const Field least = body["image_min_tokens"])
    budget.min_tokens = least.integer(1, budget.max_tokens.value_or(INT_MAX));
  return budget;
}

PromptReader::PromptReader(Call& call, Field body)
    : call_(call), service_(call.service), body_(std::move(body)), budget_(read_image_budget(body_)) {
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
    } else if (type.text() == "file") {
      for (Image& page : file_pages(part["file"])) parts.emplace_back(std::move(page));
    } else {
      type.refuse("must be text, image_url or file");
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
  count_images(1, url);
  return read_image(url.text(), url.name(), service_.options.media, call_.exchange);
}

void PromptReader::count_images(int count, const Field& field) {
  const int limit = service_.options.image_limit();
  if (count > limit - images_) {
    field.refuse(count == 1
                     ? fmt::format("is one image too many: --max-images allows {}", limit)
                     : fmt::format("has {} pages, and --max-images allows {} images in all", count, limit));
  }
  images_ += count;
}

NamedPrompt PromptReader::finish(Prompt prompt, const Field& field) {
  text_.spend(text_bytes(prompt), field);
  prompt.image_budget = budget_;
  page_tokens_ = 0;
  return {std::move(prompt), field.name()};
}

}  // namespace fovea::server
