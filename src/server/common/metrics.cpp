#include "server/common/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>

#include "fovea/estimate.h"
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

  std::vector<prometheus::MetricFamily> collect(const Source& source) const;

  prometheus::Registry registry;
  Counter& loads = counter("fovea:model_loads_total", "Times that the model was loaded.");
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

void Metrics::count_load() {
  instruments_->loads.Increment();
}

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

std::vector<prometheus::MetricFamily> Metrics::Instruments::collect(const Source& source) const {
  std::vector<prometheus::MetricFamily> families = registry.Collect();
  if (!source.stats) {
    std::erase_if(families, [](const auto& family) { return !family.name.starts_with("fovea:requests_"); });
    return families;
  }
  const ModelStats& model = *source.stats;
  const auto total = [&](const char* name, const char* help, double value) {
    families.push_back({name, help, prometheus::MetricType::Counter, {{.counter = {value}}}});
  };
  const auto gauge = [&](const char* name, const char* help, double value) {
    families.push_back({name, help, prometheus::MetricType::Gauge, {{.gauge = {value}}}});
  };

  total("llamacpp:n_decode_total", "Forward passes.", model.passes);
  total("llamacpp:spec_decode_num_draft_tokens_total", "Draft tokens.", model.drafted_tokens);
  total("llamacpp:spec_decode_num_accepted_tokens_total", "Draft tokens that were accepted.",
        model.accepted_tokens);
  gauge("llamacpp:n_busy_slots_per_decode", "Mean sequences in a forward pass.",
        ratio(model.sequences_in_passes, model.passes));
  gauge("llamacpp:prompt_tokens_seconds", "Mean prompt tokens per second.",
        ratio(prompt_tokens.Value(), prompt_seconds.Value()));
  gauge("llamacpp:predicted_tokens_seconds", "Mean generated tokens per second, in one answer.",
        ratio(tokens.Value(), token_seconds.Value()));
  gauge("llamacpp:requests_processing", "Requests in a slot.", source.load.working);
  gauge("llamacpp:requests_deferred", "Requests that wait for a slot.", source.load.waiting);

  total("fovea:preemptions_total", "Times that a sequence lost its KV blocks.", model.preemptions);
  total("fovea:context_shifts_total", "Times that a chat lost its oldest turns.", model.context_shifts);
  total("fovea:images_decoded_total", "Images decoded.", model.images_decoded);
  total("fovea:frames_decoded_total", "Frames of videos that were decoded.", model.frames_decoded);
  total("fovea:tiles_encoded_total", "Tiles that went through the vision encoder.", model.tiles_encoded);
  total("fovea:tiles_reused_total", "Tiles taken from the cache or another request.", model.tiles_reused);
  total("fovea:encoding_seconds_total", "Time in the vision encoder.", model.encoding_seconds);
  gauge("fovea:kv_bytes", "KV cache in use, with the prefix cache.", model.kv_bytes);
  gauge("fovea:kv_limit_bytes", "The limit on the KV cache.", model.kv_limit_bytes);
  gauge("fovea:prefix_cache_bytes", "KV blocks in the prefix cache.", model.prefix_cache_bytes);
  gauge("fovea:tile_cache_bytes", "Encoded tiles in the cache.", model.tile_cache_bytes);
  gauge("fovea:model_loaded", "Whether the model is loaded.", source.is_loaded ? 1 : 0);
  return families;
}

std::string Metrics::text(const std::vector<Source>& sources) {
  std::vector<prometheus::MetricFamily> all = {{"fovea:models_memory_bytes",
                                                "Weights and KV cache of all models, in the host's memory.",
                                                prometheus::MetricType::Gauge,
                                                {{.gauge = {static_cast<double>(memory_of_models())}}}}};
  for (const Source& source : sources) {
    for (prometheus::MetricFamily& family : source.metrics->instruments_->collect(source)) {
      for (prometheus::ClientMetric& metric : family.metric) {
        if (!source.model.empty()) metric.label.push_back({"model", source.model});
      }
      // The format allows each name only one group of lines.
      const auto same = std::ranges::find(all, family.name, &prometheus::MetricFamily::name);
      if (same == all.end()) {
        all.push_back(std::move(family));
      } else {
        std::ranges::move(family.metric, std::back_inserter(same->metric));
      }
    }
  }
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace fovea::server
