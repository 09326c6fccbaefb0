// llama-server's shapes of a prompt: text, token ids, a mix of the two, or text with marked images.

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostPrompts = 2048;
constexpr std::string_view kOldMarker = "<__media__>";

std::vector<Part> text_and_tokens(const Field& field, const Model& model) {
  std::vector<Part> parts;
  for (const Field& item : field.items()) {
    if (item.is_text()) {
      parts.emplace_back(item.text());
      continue;
    }
    if (parts.empty() || std::holds_alternative<std::string>(parts.back()))
      parts.emplace_back(std::vector<TokenId>());
    std::get<std::vector<TokenId>>(parts.back()).push_back(read_token(item, model));
  }
  return parts;
}

}  // namespace

std::vector<Part> PromptReader::marked_text(const Field& field) {
  const Field text = field["prompt_string"];
  const Field data = field["multimodal_data"];
  const std::vector<Field> urls = data.items();
  std::vector<std::string_view> pieces = split_at(text.text(), service_.options.media_marker);
  if (pieces.size() == 1) pieces = split_at(text.text(), kOldMarker);
  if (pieces.size() != urls.size() + 1) {
    data.refuse(fmt::format("must have one image for each marker in {}: it has {} for {}", text.name(),
                            urls.size(), pieces.size() - 1));
  }
  std::vector<Part> parts;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    if (!pieces[index].empty()) parts.emplace_back(std::string(pieces[index]));
    if (index < urls.size()) append_parts(parts, images(urls[index]));
  }
  return parts;
}

NamedPrompt PromptReader::raw_prompt(const Field& field) {
  Message message{.role = "user"};
  if (field.is_text()) {
    message.parts = {field.text()};
  } else if (field.is_array()) {
    message.parts = text_and_tokens(field, service_.model);
  } else if (field.is_object()) {
    refuse_stray_images(field, field["content"] ? "" : "multimodal_data");
    message.parts = field["content"] ? content(field["content"], message) : marked_text(field);
  } else {
    field.refuse("must be a string, an array of tokens, or an object with prompt_string");
  }
  return finish({.messages = {std::move(message)}, .raw = true}, field);
}

std::vector<NamedPrompt> PromptReader::raw_prompts(const Field& field) {
  if (!field.is_array() || std::ranges::any_of(field.items(), &Field::is_number)) return {raw_prompt(field)};
  std::vector<NamedPrompt> prompts;
  for (const Field& item : field.items(kMostPrompts)) prompts.push_back(raw_prompt(item));
  if (prompts.empty()) field.refuse("is empty");
  return prompts;
}

}  // namespace fovea::server
