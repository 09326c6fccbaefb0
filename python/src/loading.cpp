#include <climits>

#include "calls.h"
#include "server/common/field.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::python {
namespace {

constexpr int kMostThreads = 1024;
constexpr double kLargestShare = 1e9;

std::optional<int> read_layers(const server::Field& count) {
  if (!count) return std::nullopt;
  return count.integer(-1) == -1 ? kAllLayers : count.integer(0);
}

/// From a list of sources, or an object of sources and scales.
std::vector<Adapter> read_adapters(const server::Field& lora) {
  std::vector<Adapter> adapters;
  if (lora.is_object()) {
    for (const auto& [source, scale] : lora.members())
      adapters.push_back(
          {source, static_cast<float>(scale.number(-kLargestAdapterScale, kLargestAdapterScale))});
  } else {
    for (const server::Field& source : lora.items()) adapters.push_back({source.text()});
  }
  return adapters;
}

ModelOptions read_model_options(const server::Field& body) {
  ModelOptions options;
  const auto read_count = [&](const char* key, int& count, int least, int most = INT_MAX) {
    if (body[key]) count = body[key].integer(least, most);
  };
  read_count("threads", options.threads, 0, kMostThreads);
  read_count("context", options.context, 0);
  read_count("batch_size", options.batch_rows, 1);
  read_count("kv_tokens", options.kv_tokens, 0);
  read_count("main_gpu", options.main_gpu, -1);
  options.device = body["device"].text_or(options.device);
  options.image_limits = server::read_image_budget(body);
  options.video_limits = server::read_video_budget(body);
  options.chat_template = body["chat_template"].text_or("");
  options.ocr_convention = body["ocr_convention"].text_or("");
  options.projector = body["projector"].text_or("");
  options.finds_projector = body["finds_projector"].flag_or(true);
  options.hub_file = body["hub_file"].text_or("");
  options.quantize = body["quantize"].text_or("");
  options.rope_scaling = body["rope_scaling"].text_or("");
  if (body["rope_scale"]) options.rope_scale = static_cast<float>(body["rope_scale"].number(0, INT_MAX));
  read_count("yarn_original_context", options.yarn_original_context, 0);
  options.offloads_images = body["offloads_images"].flag_or(true);
  if (body["precision"].one_of({"exact", "fast"}, "exact") == "fast") options.precision = Precision::fast;
  options.gpu_layers = read_layers(body["gpu_layers"]);
  options.cpu_moe_layers = read_layers(body["cpu_moe_layers"]);
  if (body["split_mode"].one_of({"layer", "none"}, "layer") == "none") options.split_mode = SplitMode::none;
  for (const server::Field& share : body["tensor_split"].items())
    options.tensor_split.push_back(static_cast<float>(share.number(0, kLargestShare)));
  options.adapters = read_adapters(body["lora"]);
  options.applies_adapters = body["apply_lora"].flag_or(true);
  options.download.offline = body["offline"].flag_or(false);
  options.download.token = body["token"].text_or("");
  return options;
}

}  // namespace

LoadedModel load(const std::filesystem::path& name, const std::string& body, Channel& channel) {
  const server::Field fields = server::Field::parse(body);
  server::ApiOptions api{
      .aliases = {name.string()}, .max_images = INT_MAX, .max_videos = INT_MAX, .embeddings = true};
  api.media.allow_private_addresses = fields["allow_private_urls"].flag_or(false);

  ModelOptions options = read_model_options(fields);
  options.download.stop = channel.stop();
  options.download.on_notice = [&](const std::string& line) { channel.post("notice", line); };
  options.download.on_progress = [&](const DownloadProgress& progress) {
    channel.post_progress("downloading " + progress.file, static_cast<double>(progress.done_bytes),
                          static_cast<double>(progress.total_bytes), "B");
  };
  Model model = Model::load(name.string(), options);
  for (const std::string& warning : model.info().warnings) channel.post("notice", warning);
  api.defaults.sampling = model.info().sampling;
  return {std::move(model), std::move(api)};
}

Json info_json(const ModelInfo& info) {
  Json adapters = Json::array();
  for (const AdapterInfo& adapter : info.adapters) adapters.push(adapter.name);
  return Json::object({{"family", info.family},
                       {"adapters", adapters},
                       {"device", info.device},
                       {"context", info.context},
                       {"embedding_width", info.embedding_width},
                       {"reads_images", info.reads_images},
                       {"reads_video", info.reads_video}});
}

}  // namespace fovea::python
