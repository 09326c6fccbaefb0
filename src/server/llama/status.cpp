#include <algorithm>

#include "base/percent_encoding.h"
#include "fovea/documents/reader.h"
#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/common/reply/parts.h"
#include "server/common/request/settings.h"

namespace fovea::server {
namespace {

constexpr int kBytePairVocabulary = 2;  // in llama.cpp's numbering

/// `first`, and `second` too if the model reads images.
Json with_images(const Service& service, const char* first, const char* second) {
  return service.model.info().reads_images ? Json::array({first, second}) : Json::array({first});
}

Json openai_model_json(const Service& service) {
  const ModelInfo& info = service.model.info();
  return Json::object(
      {{"id", service.model_id()},
       {"aliases", Json::array_of(service.options.aliases)},
       {"tags", Json::array()},
       {"object", "model"},
       {"created", service.started},
       {"owned_by", "llamacpp"},  // clients choose their dialect by it
       {"architecture", Json::object({{"input_modalities", with_images(service, "text", "image")},
                                      {"output_modalities", Json::array({"text"})}})},
       {"meta", Json::object({{"vocab_type", kBytePairVocabulary},
                              {"n_vocab", info.vocabulary_size},
                              {"n_ctx", info.context},
                              {"n_ctx_train", info.trained_context},
                              {"n_embd", info.embedding_width},
                              {"n_params", info.parameters},
                              {"size", info.weight_bytes}})}});
}

Json ollama_model_json(const Service& service) {
  const std::string& family = service.model.info().family;
  Json details = Json::object(
      {{"format", service.model.info().format}, {"family", family}, {"families", Json::array({family})}});
  for (const char* blank : {"parent_model", "parameter_size", "quantization_level"}) details.add(blank, "");
  Json model = Json::object({{"name", service.model_id()},
                             {"model", service.model_id()},
                             {"type", "model"},
                             {"tags", Json::array()},
                             {"capabilities", with_images(service, "completion", "multimodal")},
                             {"details", details}});
  for (const char* blank : {"modified_at", "size", "digest", "description", "parameters"})
    model.add(blank, "");
  return model;
}

Json slot_json(int id, const SlotState& slot, const Service& service) {
  const ModelInfo& info = service.model.info();
  const bool speculates = service.options.defaults.speculate && slot.speculates;
  Json object = Json::object(
      {{"id", id}, {"n_ctx", info.context}, {"speculative", speculates}, {"is_processing", slot.is_busy}});
  if (!slot.task) return object;
  const Json next_token =
      Json::object({{"has_next_token", slot.is_busy},
                    {"has_new_line", slot.has_newline},
                    {"n_remain", slot.max_tokens ? *slot.max_tokens - slot.generated : -1},
                    {"n_decoded", slot.generated}});
  return object.add("id_task", *slot.task)
      .add("params", slot.settings)
      .add("next_token", Json::array({next_token}));
}

}  // namespace

void get_health(Call& call) {
  if (const std::string failure = call.service.model.stats().device_failure; !failure.empty())
    throw ApiError(503, failure);
  call.reply(Json::object({{"status", "ok"}}));
}

void get_models(Call& call) {
  call.reply(Json::object({{"object", "list"},
                           {"data", Json::array({openai_model_json(call.service)})},
                           {"models", Json::array({ollama_model_json(call.service)})}}));
}

void get_model(Call& call) {
  const std::string id =
      percent_decoded(call.exchange.request().path.substr(std::string_view("/v1/models/").size()));
  if (std::ranges::count(call.service.options.aliases, id) == 0)
    throw ApiError(404, "no model has that id: /v1/models lists the one that is served");
  call.reply(openai_model_json(call.service));
}

void get_props(Call& call) {
  const ApiOptions& options = call.service.options;
  const ModelInfo& info = call.service.model.info();
  const Json defaults =
      Json::object({{"params", settings_json(default_settings(options))}, {"n_ctx", info.context}});
  const bool has_key = call.exchange.request().key != 0;
  const Json capabilities = Json::object({{"supports_string_content", true},
                                          {"supports_typed_content", true},
                                          {"supports_tool_calls", true},
                                          {"supports_parallel_tool_calls", true}});
  call.reply(Json::object({{"default_generation_settings", defaults},
                           {"total_slots", options.parallel},
                           {"model_alias", call.service.model_id()},
                           {"model_path", has_key ? options.model_path : call.service.model_id()},
                           {"modalities", Json::object({{"vision", call.service.model.info().reads_images},
                                                        {"audio", false},
                                                        {"video", false}})},
                           {"document_model", documents::Reader::is_document_model(call.service.model)},
                           {"media_marker", options.media_marker},
                           {"chat_template", info.chat_template},
                           {"chat_template_caps", capabilities},
                           {"bos_token", info.start_token},
                           {"eos_token", info.end_token},
                           {"build_info", fingerprint()},
                           {"is_sleeping", false},
                           {"endpoint_slots", options.slots},
                           {"endpoint_props", false},
                           {"endpoint_metrics", options.metrics}}));
}

void get_slots(Call& call) {
  const Service& service = call.service;
  if (!service.options.slots) throw ApiError(501, "this route was switched off with --no-slots");
  const std::vector<SlotState> states = service.slots.states();
  const Fields& query = call.exchange.request().query;
  const auto must_be_idle = query.find("fail_on_no_slot");
  if (must_be_idle != query.end() && must_be_idle->second != "0" &&
      std::ranges::all_of(states, &SlotState::is_busy))
    throw ApiError(503, "no slot is available");
  Json slots = Json::array();
  for (int id = 0; const SlotState& slot : states) {
    const bool is_own = slot.key == call.exchange.request().key;
    slots.push(slot_json(id++, is_own ? slot : SlotState{.is_busy = slot.is_busy}, service));
  }
  call.reply(slots);
}

void get_metrics(Call& call) {
  const Service& service = call.service;
  if (!service.options.metrics) throw ApiError(501, "start the server with --metrics for this route");
  call.exchange.reply(200, "text/plain; version=0.0.4",
                      service.metrics.text(service.model.stats(), service.slots.load()));
}

}  // namespace fovea::server
