// An input is a path with any query, a newline, and the body that is posted to it. A body that starts with
// two dashes is a form.

#include <condition_variable>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "base/error.h"
#include "base/percent_encoding.h"
#include "fovea/io.h"
#include "fuzz/folder_description.h"
#include "fuzz/offline_exchange.h"
#include "fuzz/target.h"
#include "server/media/base64.h"
#include "server/server.h"

namespace fovea::fuzz {
namespace {

constexpr int kMostPasses = 8;

std::filesystem::path small_adapter() {
  return write_described_folder(R"({"adapter_config.json":{"peft_type":"LORA"},"adapter_model.safetensors":{
    "model.text_model.layers.0.self_attn.q_proj.lora_A.weight":["F32",1,512],
    "model.text_model.layers.0.self_attn.q_proj.lora_B.weight":["F32",512,1]}})",
                                {"adapter_config.json", "adapter_model.safetensors"});
}

struct TinyServer {
  Model model = Model::load(tiny_models() / "smolvlm2", {.threads = 1,
                                                         .context = 2048,
                                                         .device = "cpu",
                                                         .image_limits = {.max_tokens = 64},
                                                         .prefix_cache_bytes = 8 << 20,
                                                         .tile_cache_bytes = 1 << 20,
                                                         .adapters = {{small_adapter(), 1, "small"}}});
  server::Handler routes = server::make_routes(model, {.aliases = {"tiny"},
                                                       .media_marker = "<__media__>",
                                                       .parallel = 3,
                                                       .media = no_outside_media(),
                                                       .defaults = {.sampling = {.seed = 1}, .max_tokens = 3},
                                                       .embeddings = true});
};

server::Request request_of(std::string_view input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  server::Request request = {.method = "POST",
                             .path = std::string(line.substr(0, line.find('?'))),
                             .body = std::string(input.substr(std::min(line.size() + 1, input.size())))};
  if (request.body.starts_with("--"))
    request.headers["content-type"] =
        "multipart/form-data; boundary=" + request.body.substr(2, request.body.find('\r') - 2);
  std::istringstream query(std::string(line.substr(std::min(request.path.size() + 1, line.size()))));
  for (std::string key, value; std::getline(query, key, '=') && std::getline(query, value, '&');)
    request.query[key] = percent_decoded(value);
  return request;
}

/// A request may ask for any number of tokens, so its client leaves after a few.
std::jthread impatient_client(const Model& model, OfflineExchange& exchange) {
  return std::jthread([&, last = model.stats().passes + kMostPasses](const std::stop_token& answered) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!answered.stop_requested() && model.stats().passes <= last)
      pause.wait_for(lock, answered, std::chrono::milliseconds(2), [] { return false; });
    if (!answered.stop_requested()) exchange.client.request_stop();
  });
}

/// A failure in a stream comes as an event.
void check_reply(const std::string& text) {
  const auto reply = nlohmann::json::parse(text, nullptr, false);
  require(!reply.is_discarded(), "a reply is JSON: " + text);
  if (!reply.contains("error") || !reply["error"].is_object()) return;
  require(reply["error"]["code"] != 500 && reply["error"]["type"] != "api_error", "nothing fails: " + text);
}

void run_request(std::string_view input) {
  static TinyServer tiny;
  OfflineExchange exchange(request_of(input));
  {
    const std::jthread client = impatient_client(tiny.model, exchange);
    tiny.routes(exchange);
  }
  if (exchange.status == 0) return require(exchange.client.stop_requested(), "a request is answered");
  require(exchange.status != 500, "nothing fails: " + exchange.body);
  if (!exchange.is_stream) check_reply(exchange.body);
  std::istringstream events(exchange.is_stream ? exchange.body : "");
  for (std::string line; std::getline(events, line);) {
    if (line.starts_with("data: ") && line != "data: [DONE]") check_reply(line.substr(line.find(' ')));
    if (line.starts_with('{')) check_reply(line);
  }
  if (exchange.status != 200) fail("status {}: {}", exchange.status, exchange.body);
}

std::string form_part(std::string_view parameters, std::string_view content) {
  return fmt::format("--b\r\nContent-Disposition: form-data; {}\r\nContent-Type: a/b\r\n\r\n{}\r\n",
                     parameters, content);
}

/// One request to a paragraph. PICTURE stands for a small PNG file in base64.
Strings request_seeds() {
  RgbImage picture = {{8, 8}, std::vector<std::uint8_t>(8 * 8 * 3, 255)};
  std::fill_n(picture.pixels.begin() + 72, 48, 0);
  const std::string png = to_png(picture);
  std::string text = test_data("fuzz/requests.txt") + '\n';
  constexpr std::string_view kMark = "PICTURE";
  for (std::size_t at = 0; (at = text.find(kMark)) != text.npos;)
    text.replace(at, kMark.size(), server::encode_base64(png));
  Strings seeds = {"/v1/ocr?prompt=Read&pages=1-&formats=md,html&max_tokens=2&straighten=false\n" + png,
                   "/v1/ocr?prompt=Read\n" + form_part("name=formats", "md") +
                       form_part(R"(name="formats")", "txt") +
                       form_part(R"(NAME="file"; filename="a \"é\".png")", png) +
                       form_part("name=max_tokens", "2") + "--b--\r\n"};
  for (std::size_t at = 0, end = 0; (end = text.find("\n\n", at)) != text.npos; at = end + 2)
    seeds.push_back(text.substr(at, end - at));
  return seeds;
}

}  // namespace

const Target kRequest = {"request", run_request, request_seeds, R"(/v1/chat/completions /v1/completions
  /completion /v1/embeddings /embeddings /v1/ocr /v1/inspect /tokenize /detokenize /apply-template /v1/responses
  /v1/messages best_of n_cmpl image_data file_id dimensions developer none required auto high low <image>
  <end_of_utterance> <__media__> mirostat echo suffix /api/chat /api/generate /api/embed /api/show
  known_pages languages turn text_layer name=url --b-- video_url input_video video_backend)"};

}  // namespace fovea::fuzz
