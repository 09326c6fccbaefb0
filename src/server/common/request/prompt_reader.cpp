// What chats and raw prompts share: content parts, images and limits.

#include "server/common/request/prompt_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/reasoning_markers.h"
#include "base/strings.h"
#include "server/common/request/upload.h"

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

/// An image or a clip is named after its field, so its errors hold that name. Errors about tools begin with
/// "tools".
ApiError mistake_in(const Prompt& prompt, const std::string& field, const std::string& complaint) {
  if (complaint.starts_with("tools")) return {400, complaint, "tools"};
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* image = std::get_if<Image>(&part);
      const auto* video = std::get_if<Video>(&part);
      if (image == nullptr && video == nullptr) continue;
      const std::string& name = image != nullptr ? image->name() : video->name();
      if (complaint.find(name) != std::string::npos) return {400, complaint, name};
    }
  }
  return {400, field + ": " + complaint, field};
}

/// Mistral's clients send a list of text parts, and vLLM's a string.
std::string thinking_text(const Field& thinking) {
  if (!thinking.is_array()) return thinking.text();
  std::string text;
  for (const Field& part : thinking.items()) {
    part["type"].one_of({"text"}, "text");
    text += part["text"].text();
  }
  return text;
}

/// In a system message, the part shows a Mistral model where to think.
void add_thinking(const Field& part, Message& message, std::vector<Part>& parts) {
  if (message.role != "assistant" && message.role != "system")
    part["type"].refuse("can be thinking only in a system or assistant message");
  if (!part["closed"].flag_or(true)) part["closed"].refuse("must be true");
  const std::string text = thinking_text(part["thinking"]);
  if (message.role == "assistant") {
    message.reasoning += text;
  } else {
    parts.emplace_back(fmt::format("{}{}{}", kMistralReasoning.open, text, kMistralReasoning.close));
  }
}

constexpr std::size_t kMostTextMebibytes = 8;

}  // namespace

void blaming_prompt(const Model& model, const Prompt& prompt, const std::string& field,
                    const std::function<void()>& work) {
  try {
    work();
  } catch (const ContextExceeded& error) {
    throw prompt_too_long(field, error.prompt_tokens, model.info().context);
  } catch (const Error& error) {
    if (!is_bad_input(error)) throw;
    throw mistake_in(prompt, field, client_message(error));
  }
}

bool is_low_detail(const Field& detail) {
  return detail.one_of({"auto", "low", "high", "original"}, "auto") == "low";
}

ImageBudget read_image_budget(const Field& body) {
  ImageBudget budget;
  if (const Field most = body["image_max_tokens"]) budget.max_tokens = most.integer(1);
  if (const Field least = body["image_min_tokens"])
    budget.min_tokens = least.integer(1, budget.max_tokens.value_or(INT_MAX));
  return budget;
}

void refuse_stray_images(const Field& object, std::string_view is_read) {
  for (const std::string_view key : {"images", "image", "image_url", "image_urls", "image_data",
                                     "multimodal_data", "multi_modal_data", "videos", "video", "video_url"}) {
    const Field stray = object[key];
    if (key != is_read && stray && !stray.equals("[]"))
      stray.refuse(
          fmt::format("is not read here: send {} as parts of a message's content, or in a prompt with "
                      "prompt_string and multimodal_data",
                      key.starts_with("video") ? "videos" : "pictures"));
  }
}

std::string read_arguments(const Field& arguments) {
  if (arguments.is_object()) return arguments.json();
  const std::string text = arguments.text_or("");
  return text.empty() ? "{}" : text;
}

std::string without_billing_header(std::string_view system_text) {
  constexpr std::string_view kHeader = "x-anthropic-billing-header:";
  if (!system_text.starts_with(kHeader)) return std::string(system_text);
  // Its fields are NAME=VALUE; and a proxy may have joined the next block to them.
  std::string_view rest = system_text.substr(kHeader.size());
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of("; "), rest.size()));
    const std::string_view field = rest.substr(0, rest.find_first_of("; \n"));
    if (field.find('=') == std::string_view::npos) return std::string(without_leading_space(rest));
    rest.remove_prefix(field.size());
  }
}

void append_parts(std::vector<Part>& parts, std::vector<Part> more) {
  std::ranges::move(more, std::back_inserter(parts));
}

PromptReader::PromptReader(Call& call, Field body, std::string_view images_key)
    : call_(call),
      service_(call.service),
      body_(std::move(body)),
      budget_(read_image_budget(body_)),
      adapter_scales_(call.adapter_scales(body_)) {
  refuse_stray_images(body_, images_key);
}

std::vector<Part> PromptReader::content(const Field& field, Message& message) {
  if (field.is_text()) return {field.text()};
  if (!field.is_array()) field.refuse("must be a string or an array of parts");
  std::vector<Part> parts;
  for (const Field& part : field.items()) {
    const Field type = part["type"];
    if (type.text() == "text" || type.text() == "refusal") {
      parts.emplace_back(part[type.text()].text());
    } else if (type.text() == "thinking") {
      add_thinking(part, message, parts);
    } else if (type.text() == "image_url") {
      append_parts(parts, image_part(part));
    } else if (type.text() == "video_url" || type.text() == "input_video" || type.text() == "video") {
      parts.emplace_back(video(part));
    } else if (type.text() == "file") {
      if (!service_.model.info().reads_images) part["file"].refuse("needs a model that reads images");
      refuse_stored_file(part["file"]["file_id"], "file_data");
      append_parts(parts, pages(part["file"]["file_data"]));
    } else {
      type.refuse("must be text, image_url, video_url, input_video or file");
    }
  }
  return parts;
}

std::vector<Part> PromptReader::image_part(const Field& part) {
  const Field source = part["image_url"];
  const bool is_low = is_low_detail((source.is_text() ? part : source)["detail"]);
  return images(source.is_text() ? source : source["url"], is_low);
}

std::vector<Part> PromptReader::images(const Field& url, bool low_detail) {
  count_images(1, url);  // before any download
  const auto count_pages = [&](int pages) {
    --images_;
    count_images(pages, url);
  };
  std::variant<SentFile, Video> found = videos_.file_or_video(url);
  if (const auto* clip = std::get_if<Video>(&found)) {
    count_pages(0);
    return {*clip};
  }
  auto& sent = std::get<SentFile>(found);
  return blaming_field(url.name(), [&] {
    if (documents::is_pdf(sent.bytes)) {
      if (!service_.model.info().reads_images) url.refuse("needs a model that reads images");
      const Upload upload(call_, std::move(sent));
      count_pages(upload.pages());
      return rendered_pages(upload, url.name(), low_detail);
    }
    std::vector<Part> parts;
    const Image image =
        Image::from_bytes(std::move(sent.bytes), url.name()).with_budget({.low_detail = low_detail});
    const int pages = image.page_count();
    count_pages(pages);
    for (int page = 0; page < pages; ++page) parts.emplace_back(pages == 1 ? image : image.page(page));
    return parts;
  });
}

Video PromptReader::video(const Field& part) {
  return videos_.part(part, [this](int frames, const Field& list) { count_images(frames, list, "frames"); });
}

void PromptReader::count_images(int count, const Field& field, std::string_view noun) {
  const int limit = service_.options.image_limit();
  if (count > limit - images_) {
    field.refuse(
        count == 1 ? fmt::format("is one image too many: --max-images allows {}", limit)
                   : fmt::format("has {} {}, and --max-images allows {} images in all", count, noun, limit));
  }
  images_ += count;
}

NamedPrompt PromptReader::finish(Prompt prompt, const Field& field) {
  text_.spend(text_bytes(prompt), field);
  prompt.image_budget = budget_;
  prompt.adapter_scales = adapter_scales_;
  page_tokens_ = 0;
  return {std::move(prompt), field.name()};
}

TokenId read_token(const Field& id, const Model& model) {
  return id.integer(0, model.info().vocabulary_size - 1);
}

void TextAllowance::spend(std::size_t bytes, const Field& field) {
  spent_ += bytes;
  if (spent_ > kMostTextMebibytes << 20)
    field.refuse(fmt::format("is too long: a request may have {} MiB of text", kMostTextMebibytes));
}

}  // namespace fovea::server
