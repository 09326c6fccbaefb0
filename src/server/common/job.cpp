#include "server/common/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "fovea/types/error.h"
#include "server/api_error.h"
#include "server/remedies.h"

namespace fovea::server {
namespace {

constexpr int kMostAnswers = 2048;
constexpr std::size_t kPreparedBytesPerToken = 32;

Json progress_json(const Progress& progress, int prompt_tokens, double seconds) {
  const bool is_encoding = progress.stage == Progress::Stage::encoding_tiles;
  Json object = Json::object({{"total", is_encoding ? prompt_tokens : progress.total},
                              {"cache", progress.cached},
                              {"processed", is_encoding ? progress.cached : progress.done},
                              {"time_ms", static_cast<std::int64_t>(seconds * 1000)}});
  if (is_encoding) object.add("tiles_total", progress.total).add("tiles_processed", progress.done);
  return object;
}

void require_sound_images(const Prompt& prompt, Gate& gate, const std::stop_token& stop) {
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* image = std::get_if<Image>(&part);
      if (image == nullptr) continue;
      const Gate::Permit permit(gate, stop);
      image->decode(stop);
    }
  }
}

void keep_logprobs(const GeneratedToken& token, Exchange& exchange) {
  if (exchange.try_reserve_reply_bytes(sizeof token + token.top.size() * sizeof(TokenLogprob))) return;
  throw ApiError(413,
                 "the log-probabilities outgrow --max-total-body-size; ask for fewer alternatives or tokens",
                 "logprobs");
}

/// Keeps /metrics and /slots up to date with one prompt's answers, so that abandoned work counts too.
class UsageRecorder {
 public:
  UsageRecorder(Service& service, Slots::SlotTicket& ticket, int choices)
      : service_(service), ticket_(ticket), seconds_(choices) {}

  void count(const Delta& delta) {
    const Completion& answer = delta.so_far;
    if (!std::exchange(has_prompt_, true))
      service_.metrics.count_prompt(answer.prompt_tokens, answer.cached_tokens, answer.prompt_seconds);
    if (delta.is_end) return;
    const int generated = static_cast<int>(answer.tokens.size());
    const double earlier = std::exchange(seconds_[delta.choice], answer.generation_seconds);
    service_.metrics.count_token(std::min(answer.prompt_tokens + generated, service_.model.info().context),
                                 answer.generation_seconds - earlier);
    ticket_.update([&](SlotState& slot) {
      slot.generated = generated;
      slot.has_newline |= delta.text.find('\n') != std::string_view::npos;
    });
  }

 private:
  Service& service_;
  Slots::SlotTicket& ticket_;
  std::vector<double> seconds_;
  bool has_prompt_ = false;
};

}  // namespace

int take_slot(Call& call, Slots::SlotTicket& ticket, const RequestSettings& settings,
              const std::function<void()>& on_long_wait) {
  const Stopwatch since_arrival;
  const int number = ticket.wait_for_slot(call.exchange.stop(), call.service.options.ping, on_long_wait);
  call.service.metrics.count_wait(since_arrival.seconds());
  ticket.update([&](SlotState& slot) {
    slot.key = call.exchange.request().key;
    slot.settings = settings_json(settings);
    slot.max_tokens = settings.generation.max_tokens;
    slot.speculates = settings.generation.speculate;
  });
  return number;
}

InferenceJob::InferenceJob(Call& call)
    : call_(call), service_(call.service), ticket_(std::in_place, service_.slots) {}

void InferenceJob::accept(std::vector<NamedPrompt> prompts, bool may_shift) {
  const Model& model = service_.model;
  for (const NamedPrompt& named : prompts) {
    const Gate::Permit permit(service_.tokenizing, call_.exchange.stop());
    blaming_prompt(model, named.prompt, named.field,
                   [&] { prompts_.push_back(model.prepare(named.prompt)); });
    fields_.push_back(named.field);
    const PromptCost& cost = prompts_.back().cost();
    for (const std::string& notice : cost.notices) {
      const bool is_up_to_client = setting_behind(notice) == Setting::image_max_tokens;
      call_.add_notice(is_up_to_client ? notice + " (image_max_tokens)" : with_its_flag(notice));
    }
    if (cost.tokens > model.info().context && !may_shift)
      throw prompt_too_long(named.field, cost.tokens, model.info().context);
    if (!call_.only_counts) call_.exchange.reserve_request_bytes(kPreparedBytesPerToken * cost.tokens);
    prompt_tokens_ += cost.tokens;
  }
}

RequestSettings InferenceJob::accept_raw_prompts(const Field& body) {
  RequestSettings settings = read_settings(body, call_);
  settings.generation.separates_reasoning = false;
  if (const Field choice = body["tool_choice"];
      choice && !choice.equals(R"("auto")") && !choice.equals(R"("none")"))
    choice.refuse("works only in a chat");
  accept(PromptReader(call_, body).raw_prompts(body["prompt"]));
  return settings;
}

void InferenceJob::for_each_prompt(int first, const std::function<void(int)>& work) const {
  for (int index = first; index < std::ssize(prompts_); ++index)
    blaming_prompt(service_.model, prompt(index), fields_[index], [&] { work(index); });
}

void InferenceJob::check_images(int first_prompt) const {
  for_each_prompt(first_prompt, [&](int index) {
    require_sound_images(prompt(index), service_.image_decoding, call_.exchange.stop());
  });
}

void InferenceJob::run_each_prompt(const RequestSettings& settings, const std::function<void(int)>& run,
                                   const std::function<void()>& on_long_wait) {
  slot_ = take_slot(call_, *ticket_, settings, on_long_wait);
  // The model checks a prompt's images before it encodes any, but knows nothing of the prompts to come.
  check_images(1);
  for_each_prompt(0, run);
  ticket_.reset();
}

void InferenceJob::send(const Events& events) {
  for (const Event& event : events) call_.send_event(event);
}

std::vector<Completion> InferenceJob::generate(int index, const RequestSettings& settings,
                                               ReplyFormat& format) {
  const Stopwatch since_start;
  const int first_answer = index * settings.choices;
  UsageRecorder usage(service_, *ticket_, settings.choices);

  GenerationOptions options = settings.generation;
  options.stop = call_.exchange.stop();
  if (settings.repetition)
    options.cuts_answer = loop_cutter(*settings.repetition, settings.choices, service_.model);
  options.on_progress = [&](const Progress& progress) {
    if (!settings.stream) return;
    if (call_.begin_stream()) send(format.opening());
    if (!settings.return_progress) return;
    Json event = format.blank_event(first_answer, prompts_[index].cost().tokens);
    event.add("prompt_progress",
              progress_json(progress, prompts_[index].cost().tokens, since_start.seconds()));
    call_.send_event({std::move(event), format.blank_event_name()});
  };
  options.on_delta = [&](const Delta& delta) {
    usage.count(delta);
    if (options.logprobs && !delta.is_end) keep_logprobs(delta.so_far.tokens.back(), call_.exchange);
    if (!settings.stream) return format.follow(delta);
    send(format.events(first_answer + delta.choice, delta));
  };
  return service_.model.generate_choices(prompts_[index], settings.choices, options);
}

void InferenceJob::answer(const RequestSettings& settings, ReplyFormat& format) {
  if (std::ssize(prompts_) * settings.choices > kMostAnswers) {
    throw ApiError(400, fmt::format("n times the number of prompts must be at most {}", kMostAnswers), "n");
  }
  std::vector<Completion> answers;
  const auto run = [&](int index) {
    std::ranges::move(generate(index, settings, format), std::back_inserter(answers));
  };
  // Some clients give up on a reply without headers.
  const auto begin_early = [&] {
    if (!settings.stream || service_.options.ping.count() <= 0) return;
    check_images(0);
    if (call_.begin_stream()) send(format.opening());
  };
  run_each_prompt(settings, run, begin_early);
  if (settings.stream) return send(format.closing(answers));
  call_.reply(format.whole(answers));
}

std::vector<Rows> InferenceJob::hidden_states(Pooling pooling, bool use_cache,
                                              const std::string& cache_salt) {
  std::vector<Rows> states;
  run_each_prompt({.generation = {.max_tokens = 0}}, [&](int index) {
    const Stopwatch since_start;
    int cached = 0;
    states.push_back(service_.model.hidden_states(
        prompts_[index], pooling,
        {.use_cache = use_cache,
         .on_progress = [&](const Progress& progress) { cached = progress.cached; },
         .stop = call_.exchange.stop(),
         .cache_salt = cache_salt}));
    service_.metrics.count_prompt(prompts_[index].cost().tokens, cached, since_start.seconds());
  });
  return states;
}

int count_input_tokens(Call& call, const std::function<NamedPrompt()>& read_prompt) {
  call.only_counts = true;
  InferenceJob job(call);  // it needs no slot, but it may download images
  job.accept({read_prompt()}, /*may_shift=*/true);
  return job.prompt_tokens();
}

}  // namespace fovea::server
