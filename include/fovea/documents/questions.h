#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/pipeline.h"
#include "fovea/model.h"
#include "fovea/types/error.h"

// One question about many pictures, and how far to trust an answer that a schema has forced.

namespace fovea::documents {

/// Adds a JSON schema to the last user's message. A prompt that is raw, or that already holds the schema or
/// all its keys in quotes, stays as it is.
Prompt with_schema(Prompt prompt, std::string_view schema);

struct FieldConfidence {
  std::string name;       ///< such as total or items.0.price; a lone value is called answer
  double confidence = 0;  ///< the probability of the value's least likely token, without the grammar's mask
};

/// One for each string, number, boolean, null and empty array or object, in the answer's order. It needs
/// GenerationOptions::logprobs, for which 0 is enough. Empty if the text is not JSON.
std::vector<FieldConfidence> field_confidences(const Model& model, const Completion& completion);

/// A field with less confidence than this is doubtful.
inline constexpr double kLeastConfidence = 0.5;

/// Such as "low confidence in total (0.03)". Empty if no field is doubtful.
std::string describe_doubts(std::span<const FieldConfidence> fields, double least = kLeastConfidence);

struct Question {
  std::string text;  ///< follows the picture
  std::string system;
  std::string schema;  ///< a JSON schema, which is enforced and shown to the model; may be empty
  std::string gbnf;    ///< or else a grammar
  std::string template_variables;
  ImageBudget image_budget;
  GenerationOptions options;          ///< its `stop`, `on_progress` and `on_delta` are not used
  std::vector<float> adapter_scales;  ///< as in Prompt
};

struct Answer {
  Completion completion;                ///< free text has lost its leading space
  std::vector<FieldConfidence> fields;  ///< with a schema
  std::optional<Error> failure;         ///< also if an answer to a schema or a grammar was cut short
};

/// Asks about each picture or clip that `next` returns, until it returns none. The pictures in flight share
/// their decode steps. Both callbacks run on the calling thread, and the answers come in order.
///
/// An Error, even one that `next` throws, is only that picture's `failure`. Cancelled, EngineFailure and
/// other exceptions end the call.
void ask_each(const Model& model, const Question& question, const std::function<std::optional<Part>()>& next,
              const std::function<void(Answer)>& on_answer, const PipelineOptions& options = {},
              const std::stop_token& stop = {});

}  // namespace fovea::documents
