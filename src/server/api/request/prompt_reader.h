#pragma once

#include <string>
#include <vector>

#include "server/api/call.h"
#include "server/api/request/tokens.h"

namespace fovea::server {

struct NamedPrompt {
  Prompt prompt;
  std::string field;  ///< where in the request it stood
};

/// Turns one request's fields into prompts. It fetches their images and reads the headers.
class PromptReader {
 public:
  PromptReader(const Call& call, Field body);

  /// The body's `messages`, with what else the chat template takes.
  NamedPrompt chat(Ending usual_ending = Ending::new_answer);

  /// One prompt or an array of them, without a chat template.
  std::vector<NamedPrompt> raw_prompts(const Field& field);

 private:
  Message message(const Field& field);
  std::vector<Part> content(const Field& field);
  Image image_part(const Field& part);
  Image image(const Field& url);
  NamedPrompt finish(Prompt prompt, const Field& field);

  NamedPrompt raw_prompt(const Field& field);
  std::vector<Part> marked_text(const Field& field);

  const Service& service_;
  Exchange& exchange_;
  Field body_;
  ImageBudget budget_;
  int images_ = 0;
  TextAllowance text_;
};

}  // namespace fovea::server
