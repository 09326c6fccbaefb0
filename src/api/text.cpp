#include "engine/engine.h"
#include "engine/prompt/planner.h"
#include "fovea/model.h"
#include "models/prompt_writer.h"
#include "tokenizer/text_stream.h"

namespace fovea {

std::string Model::prompt_text(const Prompt& prompt, std::string_view image_marker) const {
  if (is_raw_with_token_ids(prompt)) return detokenize(prompt_tokens(prompt));
  return write_prompt(*engine_->model.format, prompt, image_marker);
}

std::string Model::detokenize(std::span<const TokenId> tokens) const {
  const LoadedModel& model = engine_->model;
  require_in_vocabulary(model, tokens);
  TextStream stream;
  std::string text;
  for (const TokenId token : tokens) text += stream.push(model.tokenizer.bytes(token));
  text += stream.finish();
  if (model.tokenizer.strips_leading_space() && text.starts_with(' ')) text.erase(0, 1);
  return text;
}

}  // namespace fovea
