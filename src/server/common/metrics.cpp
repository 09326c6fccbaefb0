#include "server/common/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>

#include "server/common/reply/parts.h"

namespace fovea::server {

using prometheus::Counter;
using prometheus::Histogram;

struct Metrics::Instruments {
  prometheus::Family<Counter>& counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Counter& counter(const char* name, const char* help) { return counters(name, help).Add({}); }
  Histogram& durations(const char* name, const char* help) {
    const Histogram::BucketBoundaries seconds = {0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300};
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, seconds);
  }

  void note_length(int length) {
    const std::lock_guard lock(longest_mutex);
    longest.Increment(std::max(0.0, length - longest.Value()));
  }

  prometheus::Registry registry;
  Counter& prompt_tokens = counter("llamacpp:prompt_tokens_total", "Prompt tokens computed.");
  Counter& cached_tokens =
      counter("llamacpp:prompt_tokens_cached_total", "Prompt tokens found in the cache.");
  Counter& prompt_seconds = counter("llamacpp:prompt_seconds_total", "Time up to each first token.");
  Counter& tokens = counter("llamacpp:tokens_predicted_total", "Tokens generated.");
  Counter& token_seconds = counter("llamacpp:tokens_predicted_seconds_total", "Time after each first token.");
  Counter& longest = counter("llamacpp:n_tokens_max", "Tokens in the longest sequence.");
  Counter& cancellations = counter("fovea:requests_cancelled_total", "Requests whose client left.");
  prometheus::Family<Counter>& replies = counters("fovea:requests_total", "Requests answered, by status.");
  Counter& successes = replies.Add({{"status", "200"}});  // listed from the start
  Histogram& waits = durations("fovea:queue_seconds", "Time spent waiting for a slot.");
  Histogram& first_tokens = durations("fovea:first_token_seconds", "Prefill time, up to the first token.");
  std::mutex longest_mutex;
};

Metrics::Metrics() : instruments_(std::make_unique<Instruments>()) {}

Metrics::~Metrics() = default;

void Metrics::count_reply(int status) {
  instruments_->replies.Add({{"status", std::to_string(status)}}).Increment();
}

void Metrics::count_cancellation() {
  instruments_->cancellations.Increment();
}

void Metrics::count_wait(double seconds) {
  instruments_->waits.Observe(seconds);
}

void Metrics::count_prompt(int tokens, int cached, double seconds) {
  instruments_->prompt_tokens.Increment(tokens - cached);
  instruments_->cached_tokens.Increment(cached);
  instruments_->prompt_seconds.Increment(seconds);
  instruments_->first_tokens.Observe(seconds);
  instruments_->note_length(tokens);
}

void Metrics::count_token(int length, double seconds) {
  instruments_->tokens.Increment();
  instruments_->token_seconds.Increment(seconds);
  instruments_->note_length(length);
}

std::string Metrics::text(const ModelStats& model, Slots::Load load) const {
  std::vector<prometheus::MetricFamily> families = instruments_->registry.Collect();
  const auto counter = [&](const char* name, const char* help, double value) {
    families.push_back({name, help, prometheus::MetricType::Counter, {{.counter = {value}}}});
  };
  const auto gauge = [&](const char* name, const char* help, double value) {
    families.push_back({name, help, prometheus::MetricType::Gauge, {{.gauge = {value}}}});
  };

  counter("llamacpp:n_decode_total", "Forward passes.", model.passes);
  counter("llamacpp:spec_decode_num_draft_tokens_total", "Draft tokens.", model.drafted_tokens);
  counter("llamacpp:spec_decode_num_accepted_tokens_total", "Draft tokens that were accepted.",
          model.accepted_tokens);
  gauge("llamacpp:n_busy_slots_per_decode", "Mean sequences in a forward pass.",
        ratio(model.sequences_in_passes, model.passes));
  gauge("llamacpp:prompt_tokens_seconds", "Mean prompt tokens per second.",
        ratio(instruments_->prompt_tokens.Value(), instruments_->prompt_seconds.Value()));
  gauge("llamacpp:predicted_tokens_seconds", "Mean generated tokens per second, in one answer.",
        ratio(instruments_->tokens.Value(), instruments_->token_seconds.Value()));
  gauge("llamacpp:requests_processing", "Requests in a slot.", load.working);
  gauge("llamacpp:requests_deferred", "Requests that wait for a slot.", load.waiting);

  counter("fovea:preemptions_total", "Times that a sequence lost its KV blocks.", model.preemptions);
  counter("fovea:context_shifts_total", "Times that a chat lost its oldest turns.", model.context_shifts);
  counter("fovea:images_decoded_total", "Images decoded.", model.images_decoded);
  counter("fovea:tiles_encoded_total", "Tiles that went through the vision encoder.", model.tiles_encoded);
  counter("fovea:tiles_reused_total", "Tiles taken from the cache or another request.", model.tiles_reused);
  counter("fovea:encoding_seconds_total", "Time in the vision encoder.", model.encoding_seconds);
  gauge("fovea:kv_bytes", "KV cache in use, with the prefix cache.", model.kv_bytes);
  gauge("fovea:kv_limit_bytes", "The limit on the KV cache.", model.kv_limit_bytes);
  gauge("fovea:prefix_cache_bytes", "KV blocks in the prefix cache.", model.prefix_cache_bytes);
  gauge("fovea:tile_cache_bytes", "Encoded tiles in the cache.", model.tile_cache_bytes);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace fovea::server
