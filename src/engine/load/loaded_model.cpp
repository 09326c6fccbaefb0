#include "engine/load/loaded_model.h"

#include <algorithm>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/machine.h"
#include "device/devices.h"
#include "engine/load/gpu_plan.h"
#include "engine/load/memory_plan.h"
#include "engine/load/placement.h"
#include "engine/sampling/sampler.h"
#include "models/adapters/adapters.h"
#include "models/gguf/type_mix.h"
#include "models/ocr_conventions.h"
#include "models/rope_options.h"

namespace fovea {
namespace {

// Positions are floats, which count exactly up to here.
constexpr int kLongestContext = 1 << 24;

/// Files disagree on these, and each has been the only one with the right token.
std::vector<TokenId> read_stop_tokens(const ModelFolder& folder, const Config& generation,
                                      const Tokenizer& tokenizer) {
  const Config settings = generation.has("eos_token_id") ? generation : folder.config("config.json");
  std::vector<TokenId> tokens = settings.get<std::vector<int>>("eos_token_id", {});
  const auto special = folder.special_tokens();
  if (const auto end = special.find("eos_token"); end != special.end()) {
    if (const auto id = tokenizer.find(end->second)) tokens.push_back(*id);
  }
  return tokens;
}

bool recommends_sampling(const Config& generation) {
  return generation.has("do_sample") || generation.has("temperature") || generation.has("top_k") ||
         generation.has("top_p") || generation.has("min_p");
}

Sampling read_sampling(const Config& generation) {
  Sampling sampling;
  // The fallbacks are those of transformers.
  if (generation.get("do_sample", false)) {
    sampling = {.temperature = static_cast<float>(generation.get("temperature", 1.0)),
                .top_k = generation.get("top_k", 50),
                .top_p = static_cast<float>(generation.get("top_p", 1.0)),
                .min_p = static_cast<float>(generation.get("min_p", 0.0))};
  }
  if (generation.has("repetition_penalty")) {
    sampling.repeat_penalty = static_cast<float>(generation.get<double>("repetition_penalty"));
    sampling.repeat_last_n = -1;
  }
  try {
    check_sampling(sampling);
  } catch (const Error& error) {
    fail("generation_config.json: {}", error.what());
  }
  return sampling;
}

/// A copy, unless it is one. The file's pages are released as it grows, so the two never add up.
TensorView held_in_memory(const TensorView& stored) {
  if (!stored.file || stored.fp8) return stored.with_data();
  constexpr int kRowsAtOnce = 1024;
  std::vector<std::byte> bytes;
  reserve_in_huge_pages(bytes, stored.row_bytes * stored.rows);
  for (int first = 0; first < stored.rows; first += kRowsAtOnce) {
    const TensorView rows = stored.slice_rows(first, std::min(kRowsAtOnce, stored.rows - first));
    bytes.insert(bytes.end(), rows.data, rows.row(rows.rows));
    rows.release_pages();
  }
  return TensorView::owning(std::move(bytes), stored.type, stored.rows, stored.columns);
}

/// A GPU's memory may run out all the same, and the error then names a smaller split.
template <typename Work>
auto with_smaller_splits(const Split& split, const Work& work) {
  try {
    return work();
  } catch (const EngineFailure& failure) {
    if (split.smaller.empty()) throw;
    throw EngineFailure(failure.cause(), split.smaller);
  }
}

}  // namespace

std::string LoadedModel::device_failure() const {
  for (const auto& gpu : gpus) {
    if (std::string failure = gpu->failure(); !failure.empty()) return failure;
  }
  return {};
}

std::vector<float> LoadedModel::adapter_scales(std::vector<float> wanted) const {
  if (wanted.empty()) wanted = info.adapter_scales;
  if (wanted.size() != info.adapters.size())
    fail("there are {} adapter scales, but the model has {} adapters", wanted.size(), info.adapters.size());
  for (float& scale : wanted) {
    check_adapter_scale(scale);
    if (scale == 0) scale = 0;  // -0 would have cache keys of its own
  }
  return wanted;
}

std::vector<float> LoadedModel::image_adapter_scales(std::vector<float> scales) const {
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (!info.adapters[i].changes_images) scales[i] = 0;
  }
  return scales;
}

void LoadedModel::make_caches() {
  network.decoder.lay_out_state();
  caches.clear();
  for (const StateLayout::Cache& cache : network.decoder.state_layout.caches)
    caches.push_back(cache.device->make_cache(cache.layers_per_block, cache.heads));
}

LoadedModel load_model(const std::string& name, ModelOptions options) {
  if (options.context < 0 || options.context > kLongestContext) {
    fail("the context must be from 0 to {}, not {}", kLongestContext, options.context);
  }
  if (options.kv_tokens < 0)
    fail("the KV cache's size in tokens must be 0 or more, not {}", options.kv_tokens);
  if (options.batch_rows < 1) fail("the batch size must be at least 1, not {}", options.batch_rows);
  const int threads = Runtime::thread_count(options.threads);
  check_split_options(options);
  check_rope_options(options);
  check_video_budget(options.video_limits);
  const std::vector<GpuInfo> candidates =
      usable_gpus(gpus_meant_by(options.gpu_layers == 0 ? "cpu" : options.device), options);

  std::optional<gguf::FileType> quantized;
  if (!options.quantize.empty())
    quantized = gguf::FileType::parse(options.quantize, "the quantisation", true);

  Adapters adapters(options);
  const auto weights_of = [&](const Checkpoint& files) {
    return quantized ? gguf::quantized_weights(files, *quantized, std::make_shared<ThreadPool>(threads))
                     : files.weights;
  };
  const auto split_of = [&](const Weights& weights, const Checkpoint& files, std::uint64_t host_memory) {
    Split split;
    if (!candidates.empty()) {
      split = plan_split(name, measure_model(files, weights, options, &adapters.deltas()), candidates,
                         static_cast<double>(host_memory), options);
    }
    if (!split.gpus.empty()) return split;
    split.host_bytes = packed_bytes(weights, files.family->unused_tensors, options.precision) +
                       embedding_bytes(weights, *files.weights) + adapters.bytes();
    require_memory(name, split.host_bytes, host_memory);
    return split;
  };

  // What is not supported, or is too large, is refused before its weights are downloaded.
  const HeaderCheck check = [&](const Checkpoint& headers) {
    read_sampling(headers.folder.optional_config("generation_config.json"));
    check_rope_options(options, headers);
    split_of(*weights_of(headers), headers, usable_memory());
  };
  Checkpoint checkpoint = Checkpoint::open(name, options, check);
  options = with_ocr_defaults(options, checkpoint, name);
  const Family& family = *checkpoint.family;
  const ModelFolder& folder = checkpoint.folder;
  std::unique_ptr<Tiler> tiler = family.load_tiler != nullptr ? family.load_tiler(folder) : nullptr;
  const int image_tokens = tiler ? tiler->most_tokens(options.image_limits) : 0;

  checkpoint.open_weights(name, options.download, options.chat_template, check);
  apply_rope_options(options, checkpoint);
  const std::shared_ptr<const Weights> weights = weights_of(checkpoint);
  adapters.fit(name, checkpoint, threads);
  const auto memory = std::make_shared<Runtime::MemoryAccount>();
  const std::uint64_t free_memory =
      usable_memory() - std::min<std::uint64_t>(usable_memory(), memory->used_by_other_models());
  const Split split = split_of(*weights, checkpoint, free_memory);
  std::ranges::copy(split.warnings, std::back_inserter(checkpoint.warnings));
  memory->add(static_cast<std::size_t>(split.host_bytes));
  const auto [pool, cpu, gpus] = Runtime::get().open_devices(split.gpus, options);
  const bool uses_gpu = !gpus.empty();
  LoadedModel model{.memory = memory,
                    .pool = pool,
                    .cpu = cpu,
                    .gpus = gpus,
                    .cpu_share = split.cpu_share,
                    .tokenizer = checkpoint.take_tokenizer(),
                    .tiler = std::move(tiler),
                    .may_take_projector = checkpoint.may_take_projector,
                    .prefill_chunk_tokens = options.batch_rows,
                    .image_limits = options.image_limits,
                    .video = VideoSupport(checkpoint),
                    .video_limits = options.video_limits};
  model.device = device_for(model, split, {});
  model.image_device = device_for(model, split, {ModelPart::Kind::images});

  model.format = family.load_format(folder, model.tokenizer, options.chat_template);
  const Config generation = folder.optional_config("generation_config.json");
  model.stop_tokens = read_stop_tokens(folder, generation, model.tokenizer);
  std::ranges::copy(model.format->tokens().stops, std::back_inserter(model.stop_tokens));
  if (model.stop_tokens.empty() && checkpoint.vocabulary)
    fail("{}: tokenizer.ggml.eos_token_id is missing, so no token would end an answer", name);
  if (model.stop_tokens.empty())
    fail("{}: neither generation_config.json nor tokenizer_config.json names a stop token", name);
  with_smaller_splits(split, [&] {
    const auto device = model.lock_device({});
    const auto sinks = [&](const ModelPart& part) -> WeightSink& { return *device_for(model, split, part); };
    model.network = family.load_network(folder, WeightLoader(sinks, *weights, &adapters.deltas()));
    if (model.network.separators) model.separators = model.network.separators(*model.image_device);
  });
  model.info.adapters = adapters.finish(model.network.decoder, checkpoint.warnings);
  // Only a table of per-layer embeddings is read from here on, so the files of other models may be
  // overwritten.
  model.network.decoder.embeddings = held_in_memory(model.network.decoder.embeddings);
  checkpoint.weights->require_unchanged();
  place_layers(model, split);
  model.make_caches();

  const Decoder& decoder = model.network.decoder;
  // A GGUF file's embeddings may end just before the image token, whose own is never read.
  const int last_image_token = decoder.vocabulary_size() - (checkpoint.vocabulary ? 0 : 1);
  if (const TokenId image = model.format->tokens().image; image > last_image_token) {
    fail("{}: the image token {} is outside the model's vocabulary", name, image);
  }
  cpu->reserve_working_memory(working_bytes(decoder, std::max(options.batch_rows, image_tokens)));
  const CachePlan cache =
      uses_gpu ? with_smaller_splits(split, [&] { return plan_gpus(model, split, free_memory, options); })
               : plan_cache(decoder, split.host_bytes, free_memory, options);
  model.kv_budget_bytes = cache.bytes;
  const auto parameters = static_cast<std::int64_t>(decoder.all_weights().elements);
  const bool has_cpu_layers = &decoder.input_device() == cpu.get();
  const bool uses_cpu = split.cpu_share > 0 || (model.tiler && model.image_device == cpu);
  model.info = {.family = folder.config("config.json").get<std::string>("model_type"),
                .device = describe_devices(model, split),
                .threads = model.pool->threads(),
                .context = cache.context,
                .trained_context = decoder.trained_context,
                .vocabulary_size = decoder.vocabulary_size(),
                .embedding_width = decoder.width(),
                .sampling = read_sampling(generation),
                .parameters = parameters,
                .weight_bytes = static_cast<std::int64_t>(decoder.all_weights().bytes),
                .reads_images = model.tiler != nullptr,
                .image_row_width = decoder.image_row_width(),
                .layers = static_cast<int>(decoder.layers.size()),
                .uses_gpu = uses_gpu,
                .precision = uses_cpu ? options.precision : Precision::exact,
                .cache_bits = has_cpu_layers ? options.cache_bits : CacheBits{},
                .recommends_sampling = recommends_sampling(generation),
                .ocr = find_ocr_convention(
                    options.ocr_convention, family,
                    [&](std::string_view token) { return model.tokenizer.find(token).has_value(); }),
                .gpu_layers = split.gpu_layers,
                .cpu_moe_layers = split.cpu_moe_layers,
                .adapters = std::move(model.info.adapters)};
  for (const AdapterInfo& adapter : model.info.adapters)
    model.info.adapter_scales.push_back(options.applies_adapters ? adapter.scale : 0);
  std::map<std::string, std::string> special_tokens = folder.special_tokens();
  model.info.chat_template = model.format->chat_template();
  model.info.reads_video = model.video.reads_video();
  model.info.start_token = special_tokens["bos_token"];
  model.info.format = checkpoint.vocabulary ? "gguf" : "safetensors";
  model.info.warnings = std::move(checkpoint.warnings);
  if (const auto stored = folder.chat_template(); stored && options.chat_template.empty() &&
                                                  !model.info.chat_template.empty() &&
                                                  *stored != model.info.chat_template) {
    model.info.warnings.emplace_back(
        "the file's chat template places no image or cannot be read, so the family's own is used");
  }
  if (uses_gpu && (options.precision == Precision::fast ||
                   std::min(options.cache_bits.keys, options.cache_bits.values) < 16)) {
    model.info.warnings.emplace_back("fast precision and an 8-bit cache apply only to what runs on the CPU");
  }
  model.info.end_token = special_tokens["eos_token"];
  return model;
}

}  // namespace fovea
