#include "server/ollama/ollama.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/reasoning_markers.h"
#include "base/strings.h"

namespace fovea::server {
namespace {

constexpr double kLongestKeepAlive = 1e9;  // in seconds; any longer is for ever

constexpr std::pair<std::string_view, double> kDurationUnits[] = {
    {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}};

// Those that are read, or refused unless they are off. Mirostat's two settings count only if it is on.
constexpr std::string_view kSamplingOptions[] = {"num_predict",
                                                 "stop",
                                                 "seed",
                                                 "temperature",
                                                 "top_k",
                                                 "top_p",
                                                 "min_p",
                                                 "typical_p",
                                                 "tfs_z",
                                                 "mirostat",
                                                 "mirostat_tau",
                                                 "mirostat_eta",
                                                 "logit_bias",
                                                 "presence_penalty",
                                                 "frequency_penalty",
                                                 "repeat_last_n",
                                                 "repeat_penalty",
                                                 "samplers",
                                                 "repetition_penalty"};

constexpr std::string_view kServerOptions[] = {
    "num_ctx",        "num_batch", "num_gpu",           "main_gpu",        "num_thread", "num_keep",
    "numa",           "use_mmap",  "use_mlock",         "f16_kv",          "logits_all", "vocab_only",
    "embedding_only", "low_vram",  "draft_num_predict", "penalize_newline"};

/// Of a duration as Go writes it, such as 1h30m.
double duration_seconds(const Field& field) {
  constexpr std::string_view kDigits = "0123456789.";
  std::string_view rest = field.text();
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.remove_prefix(1);
  double seconds = 0;
  do {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    rest.remove_prefix(digits.size());
    const std::string_view name = rest.substr(0, rest.find_first_of(kDigits));
    rest.remove_prefix(name.size());
    double count = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    const auto* unit = std::ranges::find(kDurationUnits, name, &std::pair<std::string_view, double>::first);
    if (error != std::errc() || end != digits.data() + digits.size() || unit == std::end(kDurationUnits))
      field.refuse("must be a number of seconds, or a duration such as 5m or 1h30m");
    seconds += count * unit->second;
  } while (!rest.empty());
  return is_negative ? -seconds : seconds;
}

std::optional<std::chrono::milliseconds> read_keep_alive(const Field& field) {
  if (!field) return std::nullopt;
  const double seconds = field.is_text() ? duration_seconds(field) : field.number(-HUGE_VAL, HUGE_VAL);
  if (seconds < 0 || seconds > kLongestKeepAlive) return std::chrono::milliseconds(-1);
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace

Json OllamaReceipt::sign(Json reply) const {
  reply.add("model", model)
      .add("total_duration", nanoseconds_json(since_arrival.seconds()))
      .add("load_duration", nanoseconds_json(load_seconds));
  return reply;
}

ModelChoice read_ollama_choice(const Field& body) {
  std::string name = body["model"].short_text(kLongestModelName);
  if (name.empty()) name = body["name"].short_text(kLongestModelName);  // the older key
  // Ollama's users name a model of the Hub so.
  for (const std::string_view host : {"hf.co/", "huggingface.co/"}) {
    if (starts_with_any_case(name, host)) name.erase(0, host.size());
  }
  return {.name = std::move(name), .keep_alive = read_keep_alive(body["keep_alive"])};
}

void answer_as_ollama(RouterCall& call, const std::function<void(Call&, const OllamaReceipt&)>& route) {
  OllamaReceipt receipt{.model = call.body()["model"].short_text(kLongestModelName)};
  const ModelChoice choice = read_ollama_choice(call.body());
  call.answer_with(choice, [&](Call& served) {
    receipt.load_seconds = receipt.since_arrival.seconds();
    if (receipt.model.empty()) receipt.model = served.service.model_id();
    if (call.router.options() == nullptr && choice.keep_alive && choice.keep_alive->count() >= 0)
      served.add_notice("keep_alive has no effect: the model of -m stays loaded");
    route(served, receipt);
  });
}

void note_idle_options(const Field& options, Call& call) {
  const int context = call.service.model.info().context;
  for (const auto& [key, value] : options.members()) {
    if (!value || std::ranges::count(kSamplingOptions, key) > 0) continue;
    if (key == "num_ctx") {
      if (value.integer(INT_MIN) != context)
        call.add_notice(fmt::format("options.num_ctx has no effect: the context is {} tokens (-c)", context));
    } else if (std::ranges::count(kServerOptions, key) > 0) {
      call.add_notice(fmt::format("options.{} has no effect: a request cannot set it", key));
    } else {  // the log holds no words of a request
      call.add_notice("options has an unknown key, which has no effect");
    }
  }
}

bool can_think(std::string_view chat_template) {
  return std::ranges::any_of(kReasoningMarkers, [&](const ReasoningMarkers& markers) {
    return chat_template.find(markers.opening_tag()) != std::string_view::npos;
  });
}

Json nanoseconds_json(double seconds) {
  return std::llround(seconds * 1e9);
}

Json timestamp_json(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                     std::chrono::floor<std::chrono::microseconds>(time - whole).count());
}

}  // namespace fovea::server
