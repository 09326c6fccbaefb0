#include "engine/load/gpu_plan.h"

#include <strings.h>

#include <algorithm>

#include <numeric>

#include "base/error.h"
#include "base/numbers.h"

namespace fovea {
namespace {

// For the driver, and for the buffers that ggml's back ends take on their own.
constexpr double kDriverBytes = 400e6;
constexpr int kUsualContexts = 4;  ///< that the cache holds, unless the options say otherwise

void dry_run_image(Gpu& gpu, const LoadedModel& model, const ImagePlan& plan) {
  std::vector<Tile> tiles;
  long pixels = 0;
  for (const Rect& place : plan.tiles) {
    if (pixels >= gpu.pixels_per_pass()) break;
    const long area = long{place.width} * place.height;
    tiles.push_back({{place.width, place.height}, std::vector<std::uint8_t>(3 * area)});
    pixels += area;
  }
  std::vector<const Tile*> pointers;
  for (const Tile& tile : tiles) pointers.push_back(&tile);
  gpu.dry_run([&] { model.network.encoder->encode(gpu, pointers, {}); });
}

/// The last `tokens` tokens of a sequence of `length`, with every group of layers in the first blocks.
void dry_run_pass(Gpu& gpu, LoadedModel& model, int tokens, int length) {
  constexpr int kMostOutputs = 32;
  const Decoder& decoder = model.network.decoder;
  std::vector<int> blocks(divide_up(length, kKvBlockSize));
  std::iota(blocks.begin(), blocks.end(), 0);
  const std::vector<RowLayout> layout(tokens, {.visible = {0, length - 1}});
  std::vector<int> outputs(std::min(tokens, kMostOutputs));
  gpu.dry_run([&] {
    const Tensor x = gpu.upload(
        view_of(Rows{decoder.width(), std::vector<float>(std::size_t{1} * tokens * decoder.width())}));
    ForwardBatch batch{x,
                       std::vector(decoder.deepstack, x),
                       {{.block_tables = {decoder.state_layout.groups.size(), blocks},
                         .computed_tokens = length - tokens,
                         .layout = layout,
                         .outputs = outputs,
                         .variant = {.adapter = true}}}};
    gpu.materialize(decoder.logits(decoder.forward(batch, model.caches, {})));
  });
}

/// Every cache gets room for all the blocks, so that none runs out while the scheduler's budget lasts.
void reserve_blocks(Gpu& gpu, LoadedModel& model, int blocks) {
  for (KvCache& cache : model.caches) gpu.reserve_blocks(cache, blocks);
}

/// What a context takes of the GPU's memory.
class Needs {
 public:
  Needs(const LoadedModel& model, const ModelOptions& options, int pass_tokens)
      : model_(model),
        options_(options),
        groups_(model.network.decoder.state_layout.groups),
        pass_tokens_(pass_tokens) {}

  /// For one sequence, or for what the options ask.
  int least_blocks(int context) const {
    const int logical_blocks = divide_up(std::max(context, options_.kv_tokens), kKvBlockSize);
    // The scheduler keeps two blocks behind a window, and a pass begins and ends within others.
    constexpr int kBeyondWindow = 4;
    int blocks = 0;
    for (const auto& [cache, window] : groups_) {
      const bool slides = window > 0 && options_.kv_tokens == 0;
      blocks += slides
                    ? std::min(logical_blocks, divide_up(window + pass_tokens_, kKvBlockSize) + kBeyondWindow)
                    : logical_blocks;
    }
    return std::max(blocks, logical_blocks);
  }

  /// A shared block is copied before its original can go.
  int spare_blocks() const { return 2 * static_cast<int>(groups_.size()); }

  /// Images' tokens, pinned and cached.
  double image_bytes(int context) const {
    if (!model_.tiler) return 0;
    const double cached =
        model_.image_device == model_.device ? static_cast<double>(options_.tile_cache_bytes) : 0;
    return cached + sizeof(float) * static_cast<double>(model_.network.decoder.image_row_width()) * context;
  }

  /// A pass's mask may have columns for every block.
  double bytes_per_block() const {
    std::size_t bytes = 0;
    for (const KvCache& cache : model_.caches) bytes += cache.block_bytes;
    return static_cast<double>(bytes) + 1.0 * sizeof(std::uint16_t) * kKvBlockSize * pass_tokens_;
  }

  double bytes(int context) const {
    return bytes_per_block() * (least_blocks(context) + spare_blocks()) + image_bytes(context);
  }

 private:
  const LoadedModel& model_;
  const ModelOptions& options_;
  std::vector<StateLayout::CacheGroup> groups_;
  int pass_tokens_;
};

}  // namespace

const GpuInfo* choose_gpu(const std::string& model, std::span<const GpuInfo> gpus, double weight_bytes,
                          const ModelOptions& options, std::vector<std::string>& warnings) {
  if (gpus.empty()) return nullptr;
  const bool is_named = strcasecmp(options.device.c_str(), "auto") != 0;
  // Without the tower, what fits is only known by trying.
  if (is_named && !options.offloads_images) return &gpus.front();

  constexpr double kWorkingShare = 0.1;
  constexpr double kLeastWorkingBytes = 1e9;
  const double working = is_named ? 0 : std::max(kLeastWorkingBytes, kWorkingShare * weight_bytes);
  const double needed = weight_bytes + kDriverBytes + working;
  for (const GpuInfo& gpu : gpus) {
    if (needed <= static_cast<double>(gpu.free_bytes)) return &gpu;
  }
  const GpuInfo& best = gpus.front();
  const std::string shortage =
      fmt::format("{} needs at least {:.1f} GB, but the GPU {} has {:.1f} GB free", model, needed / 1e9,
                  best.name, static_cast<double>(best.free_bytes) / 1e9);
  if (is_named) {
    fail({remedy::set(Setting::quantize), remedy::unset(Setting::offloads_images), remedy::use_cpu()}, "{}",
         shortage);
  }
  warnings.push_back(fmt::format(
      "{}, so it runs on the CPU; quantising may make it fit, and naming the device {} tries anyway",
      shortage, best.name));
  return nullptr;
}

CachePlan plan_gpu(Gpu& gpu, LoadedModel& model, const ModelOptions& options) {
  const auto device = model.lock_device({});
  const Decoder& decoder = model.network.decoder;
  int context = chosen_context(options, decoder.trained_context);
  int pass_tokens = options.batch_rows;
  if (model.tiler) {
    const ImagePlan plan = model.tiler->largest_plan(options.image_limits);
    if (model.image_device == model.device) dry_run_image(gpu, model, plan);
    // A tile whose tokens all see each other runs whole, with a few markers.
    constexpr int kMarkers = 16;
    pass_tokens = std::max(pass_tokens, plan.tokens() / static_cast<int>(plan.tiles.size()) + kMarkers);
  }
  pass_tokens = std::min(pass_tokens, context);
  reserve_blocks(gpu, model, divide_up(pass_tokens, kKvBlockSize));
  dry_run_pass(gpu, model, pass_tokens, pass_tokens);
  reserve_blocks(gpu, model, 0);
  gpu.reserve_working_memory(0);

  const Needs needs(model, options, pass_tokens);
  const double room = static_cast<double>(gpu.free_bytes()) - kDriverBytes;
  while (options.context == 0 && context > kKvBlockSize && needs.bytes(context) > room)
    context = (context - 1) / kKvBlockSize * kKvBlockSize;
  if (needs.bytes(context) > room) {
    fail({remedy::lower(Setting::context), remedy::lower(Setting::batch_rows),
          remedy::lower(Setting::kv_tokens), remedy::set(Setting::quantize), remedy::use_cpu()},
         "a context of {} needs {:.1f} GB beside the weights, but the GPU has {:.1f} GB left", context,
         needs.bytes(context) / 1e9, std::max(0.0, room) / 1e9);
  }

  // A device also limits the size of one tensor, which only a dry run shows.
  for (int contexts = options.kv_tokens == 0 ? kUsualContexts : 1;;) {
    const int least = needs.least_blocks(context);
    const double further = (room - needs.bytes(context)) / needs.bytes_per_block();
    const int blocks = least + static_cast<int>(std::min(further, (contexts - 1.0) * least));
    try {
      reserve_blocks(gpu, model, blocks + needs.spare_blocks());
      dry_run_pass(gpu, model, std::min(pass_tokens, context), context);
      gpu.reserve_working_memory(static_cast<std::size_t>(needs.image_bytes(context)));
      return {context, blocks * std::ranges::min(model.caches, {}, &KvCache::block_bytes).block_bytes};
    } catch (const EngineFailure&) {
      if (options.context == 0 && context / 2 >= pass_tokens) {
        context /= 2;
      } else if (contexts > 1) {
        contexts /= 2;
      } else {
        throw;
      }
    }
  }
}

}  // namespace fovea
