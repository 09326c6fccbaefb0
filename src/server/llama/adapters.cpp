// /lora-adapters. Only a server that was started with -m can have any.

#include "server/common/endpoints.h"

namespace fovea::server {
namespace {

void list_adapters(Call& call) {
  const ModelInfo& model = call.service.model.info();
  const int key = call.exchange.request().key;
  const std::vector<float> scales = call.service.usual_adapter_scales.of(key, model);
  Json list = Json::array();
  for (int id = 0; id < std::ssize(scales); ++id) {
    const AdapterInfo& adapter = model.adapters[id];
    // As in /props, only a client with a key sees a path.
    list.push(Json::object({{"id", id},
                            {"path", key != 0 ? adapter.source : adapter.name},
                            {"scale", scales[id]},
                            {"name", adapter.name}}));
  }
  call.reply(list);
}

}  // namespace

void get_lora_adapters(RouterCall& call) {
  if (call.router.options() != nullptr) return call.reply(Json::array());
  call.answer_with({}, list_adapters);
}

void post_lora_adapters(RouterCall& call) {
  const Field list = Field::parse(call.exchange.request().body);
  if (!list.is_array()) list.refuse("must be an array of objects with an id and a scale");
  const Json success = Json::object({{"success", true}});
  if (call.router.options() != nullptr) {
    read_adapter_scales(list, {});  // for its refusal
    return call.reply(success);
  }
  call.answer_with({}, [&](Call& served) {
    served.service.usual_adapter_scales.set(call.exchange.request().key,
                                            read_adapter_scales(list, served.service.model.info()));
    served.reply(success);
  });
}

}  // namespace fovea::server
