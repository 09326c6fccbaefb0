#include "cli/llama_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/strings.h"
#include "cli/arguments.h"

namespace fovea::cli {
namespace {

using Form = ForeignFlag::Form;
using Words = std::vector<std::string>;

// clang-format off
constexpr const char* kIgnoredValues[] = {
    "--override-tensor", "--mmproj-device", "--fit", "--fit-target", "--fit-ctx", "--load-mode", "--numa",
    "--threads-batch", "--threads-http", "--prio", "--poll", "--cpu-mask", "--cpu-range", "--cpu-strict",
    "--cache-reuse", "--slot-prompt-similarity", "--slot-save-path", "--ctx-checkpoints", "--defrag-thold",
    "--keep", "--models-memory-margin", "--mtmd-batch-max-tokens", "--spec-type", "--model-draft",
    "--video-timestamp-interval", "--video-ffmpeg-dir",
    "--draft-max,--draft,--draft-n", "--draft-min", "--draft-p-min", "--gpu-layers-draft",
    "--mirostat-lr", "--mirostat-ent", "--dry-base",
    "--dry-allowed-length", "--dry-penalty-last-n", "--dry-sequence-breaker", "--xtc-threshold",
    "--dynatemp-exp", "--tags", "--log-file", "--log-colors", "--log-verbosity,--verbosity"};

constexpr const char* kIgnoredSwitches[] = {
    "--mmap,!--no-mmap", "--mlock", "--props",
    "--kv-unified,!--no-kv-unified", "--kv-offload,!--no-kv-offload",
    "--op-offload,!--no-op-offload",
    "--cont-batching,!--no-cont-batching", "--repack,!--no-repack", "--perf,!--no-perf",
    "--swa-full", "--check-tensors", "--verbose,-v,--log-verbose", "--log-timestamps", "--log-prefix"};

constexpr const char* kUnsupportedValues[] = {
    "--model-url", "--models-preset", "--control-vector", "--override-kv",
    "--logit-bias,-l", "--samplers", "--sampling-seq,--sampler-seq",
    "--rope-freq-base", "--rope-freq-scale", "--yarn-ext-factor",
    "--yarn-attn-factor", "--yarn-beta-slow", "--yarn-beta-fast", "--ssl-key-file", "--ssl-cert-file"};

const std::map<std::string, std::string> kSpellings = {
    {"-hf", "--hf-repo"}, {"-hfr", "--hf-repo"}, {"-hff", "--hf-file"}, {"-hft", "--hf-token"},
    {"-dev", "--device"}, {"-sys", "--system"}, {"-np", "--parallel"}, {"-ub", "--ubatch-size"},
    {"-cram", "--cache-ram"}, {"-to", "--timeout"}, {"-mm", "--mmproj"}, {"-mmu", "--mmproj-url"},
    {"-mu", "--model-url"}, {"-ngl", "--gpu-layers"}, {"-sm", "--split-mode"}, {"-ts", "--tensor-split"},
    {"-mg", "--main-gpu"}, {"-ot", "--override-tensor"}, {"-cmoe", "--cpu-moe"}, {"-ncmoe", "--n-cpu-moe"},
    {"-fit", "--fit"}, {"-fitt", "--fit-target"}, {"-fitc", "--fit-ctx"}, {"-tb", "--threads-batch"},
    {"-fa", "--flash-attn"}, {"-ctk", "--cache-type-k"}, {"-ctv", "--cache-type-v"}, {"-kvu", "--kv-unified"},
    {"-no-kvu", "--no-kv-unified"}, {"-nkvo", "--no-kv-offload"}, {"-cb", "--cont-batching"},
    {"-nocb", "--no-cont-batching"}, {"-sps", "--slot-prompt-similarity"}, {"-dt", "--defrag-thold"},
    {"-md", "--model-draft"}, {"-ngld", "--gpu-layers-draft"}, {"-rea", "--reasoning"},
    {"-jf", "--json-schema-file"}, {"-lv", "--log-verbosity"}};

/// llama-server's, where they are not LLAMA_ARG_ and the flag's name alone. That form works too.
const std::map<std::string, Words> kVariables = {
    {"model", {"LLAMA_ARG_MODEL", "LLAMA_ARG_HF_REPO"}},
    {"mmproj", {"LLAMA_ARG_MMPROJ", "LLAMA_ARG_MMPROJ_URL"}},
    {"offline", {"LLAMA_ARG_OFFLINE", "LLAMA_OFFLINE"}},
    {"chat-template-kwargs", {"LLAMA_ARG_CHAT_TEMPLATE_KWARGS", "LLAMA_CHAT_TEMPLATE_KWARGS"}},
    {"reasoning-budget", {"LLAMA_ARG_THINK_BUDGET", "LLAMA_ARG_REASONING_BUDGET"}},
    {"temp", {"LLAMA_ARG_TEMP", "LLAMA_ARG_TEMPERATURE"}},
    {"api-key", {"LLAMA_API_KEY", "LLAMA_ARG_API_KEY"}},
    {"hf-token", {"HF_TOKEN"}},
    {"media-marker", {"LLAMA_MEDIA_MARKER"}},
    {"parallel", {"LLAMA_ARG_N_PARALLEL"}},
    {"gpu-layers", {"LLAMA_ARG_N_GPU_LAYERS"}},
    {"batch-size", {"LLAMA_ARG_BATCH"}},
    {"ubatch-size", {"LLAMA_ARG_UBATCH"}},
    {"rope-scaling", {"LLAMA_ARG_ROPE_SCALING_TYPE"}},
    {"webui", {"LLAMA_ARG_WEBUI", "LLAMA_ARG_UI"}},
    {"metrics", {"LLAMA_ARG_ENDPOINT_METRICS"}},
    {"slots", {"LLAMA_ARG_ENDPOINT_SLOTS"}},
    {"props", {"LLAMA_ARG_ENDPOINT_PROPS"}}};
// clang-format on

bool is_same_value(const std::string& given, const std::string& harmless) {
  const auto number = [](const std::string& text) -> std::optional<double> {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
  };
  return given == harmless || (number(given) && number(given) == number(harmless));
}

std::string shown_name(const ForeignFlag& flag, const std::string& value) {
  const std::size_t negation = flag.names.find('!');
  const std::size_t start = value == "false" && negation != std::string::npos ? negation + 1 : 0;
  return flag.names.substr(start, flag.names.find(',', start) - start);
}

}  // namespace

const std::vector<ForeignFlag>& foreign_flags() {
  static const std::vector<ForeignFlag> kFlags = [] {
    std::vector<ForeignFlag> flags = {
        {"--flash-attn", Form::optional_value},
        {"--mirostat", Form::value, Words{"0"}},
        {"--typical,--typical-p", Form::value, Words{"1"}},
        {"--top-nsigma,--top-n-sigma", Form::value, Words{"-1", "0"}},
        {"--dry-multiplier", Form::value, Words{"0"}},
        {"--xtc-probability", Form::value, Words{"0"}},
        {"--dynatemp-range", Form::value, Words{"0"}},
        {"--jinja,!--no-jinja", Form::no_value, Words{"true"}},
        {"--reranking,--rerank", Form::no_value, Words{"false"}},
        {"--special", Form::no_value, Words{"false"}},
    };
    for (const char* names : kIgnoredValues) flags.push_back({names});
    for (const char* names : kIgnoredSwitches) flags.push_back({names, Form::no_value});
    for (const char* names : kUnsupportedValues) flags.push_back({names, Form::value, Words{}});
    return flags;
  }();
  return kFlags;
}

std::string notice_for(const ForeignFlag& flag, const std::string& value) {
  const std::string name = shown_name(flag, value);
  const auto& harmless = flag.harmless_values;
  if (!harmless ||
      std::ranges::any_of(*harmless, [&](const auto& one) { return is_same_value(value, one); })) {
    return name + " has no effect in fovea";
  }
  const bool value_matters = flag.form == Form::value && !harmless->empty();
  const char* reason =
      name == "--model-url" ? "download the file and give it to -m" : "ignoring it would change results";
  throw UsageError(fmt::format("{} is not supported; {}", value_matters ? name + ' ' + value : name, reason));
}

std::string respelled(std::string argument) {
  if (const auto spelling = kSpellings.find(argument); spelling != kSpellings.end()) return spelling->second;
  if (argument.starts_with("--")) std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  return argument;
}

std::vector<std::string> short_spellings(const std::string& flag) {
  Words words;
  for (const auto& [word, meaning] : kSpellings) {
    if (meaning == flag) words.push_back(word);
  }
  return words;
}

std::string variable_for(const std::string& flag) {
  const auto known = kVariables.find(flag);
  Words names = known != kVariables.end() ? known->second : Words();
  std::ranges::replace(names.emplace_back("LLAMA_ARG_" + upper_case(flag)), '-', '_');
  const auto set = std::ranges::find_if(
      names, [](const std::string& name) { return !environment_variable(name.c_str()).empty(); });
  return set != names.end() ? *set : names.front();
}

std::string plain_boolean(std::string word) {
  return word == "enabled" ? "true" : word == "disabled" ? "false" : std::move(word);
}

}  // namespace fovea::cli
