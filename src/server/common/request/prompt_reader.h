#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fovea/model.h"
#include "server/common/call.h"
#include "server/common/field.h"
#include "server/common/request/video_parts.h"
#include "server/options.h"

namespace fovea::server {

/// In one request. The Responses API's items count alike.
inline constexpr std::size_t kMostMessages = 16384;

struct NamedPrompt {
  Prompt prompt;
  std::string field;  ///< where in the request it stood
};

/// Runs `work` on a prompt. Bad input becomes a 400 that names `field`, or the image or tool at fault.
void blaming_prompt(const Model& model, const Prompt& prompt, const std::string& field,
                    const std::function<void()>& work);

ImageBudget read_image_budget(const Field& body);
bool is_low_detail(const Field& detail);
/// Refuses a file's id, if there is one.
void refuse_stored_file(const Field& id, const std::string& instead);

/// Refuses the members in which other APIs take pictures, except for the one that `is_read`. Ignoring them
/// would give an answer about a picture that the model never saw.
void refuse_stray_images(const Field& object, std::string_view is_read = "");
/// Of a call in an earlier turn: JSON, unless the call was cut short.
std::string read_arguments(const Field& arguments);
/// Claude Code begins its system text with a header that changes in every request, and so defeats the prefix
/// cache. It says nothing to a model.
std::string without_billing_header(std::string_view system_text);
void append_parts(std::vector<Part>& parts, std::vector<Part> more);

TokenId read_token(const Field& id, const Model& model);

/// Bounds the text that one request has tokenised, which takes many times its size in memory.
class TextAllowance {
 public:
  /// Refuses `field` if its bytes are more than what is left.
  void spend(std::size_t bytes, const Field& field);

 private:
  std::size_t spent_ = 0;
};

/// Turns one request's fields into prompts. It fetches their images, reads the headers and renders files.
class PromptReader {
 public:
  /// Refuses pictures at the top of the body, unless they are under `images_key`.
  PromptReader(Call& call, Field body, std::string_view images_key = "");

  /// The body's `messages`, with what else the chat template takes.
  NamedPrompt chat(Ending usual_ending = Ending::new_answer);
  /// Of that chat.
  const std::optional<ToolChoice>& tool_choice() const { return tool_choice_; }

  /// One prompt or an array of them, without a chat template.
  std::vector<NamedPrompt> raw_prompts(const Field& field);

  // For the APIs whose conversations have another form.
  /// The picture or the clip at a URL, or all the pages if it is a PDF or a TIFF.
  std::vector<Part> images(const Field& url, bool low_detail = false);
  /// A PDF's or a TIFF's pages, a lone picture, or a clip.
  std::vector<Part> pages(const Field& data, bool low_detail = false);
  /// A part whose type is `video_url`, `input_video` or `video`.
  Video video(const Field& part);
  /// Context shift may drop the messages so far, so their pages need not fit the context with later ones.
  void forget_pages() { page_tokens_ = 0; }
  NamedPrompt finish(Prompt prompt, const Field& field);

 private:
  Message message(const Field& field);
  /// A `thinking` part of an assistant's `message` is added to its reasoning.
  std::vector<Part> content(const Field& field, Message& message);
  std::vector<Part> image_part(const Field& part);
  void count_images(int count, const Field& field, std::string_view noun = "pages");

  std::vector<Part> rendered_pages(const Upload& upload, const std::string& field, bool low_detail);

  NamedPrompt raw_prompt(const Field& field);
  std::vector<Part> marked_text(const Field& field);

  Call& call_;
  const Service& service_;
  Field body_;
  ImageBudget budget_;
  std::vector<float> adapter_scales_;
  std::optional<ToolChoice> tool_choice_;
  int images_ = 0;
  std::int64_t page_tokens_ = 0;  ///< of the rendered pages that must fit the context together
  TextAllowance text_;
  VideoReader videos_{call_, body_};
  /// One page of each size, for a prompt that is only counted.
  std::vector<std::pair<Size, Image>> stand_ins_;
};

/// What a request asks of a thinking model.
struct Thinking {
  std::optional<bool> is_on;
  std::optional<std::string> effort;
  std::optional<int> budget;  ///< in tokens
};

/// OpenAI's effort, of which `none` turns thinking off.
Thinking read_effort(const Field& effort);

/// For Prompt::template_variables. `thinking` replaces the server's defaults of the same name, and the
/// body's chat_template_kwargs replace both.
std::string template_variables_of(const Field& body, const Thinking& thinking, const ApiOptions& options);

}  // namespace fovea::server
