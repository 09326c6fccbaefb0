#include "fovea/estimate.h"

#include "engine/load/memory_plan.h"
#include "engine/load/model_size.h"
#include "engine/runtime.h"
#include "models/adapters/adapters.h"
#include "models/checkpoint.h"
#include "models/gguf/type_mix.h"
#include "models/ocr_conventions.h"
#include "models/rope_options.h"
#include "models/video_support.h"

namespace fovea {

ModelEstimate estimate_model(const std::string& name, const ModelOptions& given) {
  Adapters adapters(given);
  Checkpoint files = Checkpoint::open(name, given);
  const ModelOptions options = with_ocr_defaults(given, files, name);
  files.open_weights(name, options.download, options.chat_template);
  apply_rope_options(options, files);
  const Family& family = *files.family;
  std::shared_ptr<const Weights> weights = files.weights;
  if (!options.quantize.empty()) {
    weights =
        gguf::quantized_weights(files, gguf::FileType::parse(options.quantize, "the quantisation", true),
                                std::make_shared<ThreadPool>(1));
  }
  adapters.fit(name, files, Runtime::thread_count(options.threads));
  const ModelSize size = measure_model(files, *weights, options);
  const double bytes = packed_bytes(*weights, family.unused_tensors, options.precision) +
                       size.embedding_bytes + adapters.bytes();

  ModelEstimate estimate{.memory_bytes = static_cast<std::uint64_t>(with_least_working_bytes(bytes)),
                         .family = files.folder.config("config.json").get<std::string>("model_type"),
                         .format = files.vocabulary ? "gguf" : "safetensors",
                         .trained_context = size.trained_context,
                         .reads_images = family.load_tiler != nullptr};
  estimate.reads_video = VideoSupport(files).reads_video();
  estimate.chat_template = files.folder.chat_template().value_or("");
  for (const std::string& tensor : weights->names())
    estimate.parameters += static_cast<std::int64_t>(values_of(weights->shape(tensor)));
  estimate.ocr = find_ocr_convention(options.ocr_convention, family, [&](std::string_view token) {
    return files.take_tokenizer().find(token).has_value();
  });
  return estimate;
}

std::uint64_t memory_of_models() {
  return Runtime::MemoryAccount().used_by_other_models();
}

}  // namespace fovea
