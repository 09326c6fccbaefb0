// The routes that list, load and unload models.

#include <algorithm>

#include "base/percent_encoding.h"
#include "server/common/endpoints.h"

namespace fovea::server {
namespace {

constexpr int kBytePairVocabulary = 2;  // in llama.cpp's numbering

/// `first`, and `second` too if the model reads images.
Json with_images(const ServedModel& model, const char* first, const char* second) {
  return model.reads_images ? Json::array({first, second}) : Json::array({first});
}

Json input_modalities(const ServedModel& model) {
  Json list = with_images(model, "text", "image");
  if (model.reads_video) list.push("video");
  return list;
}

Json load_status_json(const ServedModel& model) {
  constexpr const char* kWords[] = {"unloaded", "loading", "loaded"};
  Json status = Json::object({{"value", kWords[static_cast<int>(model.status)]}});
  if (model.has_failed) status.add("failed", true);
  return status;
}

Json model_meta_json(const ServedModel& model) {
  Json meta = Json::object({{"vocab_type", kBytePairVocabulary}, {"n_ctx_train", model.trained_context}});
  if (!model.info) return meta;
  return meta.add("n_vocab", model.info->vocabulary_size)
      .add("n_ctx", model.info->context)
      .add("n_embd", model.info->embedding_width)
      .add("n_params", model.info->parameters)
      .add("size", model.info->weight_bytes);
}

Json openai_model_json(const ServedModel& model) {
  return Json::object({{"id", model.id},
                       {"aliases", Json::array_of(model.aliases)},
                       {"tags", Json::array()},
                       {"object", "model"},
                       {"created", std::chrono::system_clock::to_time_t(model.modified)},
                       {"owned_by", "llamacpp"},  // clients choose their dialect by it
                       {"parent", model.parent.empty() ? Json() : Json(model.parent)},
                       {"status", load_status_json(model)},
                       {"architecture", Json::object({{"input_modalities", input_modalities(model)},
                                                      {"output_modalities", Json::array({"text"})}})},
                       {"document_model", model.is_document_model},
                       {"meta", model_meta_json(model)}});
}

/// llama-server lists each model a second time, in Ollama's form.
Json second_model_json(const ServedModel& model) {
  Json details = Json::object(
      {{"format", model.format}, {"family", model.family}, {"families", Json::array({model.family})}});
  for (const char* blank : {"parent_model", "parameter_size", "quantization_level"}) details.add(blank, "");
  Json object = Json::object({{"name", model.id},
                              {"model", model.id},
                              {"type", "model"},
                              {"tags", Json::array()},
                              {"capabilities", with_images(model, "completion", "multimodal")},
                              {"details", details}});
  for (const char* blank : {"modified_at", "size", "digest", "description", "parameters"})
    object.add(blank, "");
  return object;
}

}  // namespace

void get_models(RouterCall& call) {
  Json first = Json::array();
  Json second = Json::array();
  for (const ServedModel& model : call.router.models()) {
    first.push(openai_model_json(model));
    second.push(second_model_json(model));
  }
  call.reply(Json::object({{"object", "list"}, {"data", first}, {"models", second}}));
}

void get_model(RouterCall& call) {
  const std::string id =
      percent_decoded(call.exchange.request().path.substr(std::string_view("/v1/models/").size()));
  if (id.empty() || (call.router.options() == nullptr &&
                     std::ranges::count(call.router.find({.name = id}).aliases, id) == 0))
    throw ApiError(404, "no model has that id: /v1/models lists what is served");
  call.reply(openai_model_json(call.router.find({.name = id})));
}

void post_load_model(RouterCall& call) {
  constexpr std::chrono::milliseconds kForEver{-1};
  call.answer_with({.name = call.body()["model"].text(), .keep_alive = kForEver, .autoload = true},
                   [](Call& loaded) {
                     loaded.reply(Json::object({{"success", true}}));
                   });
}

void post_unload_model(RouterCall& call) {
  const std::string& name = call.body()["model"].text();
  if (call.router.options() == nullptr)
    throw ApiError(400, "a server that was started with -m keeps its model");
  call.router.unload(name, call.exchange.stop());
  call.reply(Json::object({{"success", true}}));
}

}  // namespace fovea::server
