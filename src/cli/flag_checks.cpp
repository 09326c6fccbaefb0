#include "cli/flag_checks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "cli/arguments.h"
#include "fovea/types/error.h"

namespace fovea::cli {
namespace {

constexpr int kLongestSide = 10000;

std::optional<std::int64_t> to_integer(std::string_view text, std::int64_t low, std::int64_t high) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < low || value > high) return std::nullopt;
  return value;
}

void require(bool condition, const char* message) {
  if (!condition) throw UsageError(message);
}

void check_budget(const ImageBudget& budget) {
  require(!budget.min_tokens || !budget.max_tokens || *budget.min_tokens <= *budget.max_tokens,
          "--image-min-tokens is above --image-max-tokens");
}

std::string grammar_file(const GrammarFlag& grammar) {
  return grammar.is_file ? grammar.value : "";
}

void check_model_settings(const ModelFlags& model) {
  check_budget(model.options.image_limits);
  require(model.options.chat_template.empty() || model.template_file.empty(),
          "give --chat-template or --chat-template-file, not both");
}

void require_one_reader(std::vector<std::string> files, std::initializer_list<std::string> more) {
  files.insert(files.end(), more);
  require(std::ranges::count(files, kStandardInput) <= 1, "standard input (-) can be read only once");
}

void check_answer_settings(const ModelFlags& model, const AnswerFlags& answer) {
  require(std::ranges::count(answer.stop_strings, "") == 0, "--stop is empty");
  check_model_settings(model);
}

void check_answering(const ModelFlags& model, const AnswerFlags& answer) {
  require(!model.name.empty(), "--model is empty");
  check_answer_settings(model, answer);
}

}  // namespace

std::int64_t parse_number(std::string_view flag, const std::string& text, std::int64_t low,
                          std::int64_t high) {
  if (const auto value = to_integer(text, low, high)) return *value;
  throw UsageError(fmt::format("{} takes a whole number from {} to {}, not '{}'", flag, low, high, text));
}

double parse_number(std::string_view flag, const std::string& text, double low, double high) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (!text.empty() && *end == '\0' && value >= low && value <= high) return value;
  throw UsageError(fmt::format("{} takes a number from {:g} to {:g}, not '{}'", flag, low, high, text));
}

std::vector<float> parse_proportions(std::string_view flag, const std::string& text) {
  std::vector<float> proportions;
  for (const std::string& word : parse_words(flag, {replaced(text, "/", ",")}))
    proportions.push_back(static_cast<float>(parse_number(flag, word, 0.0, 1e12)));
  return proportions;
}

Size parse_size(std::string_view flag, const std::string& text) {
  if (const std::size_t cross = text.find('x'); cross != std::string::npos) {
    const auto width = to_integer(text.substr(0, cross), 1, kLongestSide);
    const auto height = to_integer(text.substr(cross + 1), 1, kLongestSide);
    if (width && height) return {static_cast<int>(*width), static_cast<int>(*height)};
  }
  throw UsageError(
      fmt::format("{} takes WIDTHxHEIGHT, each from 1 to {}, not '{}'", flag, kLongestSide, text));
}

PeerAddress parse_peer(std::string_view flag, const std::string& text) {
  if (is_http_url(text)) return {.name = text, .url = text};
  const std::size_t equals = text.find('=');
  if (equals != std::string::npos && equals > 0 && is_http_url(text.substr(equals + 1)))
    return {.name = text.substr(0, equals), .url = text.substr(equals + 1)};
  throw UsageError(
      fmt::format("{} takes a URL such as http://127.0.0.1:8080, or NAME=URL, not '{}'", flag, text));
}

Adapter parse_adapter(std::string_view flag, const std::string& text, bool has_scale) {
  Adapter adapter{text};
  if (has_scale) {
    const std::size_t colon = text.rfind(':');
    if (colon == text.npos) throw UsageError(fmt::format("{} takes ADAPTER:SCALE, not '{}'", flag, text));
    const double scale = parse_number(flag, text.substr(colon + 1), -double{kLargestAdapterScale},
                                      double{kLargestAdapterScale});
    adapter = {text.substr(0, colon), static_cast<float>(scale)};
  }
  // Training runs are often named like lr=1e-4.
  std::error_code absent;
  const std::size_t equals = adapter.source.find('=');
  if (equals < adapter.source.find('/') && !std::filesystem::exists(adapter.source, absent)) {
    adapter.name = adapter.source.substr(0, equals);
    adapter.source.erase(0, equals + 1);
  }
  if (adapter.source.empty()) throw UsageError(fmt::format("{} has an empty item", flag));
  return adapter;
}

documents::PageRanges parse_pages(std::string_view flag, const std::string& text) {
  try {
    return documents::PageRanges(text);
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: {}", flag, error.what()));
  }
}

void check_flags(const RunCommand& run) {
  check_answering(run.model, run.answer);
  require(!run.prompt.empty() || !run.prompt_file.empty() || !run.images.empty() || !run.videos.empty(),
          "there is nothing to answer: give a question, a picture, -p or -f");
  std::vector<std::string> attached = run.images;
  attached.insert(attached.end(), run.videos.begin(), run.videos.end());
  require_one_reader(attached, {run.prompt_file, run.prediction_file, grammar_file(run.answer.grammar),
                                run.model.template_file});
}

void check_flags(const ChatCommand& chat) {
  check_answering(chat.model, chat.answer);
  require(std::ranges::count(chat.images, kStandardInput) == 0,
          "chat reads messages from standard input, so --image cannot be -");
  require(std::ranges::count(chat.videos, kStandardInput) == 0,
          "chat reads messages from standard input, so --video cannot be -");
  require(grammar_file(chat.answer.grammar) != kStandardInput && chat.model.template_file != kStandardInput,
          "chat reads messages from standard input, so a schema, grammar or template cannot be -");
}

void check_flags(const OcrCommand& ocr) {
  check_answering(ocr.model, {});
  require(std::ranges::count(ocr.inputs, "") == 0, "the name of an input is empty");
  require(!ocr.read.languages.empty(), "--languages is empty");
  require(ocr.inputs.size() == 1 || std::ranges::count(ocr.inputs, kStandardInput) == 0,
          "standard input (-) must be the only input");
  require(ocr.step == OcrStep::all || (!ocr.folder.empty() && ocr.inputs.front() != kStandardInput),
          "--step needs --output, and cannot take a document from standard input");
  require(ocr.format != documents::Format::pdf || !ocr.folder.empty() || isatty(STDOUT_FILENO) == 0,
          "--format pdf cannot go to a terminal; give --output, or redirect it to a file");
  require_one_reader(ocr.inputs, {ocr.password_file, ocr.model.template_file});
  require(ocr.step == OcrStep::all ||
              (ocr.password_file != kStandardInput && ocr.model.template_file != kStandardInput),
          "--step reads its lines from standard input, so a password or a template cannot be -");
}

void check_flags(const BatchCommand& batch) {
  check_answering(batch.model, batch.answer);
  require(std::ranges::count(batch.inputs, "") == 0, "the name of an input is empty");
  require(!batch.prompt.empty() || !batch.prompt_file.empty() || batch.answer.grammar.compile != nullptr,
          "there is nothing to ask: give -p, -f or --schema");
  const std::string output = lower_case(batch.output);
  require(batch.format || output.empty() || output.ends_with(".jsonl") || output.ends_with(".csv"),
          "--output must end in .jsonl or .csv, unless --format is given");
  require_one_reader({}, {batch.prompt_file, grammar_file(batch.answer.grammar), batch.password_file,
                          batch.model.template_file});
}

void check_flags(const InspectCommand& inspect) {
  check_budget(inspect.image_budget);
  for (const std::string& file : {inspect.picture_file, inspect.tiles_file}) {
    std::error_code absent;
    require(!std::filesystem::equivalent(file, inspect.image, absent),
            "--save and --tiles cannot replace the image itself");
  }
  require(inspect.tiles_file.empty() || inspect.tiles_file != inspect.picture_file,
          "--save and --tiles name the same file");
}

void check_flags(const PullCommand& pull) {
  require(!pull.model.name.empty(), "name a model, such as HuggingFaceTB/SmolVLM-256M-Instruct");
}

void check_flags(const ConvertCommand& convert) {
  require(!convert.model.empty(), "name a folder or a Hub model to convert");
  require(!convert.folder.empty(), "--output is empty");
}

void check_flags(const BenchCommand& bench) {
  require(bench.model.options.adapters.empty() || !bench.model.name.empty(), "--lora needs -m");
  check_model_settings(bench.model);
  require_one_reader({}, {bench.image, bench.video, bench.model.template_file});
  for (const PeerAddress& peer : bench.peers) {
    const bool is_named = peer.name != peer.url;
    require(!is_named || std::ranges::count(bench.peers, peer.name, &PeerAddress::name) == 1,
            "--peer gives two peers the same name");
  }
}

void check_flags(const ServeCommand& serve) {
  check_answer_settings(serve.model, serve.answer);
  const ModelOptions& model = serve.model.options;
  require(model.adapters.empty() || !serve.model.name.empty(),
          "--lora needs -m, since an adapter fits one model");
  require(model.kv_tokens == 0 || model.kv_tokens >= model.context, "--kv-tokens is below --ctx-size");
  const std::string& variables = serve.api.template_variables;
  require(variables.empty() || nlohmann::json::parse(variables, nullptr, false).is_object(),
          "--chat-template-kwargs takes a JSON object");
  std::error_code absent;
  require(serve.api.media.folder.empty() || std::filesystem::is_directory(serve.api.media.folder, absent),
          "--media-path is not a folder");
  require(serve.router.folder.empty() || std::filesystem::is_directory(serve.router.folder, absent),
          "--models-dir is not a folder");
  for (const std::string& host : serve.api.media.allowed_hosts) {
    require(host.find_first_of("/*") == std::string::npos && std::ranges::count(host, ':') != 1,
            "--allowed-media-domains takes host names, without scheme, port or wildcard");
  }

  const server::HttpOptions& http = serve.server.http;
  require(!http.host.empty(), "--host is empty");
  require(http.max_body_bytes <= http.max_total_body_bytes, "--max-body-size is above --max-total-body-size");
  const server::AccessOptions& access = serve.server.access;
  require(access.path_prefix.empty() || access.path_prefix.starts_with('/'),
          "--api-prefix must start with /");
  for (const std::string& origin : access.origins) {
    require(origin == "*" || origin == "null" || origin.find("://") != std::string::npos,
            "--cors-origins takes * or origins such as http://localhost:3000");
  }
}

std::vector<std::string> parse_words(std::string_view flag, const std::vector<std::string>& lists) {
  std::vector<std::string> words;
  for (const std::string& list : lists) {
    for (const std::string_view word : split_at(list, ",")) words.emplace_back(trimmed(word));
  }
  if (std::ranges::count(words, "") > 0) throw UsageError(fmt::format("{} has an empty item", flag));
  return words;
}

}  // namespace fovea::cli
