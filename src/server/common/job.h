#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "server/common/call.h"
#include "server/common/reply/format.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// Waits for a slot, tells /metrics and /slots of it, and returns its number.
int take_slot(
    Call& call, Slots::Ticket& ticket, const Settings& settings,
    const std::function<void()>& on_long_wait = [] {});

/// A request's work for the model: its place in the queue, its prompts and their run in a slot.
class Job {
 public:
  /// Takes a place or throws a 429, so make the job before reading its prompts.
  explicit Job(Call& call);

  /// Refuses a prompt that the model cannot take. No pixel is decoded.
  /// With `may_shift`, the length is left for the model to judge.
  void accept(std::vector<NamedPrompt> prompts, bool may_shift = false);

  /// Both wait for a slot, and free it before the reply is complete: the client's next request finds it idle.
  void answer(const Settings& settings, ReplyFormat& format);
  std::vector<Rows> hidden_states(Pooling pooling, bool use_cache, const std::string& cache_salt);

  const Prompt& prompt(int index) const { return prompts_[index].prompt; }
  int prompt_tokens() const;
  int slot() const { return slot_; }

 private:
  void check_images(std::size_t first_prompt) const;
  void run_each_prompt(
      const Settings& settings, const std::function<void(int)>& run,
      const std::function<void()>& on_long_wait = [] {});
  std::vector<Completion> generate(int index, const Settings& settings, ReplyFormat& format);
  void send(const Events& events);

  Call& call_;
  Service& service_;
  std::optional<Slots::Ticket> ticket_;
  int slot_ = -1;
  std::vector<NamedPrompt> prompts_;
  std::vector<int> lengths_;
};

/// The length of a prompt, even if it exceeds the context.
int count_input_tokens(Call& call, const std::function<NamedPrompt()>& read_prompt);

}  // namespace fovea::server
