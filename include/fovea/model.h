#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/batch.h"
#include "fovea/types/generation.h"
#include "fovea/types/model_info.h"
#include "fovea/types/prompt.h"

namespace fovea {

class Engine;

/// A prompt that Model::prepare has rendered and tokenised, so that its cost can be checked before it runs
/// without doing that twice. Copies share it.
class PreparedPrompt {
 public:
  const Prompt& prompt() const;
  const PromptCost& cost() const;

 private:
  friend class Model;
  struct Data;
  explicit PreparedPrompt(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// A loaded model. Copies share it. Any thread may call it, and concurrent calls are batched together.
class Model {
 public:
  /// `name` is a folder, a GGUF file or a Hub name: OWNER/NAME[@REVISION][:QUANT].
  static Model load(const std::string& name, const ModelOptions& options = {});

  const ModelInfo& info() const;
  ModelStats stats() const;

  Completion generate(const Prompt& prompt, const GenerationOptions& options = {});

  /// Parallel sampling: several answers from one prefill. Answer i is sampled with the seed plus i.
  std::vector<Completion> generate_choices(const Prompt& prompt, int choices,
                                           const GenerationOptions& options = {});

  /// The decoder's last hidden states, after its final norm: one vector, or one per token without pooling.
  /// Of `options`, only use_cache, on_progress, stop and cache_salt count.
  Rows hidden_states(const Prompt& prompt, Pooling pooling, const GenerationOptions& options = {});

  /// Renders and tokenises a prompt without decoding its images. The result holds about 32 bytes for each
  /// token, and works only with this model.
  PreparedPrompt prepare(Prompt prompt) const;
  Completion generate(const PreparedPrompt& prompt, const GenerationOptions& options = {});
  std::vector<Completion> generate_choices(const PreparedPrompt& prompt, int choices,
                                           const GenerationOptions& options = {});
  Rows hidden_states(const PreparedPrompt& prompt, Pooling pooling, const GenerationOptions& options = {});

  /// As Grammar::from_json_schema or from_gbnf, for a program with many requests. The result holds only the
  /// text. Its compiled form is shared through the model's cache, and is compiled again after eviction.
  Grammar cached_grammar(Notation notation, std::string text, const std::string& cache_salt = {},
                         const std::stop_token& stop = {}) const;

  /// The prompt as the chat template writes it, with `image_marker` in the place of each image and video.
  std::string prompt_text(const Prompt& prompt, std::string_view image_marker) const;

  /// The prompt's token ids, with the model's image or video token for each embedding. No pixel is decoded.
  std::vector<TokenId> prompt_tokens(const Prompt& prompt) const;
  PromptCost cost(const Prompt& prompt) const;
  ImageCost image_cost(Size size, const ImageBudget& budget = {}) const;
  /// In a prompt that leaves it enough of the context.
  VideoCost video_cost(const Video& video) const;

  /// Control tokens are parsed only with `parse_control`. `add_special` adds the tokenizer's start token, if
  /// any.
  std::vector<TokenId> tokenize(std::string_view text, bool parse_control = false,
                                bool add_special = false) const;
  /// Valid UTF-8, control tokens included. Fails on an id outside the vocabulary.
  std::string detokenize(std::span<const TokenId> tokens) const;
  /// The bytes that a token stands for, which may be part of a character.
  std::string token_bytes(TokenId id) const;
  /// Whether the model ends an answer with this token.
  bool is_stop_token(TokenId id) const;

  /// Looks up the embeddings of these tokens, with the adapters at ModelInfo::adapter_scales.
  Rows embed(std::span<const TokenId> tokens);

  /// Applies the chat template and runs the vision encoder. The segments' layouts start at token 0. To put
  /// them after other tokens, shift or clear the layouts.
  EncodedPrompt encode(const Prompt& prompt, const std::stop_token& stop = {},
                       const std::string& cache_salt = {});

  /// The LoRA and LongRoPE settings that a sequence of this length needs. If they change as the sequence
  /// grows, prefill a new one.
  Variant variant(bool has_image, int length) const;
  Sequence new_sequence(Variant variant = {});

  /// Appends every item's tokens to its sequence in one forward pass, and returns each item's logits.
  /// On a CPU, a sequence's logits do not depend on the other items, the threads or how it was chunked.
  /// If it throws, the sequences are unchanged.
  std::vector<Rows> forward(const std::vector<BatchItem>& batch, const std::stop_token& stop = {});

 private:
  explicit Model(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<Engine> engine_;
};

}  // namespace fovea
