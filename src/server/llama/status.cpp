#include <algorithm>

#include "fovea/documents/reader.h"
#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/common/reply/parts.h"
#include "server/common/request/settings.h"

namespace fovea::server {
namespace {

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

void reply_with_props(Call& call) {
  const ApiOptions& options = call.service.options;
  const ModelInfo& info = call.service.model.info();
  const Json defaults =
      Json::object({{"params", settings_json(default_settings(options))}, {"n_ctx", info.context}});
  Json adapters = Json::array();
  for (const AdapterInfo& adapter : info.adapters) adapters.push(adapter.name);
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
                                                        {"video", call.service.model.info().reads_video}})},
                           {"document_model", documents::Reader::is_document_model(call.service.model)},
                           {"adapters", adapters},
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

Json router_props(Router& router) {
  Json ocr_model;
  try {
    ocr_model = router.find({.reads_documents = true}).id;
  } catch (const ApiError&) {  // no model reads images
  }
  const ApiOptions& options = router.api();
  return Json::object({{"role", "router"},
                       {"max_instances", router.options()->max_models},
                       {"models_autoload", router.options()->autoloads},
                       {"ocr_model", ocr_model},
                       {"media_marker", options.media_marker},
                       {"build_info", fingerprint()},
                       {"endpoint_slots", options.slots},
                       {"endpoint_props", false},
                       {"endpoint_metrics", options.metrics}});
}

/// Visits the model that the query names, or else all. It loads none.
void visit_named(RouterCall& call, const Router::Visitor& visitor) {
  const std::string name = call.model_name();
  const std::string wanted = name.empty() ? "" : call.router.find({.name = name}).id;
  call.router.visit([&](const std::string& id, const Service* service, const Metrics& metrics) {
    if (wanted.empty() || id == wanted) visitor(id, service, metrics);
  });
}

}  // namespace

void get_health(RouterCall& call) {
  call.router.visit([](const std::string&, const Service* service, const Metrics&) {
    if (service == nullptr) return;
    if (const std::string failure = service->model.stats().device_failure; !failure.empty())
      throw ApiError(503, failure);
  });
  call.reply(Json::object({{"status", "ok"}}));
}

void get_props(RouterCall& call) {
  const std::string name = call.model_name();
  if (name.empty() && call.router.options() != nullptr) return call.reply(router_props(call.router));
  call.answer_with({.name = name}, reply_with_props);
}

void get_slots(RouterCall& call) {
  if (!call.router.api().slots) throw ApiError(501, "this route was switched off with --no-slots");
  const Request& request = call.exchange.request();
  Json slots = Json::array();
  std::vector<bool> are_busy;
  visit_named(call, [&](const std::string& model, const Service* service, const Metrics&) {
    if (service == nullptr) return;
    for (int id = 0; const SlotState& slot : service->slots.states()) {
      const SlotState shown = slot.key == request.key ? slot : SlotState{.is_busy = slot.is_busy};
      Json object = slot_json(id++, shown, *service);
      slots.push(call.router.options() != nullptr ? object.add("model", model) : object);
      are_busy.push_back(slot.is_busy);
    }
  });
  const bool is_full = !are_busy.empty() && std::ranges::count(are_busy, false) == 0;
  if (is_full && request.query.contains("fail_on_no_slot") && call.query("fail_on_no_slot") != "0")
    throw ApiError(503, "no slot is available");
  call.reply(slots);
}

void get_metrics(RouterCall& call) {
  if (!call.router.api().metrics) throw ApiError(501, "start the server with --metrics for this route");
  // As in llama-server, one model's figures have no label.
  const bool has_labels = call.router.options() != nullptr && call.model_name().empty();
  std::vector<Metrics::Source> sources;
  if (has_labels) sources.push_back({.metrics = &call.router.metrics()});
  visit_named(call, [&](const std::string& id, const Service* service, const Metrics& metrics) {
    const bool is_loaded = service != nullptr;
    sources.push_back({.metrics = &metrics,
                       .model = has_labels ? id : "",
                       .is_loaded = is_loaded,
                       .stats = is_loaded ? service->model.stats() : ModelStats{},
                       .load = is_loaded ? service->slots.load() : Slots::Load{}});
  });
  call.exchange.reply(200, "text/plain; version=0.0.4", Metrics::text(sources));
}

}  // namespace fovea::server
