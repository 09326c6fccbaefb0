#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/types/grammar.h"
#include "fovea/types/prompt.h"
#include "fovea/types/token.h"

namespace fovea {

struct LogitBias {
  TokenId id = 0;
  float bias = 0;  ///< minus infinity forbids the token
};

/// Applied in this order: biases, penalties, top-k, top-p, min-p, temperature.
struct Sampling {
  float temperature = 0;     ///< 0 takes the likeliest token
  int top_k = 40;            ///< 0 is off
  float top_p = 0.95F;       ///< 1 is off
  float min_p = 0.05F;       ///< 0 is off
  float repeat_penalty = 1;  ///< 1 is off
  float presence_penalty = 0;
  float frequency_penalty = 0;
  int repeat_last_n = 64;             ///< how many tokens back the penalties look; -1 is all
  std::optional<std::uint64_t> seed;  ///< unset, a random one
  std::vector<LogitBias> logit_bias;
};

struct Progress {
  enum class Stage : std::uint8_t { encoding_tiles, reading_prompt };

  Stage stage = Stage::encoding_tiles;
  int done = 0;  ///< tiles or prompt tokens
  int total = 0;
  int cached = 0;  ///< prompt tokens from the prefix cache; `done` includes them
};

/// Which of Prompt::tools an answer may call.
struct ToolChoice {
  bool must_call = false;
  bool may_call_several = true;
  std::vector<std::string> names;  ///< empty, all of them
};

struct Completion;

/// A streamed fragment of a tool call. Its id and name are in `Delta::so_far.tool_calls` from its first piece
/// on.
struct CallPiece {
  int index = 0;
  bool is_first = false;
  std::string_view arguments;  ///< whole UTF-8 characters; may be empty
};

/// A streaming update of one answer: a new token, which is the last of `so_far.tokens`, or the end.
struct Delta {
  int choice;
  const Completion& so_far;
  std::string_view text;  ///< whole UTF-8 characters that are final; may be empty
  bool is_end;
  std::string_view reasoning;        ///< comes before `text`
  std::span<const CallPiece> calls;  ///< come after it
};

struct GenerationOptions {
  Sampling sampling;
  std::optional<int> max_tokens;          ///< unset, until the model stops or the context is full
  std::vector<std::string> stop_strings;  ///< left out of the text
  bool ignore_stop_tokens = false;

  /// Records each token's log-probability and this many of the likeliest tokens, from the raw logits.
  std::optional<int> logprobs;

  /// Uses the prefix cache and the cache of encoded image tiles. On a CPU, the answer is the same either way.
  bool use_cache = true;

  /// When a chat outgrows the context, before or during the answer, its oldest messages are dropped.
  bool context_shift = false;

  /// Replaces `sampling`: picks the next token from the logits.
  std::function<TokenId(std::span<const float> logits)> choose_token;

  /// Called after each token of an unfinished answer. True ends it, as FinishReason::cut.
  std::function<bool(int choice, const Completion& so_far)> cuts_answer;

  /// Callbacks run on the calling thread and must not call the model's computing functions.
  /// Progress is first reported once the prompt and its images have been validated.
  std::function<void(const Progress&)> on_progress;
  std::function<void(std::string_view)> on_text;  ///< whole UTF-8 characters only
  std::function<void(const Delta&)> on_delta;

  /// When a stop is requested, generation throws Cancelled.
  std::stop_token stop;

  /// Speculative decoding, with drafts from n-gram lookup in the prompt, the answer so far and `prediction`.
  /// On a CPU, the answer is the same either way.
  bool speculate = true;
  std::string prediction;  ///< text that the answer may repeat, in whole or in parts

  /// Constrains the text, but not a model's reasoning, to a grammar. Only an answer that ends as
  /// FinishReason::stop, and by no stop string, is complete. It cannot be combined with `choose_token`.
  std::optional<Grammar> grammar;

  /// If set, calls to Prompt::tools are constrained to their schemas, and go to Completion::tool_calls, not
  /// the text.
  std::optional<ToolChoice> tool_choice;

  /// A thinking model's reasoning goes to Completion::reasoning, not the text.
  bool separates_reasoning = false;

  /// Only calls with the same salt share KV blocks, encoded tiles and compiled grammars. Give each user a
  /// salt of their own, or one can tell from Completion::cached_tokens, or from the time, what another has
  /// sent.
  std::string cache_salt;

  /// After this many tokens of reasoning, the model is made to close it and answer.
  std::optional<int> reasoning_budget;
};

struct TokenLogprob {
  TokenId id = 0;
  float logprob = 0;
};

struct GeneratedToken {
  TokenId id = 0;
  float logprob = 0;              ///< only with GenerationOptions::logprobs
  std::vector<TokenLogprob> top;  ///< likeliest first
};

enum class FinishReason : std::uint8_t { stop, max_tokens, context_full, cut };

/// Draft tokens of speculative decoding.
struct DraftCount {
  int drafted = 0;
  int accepted = 0;
};

struct Completion {
  std::string text;
  std::vector<GeneratedToken> tokens;  ///< a final stop token included
  FinishReason finish_reason = FinishReason::stop;
  int prompt_tokens = 0;          ///< image tokens and cached tokens included
  int cached_tokens = 0;          ///< prompt tokens from the prefix cache
  double prompt_seconds = 0;      ///< from the call to the first token, images included
  double generation_seconds = 0;  ///< decode time, from the first token to the last
  std::string stop_string;        ///< the one that ended the answer, if any did
  int dropped_messages = 0;       ///< by context shift
  int passes = 0;                 ///< decode steps
  DraftCount drafts;
  DraftCount prediction_drafts;  ///< those of them that came from GenerationOptions::prediction
  std::string reasoning;
  std::vector<ToolCall> tool_calls;  ///< the last one's arguments are incomplete if the answer was cut short
};

}  // namespace fovea
