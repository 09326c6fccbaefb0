#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "server/common/call.h"
#include "server/common/reply/format.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// Waits for a slot, updates /metrics and /slots, and returns its number.
int take_slot(
    Call& call, Slots::SlotTicket& ticket, const RequestSettings& settings,
    const std::function<void()>& on_long_wait = [] {});

/// Takes one request from the admission queue to Model::generate. It prepares the prompts, waits for a slot,
/// and passes what the model generates to a ReplyFormat.
class InferenceJob {
 public:
  /// Enters the queue or throws a 429. Make the job first, since reading a prompt may download images.
  explicit InferenceJob(Call& call);

  /// Renders and tokenises the prompts, and refuses any that the model cannot take. No pixel is decoded.
  /// With `may_shift`, a prompt may exceed the context, for context shift to shorten.
  void accept(std::vector<NamedPrompt> prompts, bool may_shift = false);
  /// The same for the `prompt` of a text completion. Returns the body's settings.
  RequestSettings accept_raw_prompts(const Field& body);

  /// Both wait for a slot, and free it before the reply is complete: the client's next request finds it idle.
  void answer(const RequestSettings& settings, ReplyFormat& format);
  std::vector<Rows> hidden_states(Pooling pooling, bool use_cache, const std::string& cache_salt);

  const Prompt& prompt(int index) const { return prompts_[index].prompt(); }
  int prompt_tokens() const { return prompt_tokens_; }
  int slot() const { return slot_; }

 private:
  void for_each_prompt(int first, const std::function<void(int)>& work) const;
  void check_images(int first_prompt) const;
  void run_each_prompt(
      const RequestSettings& settings, const std::function<void(int)>& run,
      const std::function<void()>& on_long_wait = [] {});
  std::vector<Completion> generate(int index, const RequestSettings& settings, ReplyFormat& format);
  void send(const Events& events);

  Call& call_;
  Service& service_;
  std::optional<Slots::SlotTicket> ticket_;
  int slot_ = -1;
  std::vector<PreparedPrompt> prompts_;
  std::vector<std::string> fields_;  ///< where in the request each prompt stood
  int prompt_tokens_ = 0;
};

/// The length of a prompt, even if it exceeds the context.
int count_input_tokens(Call& call, const std::function<NamedPrompt()>& read_prompt);

}  // namespace fovea::server
