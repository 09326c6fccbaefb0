#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "fovea/model.h"
#include "server/common/json.h"

namespace fovea::server {

/// 0 if there is nothing to divide by.
inline double ratio(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : 0;
}

/// `prefix` and 32 random characters.
std::string random_id(std::string_view prefix);
std::string fingerprint();

struct TokenCounts {
  std::int64_t prompt = 0;
  std::int64_t cached = 0;  ///< of the prompt
  std::int64_t generated = 0;

  TokenCounts& operator+=(const TokenCounts& more) {
    prompt += more.prompt;
    cached += more.cached;
    generated += more.generated;
    return *this;
  }
};

Json usage_json(const TokenCounts& tokens);

/// `answers` holds `choices` in a row for each prompt, and a prompt counts once.
Json usage_json(std::span<const Completion> answers, int choices, const Model& model);
Json timings_json(std::span<const Completion> answers, int choices);
Json timings_json(const Completion& answer);

/// An array with each token's id, text, bytes, log-probability and alternatives. It is deferred, being
/// ten times the size of `tokens`.
Json logprobs_json(std::span<const GeneratedToken> tokens, const Model& model);
Json bytes_json(std::string_view bytes);

/// A data URL of a JPEG with no side longer than `side`.
std::string picture_url(RgbImage picture, int side);

inline bool has_output(const Delta& delta) {
  return !delta.text.empty() || !delta.reasoning.empty() || !delta.calls.empty();
}

/// The delta's token; none for the final delta.
std::span<const GeneratedToken> new_tokens(const Delta& delta);

/// The number of reasoning tokens, with the markers and the white space after them.
int reasoning_tokens(const Completion& answer, const Model& model);

/// The part of an assistant message, begun by the client, that the reply repeats.
struct Echo {
  std::string reasoning;
  std::string text;
};

/// Leaves out the markup of reasoning, and any call, which Completion::tool_calls has in full. `answer` must
/// have ended or have some output.
Echo echo_of(std::string_view assistant_prefix, const Completion& answer, bool separates_reasoning);

}  // namespace fovea::server
