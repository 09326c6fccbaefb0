#include "server/router/single_model.h"

#include <algorithm>

#include "base/error.h"
#include "fovea/documents/reader.h"

namespace fovea::server {

SingleModel::SingleModel(Model model, ApiOptions options)
    : service_(std::make_shared<Service>(std::move(model), std::move(options))) {
  for (const AdapterInfo& adapter : service_->model.info().adapters) {
    if (std::ranges::count(api().aliases, adapter.name) > 0)
      fail("the model and an adapter are both called {}; use --lora NAME={}", adapter.name, adapter.source);
  }
}

std::vector<ServedModel> SingleModel::models() {
  std::vector all{find({})};
  for (const AdapterInfo& adapter : service_->model.info().adapters)
    all.push_back(find({.name = adapter.name}));
  return all;
}

ServedModel SingleModel::find(const ModelChoice& choice) {
  const ModelInfo& info = service_->model.info();
  ServedModel model{{.id = service_->model_id(),
                     .family = info.family,
                     .format = info.format,
                     .file_bytes = static_cast<std::uint64_t>(info.weight_bytes),
                     .modified = loaded_,
                     .parameters = info.parameters,
                     .trained_context = info.trained_context,
                     .reads_images = info.reads_images,
                     .reads_video = info.reads_video,
                     .is_document_model = documents::Reader::is_document_model(service_->model)}};
  model.aliases = service_->options.aliases;
  model.status = ServedModel::Status::loaded;
  model.info = info;
  model.memory_bytes = model.file_bytes + service_->cache_bytes();
  if (const AdapterInfo* adapter = adapter_named(info, choice.name)) {
    model.parent = std::exchange(model.id, adapter->name);
    model.aliases = {adapter->name};
  }
  return model;
}

}  // namespace fovea::server
