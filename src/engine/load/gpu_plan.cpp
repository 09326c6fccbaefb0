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

// In recurrent states. A running sequence has two, from before and after a pass.
constexpr int kStatesInAChunk = 4;  ///< the snapshots of a prefill, until the prefix cache takes them
constexpr int kLeastSnapshots = 2;
constexpr std::size_t kMostSnapshots = 32;
constexpr int kLeastStates = 2 + kStatesInAChunk + kLeastSnapshots;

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

/// A number of KV blocks for each of a model's caches.
using BlockCounts = std::vector<int>;

void reserve_blocks(Gpu& gpu, LoadedModel& model, const BlockCounts& blocks) {
  for (KvCache& cache : model.caches) gpu.reserve_blocks(cache, 0);
  for (std::size_t i = 0; i < blocks.size(); ++i) gpu.reserve_blocks(model.caches[i], blocks[i]);
}

/// The last `tokens` tokens of each of some sequences of `length`.
struct PassShape {
  int sequences;
  int tokens;
  int length;
};

/// Every sequence and every group of layers takes the first of the `reserved` blocks, again and again if it
/// must.
void dry_run_pass(Gpu& gpu, LoadedModel& model, const BlockCounts& reserved, PassShape shape) {
  constexpr int kMostOutputs = 32;
  const auto [sequences, tokens, length] = shape;
  const Decoder& decoder = model.network.decoder;
  const std::vector<RowLayout> layout(tokens, {.visible = {0, length - 1}});
  const std::vector<int> outputs(std::min(tokens, kMostOutputs));
  BatchSequence sequence{
      .computed_tokens = length - tokens, .layout = layout, .outputs = outputs, .variant = {.adapter = true}};
  for (const StateLayout::CacheGroup& group : decoder.state_layout.groups) {
    std::vector<int>& table = sequence.block_tables.emplace_back(divide_up(length, kKvBlockSize));
    for (int i = 0; i < std::ssize(table); ++i) table[i] = i % reserved[group.cache];
  }
  // A snapshot within a chunk splits it, which takes more memory.
  if (decoder.state_layout.recurrent_bytes > 0) {
    for (const int stop : {std::max(1, tokens - 1), tokens})
      sequence.snapshots[stop] = RecurrentState(decoder.layers.size() + 1);
  }
  const std::size_t rows = static_cast<std::size_t>(sequences) * tokens;
  gpu.dry_run([&] {
    const Tensor x = gpu.upload(view_of(Rows{decoder.width(), std::vector<float>(rows * decoder.width())}));
    ForwardBatch batch{x, std::vector(decoder.deepstack, x), std::vector(shape.sequences, sequence),
                       std::vector<TokenId>(rows)};
    gpu.materialize(decoder.logits(decoder.forward(batch, model.caches, {})));
  });
}

/// Reserves the blocks, and goes through a decode step and a chunk of prefill at the end of a context. Back
/// ends have other kernels for few tokens, and recurrent layers take memory for each sequence.
void dry_run_passes(Gpu& gpu, LoadedModel& model, const BlockCounts& blocks, int pass_tokens, int context) {
  reserve_blocks(gpu, model, blocks);
  for (const int sequences : {1, kUsualContexts}) dry_run_pass(gpu, model, blocks, {sequences, 1, context});
  dry_run_pass(gpu, model, blocks, {1, std::min(pass_tokens, context), context});
}

/// What a context takes of the GPU's memory.
class Needs {
 public:
  Needs(const LoadedModel& model, const ModelOptions& options, int pass_tokens)
      : model_(model),
        options_(options),
        groups_(model.network.decoder.state_layout.groups),
        pass_tokens_(pass_tokens) {}

  /// For this many sequences, or times what the options ask.
  BlockCounts blocks(int context, double contexts = 1) const {
    const int logical_blocks = divide_up(std::max(context, options_.kv_tokens), kKvBlockSize);
    // The scheduler keeps two blocks behind a window, and a pass begins and ends within others.
    constexpr int kBeyondWindow = 4;
    BlockCounts blocks(model_.caches.size());
    for (const auto& [cache, window] : groups_) {
      const bool slides = window > 0 && options_.kv_tokens == 0;
      blocks[cache] +=
          slides ? std::min(logical_blocks, divide_up(window + pass_tokens_, kKvBlockSize) + kBeyondWindow)
                 : logical_blocks;
    }
    for (int& count : blocks) count = static_cast<int>(count * contexts);
    return blocks;
  }

  /// A shared block is copied before its original can go.
  BlockCounts with_spares(BlockCounts blocks) const {
    for (const StateLayout::CacheGroup& group : groups_) blocks[group.cache] += 2;
    return blocks;
  }

  /// Images' tokens, pinned and cached.
  double image_bytes(int context) const {
    if (!model_.tiler) return 0;
    const double cached =
        model_.image_device == model_.device ? static_cast<double>(options_.tile_cache_bytes) : 0;
    return cached + sizeof(float) * static_cast<double>(model_.network.decoder.image_row_width()) * context;
  }

  /// A pass's mask may have columns for every block.
  double bytes_of(const BlockCounts& blocks) const {
    const double mask_bytes = 1.0 * sizeof(std::uint16_t) * kKvBlockSize * pass_tokens_;
    double bytes = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i)
      bytes += blocks[i] * (static_cast<double>(model_.caches[i].block_bytes) + mask_bytes);
    return bytes;
  }

  double bytes(int context) const { return bytes_of(with_spares(blocks(context))) + image_bytes(context); }

 private:
  const LoadedModel& model_;
  const ModelOptions& options_;
  std::vector<StateLayout::CacheGroup> groups_;
  int pass_tokens_;
};

/// Divides `spare` bytes, and the kLeastStates that the GPU has already, between snapshots and running
/// sequences.
void plan_states(Gpu& gpu, LoadedModel& model, const ModelOptions& options, double spare) {
  const std::size_t bytes = model.network.decoder.state_layout.recurrent_bytes;
  if (bytes == 0) return;
  const std::size_t further = static_cast<std::size_t>(std::max(0.0, spare)) / bytes;
  const std::size_t snapshots =
      std::min({kLeastSnapshots + further / 2, kMostSnapshots, options.prefix_cache_bytes / bytes});
  const std::size_t running = kLeastStates + further - kStatesInAChunk - snapshots;
  model.snapshot_budget_bytes = snapshots * bytes;
  model.running_state_budget_bytes = running * bytes;
  // More running sequences are rare, and take their memory when they come.
  const std::size_t usual = std::min<std::size_t>(running, 2 * kUsualContexts);
  gpu.reserve_states(static_cast<int>(kStatesInAChunk + snapshots + usual));
}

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
  dry_run_passes(gpu, model, BlockCounts(model.caches.size(), divide_up(pass_tokens, kKvBlockSize)),
                 pass_tokens, pass_tokens);
  reserve_blocks(gpu, model, {});
  gpu.reserve_states(kLeastStates);
  gpu.reserve_working_memory(0);

  const Needs needs(model, options, pass_tokens);
  const double room = static_cast<double>(gpu.free_bytes()) - kDriverBytes;
  // Without further recurrent states, requests would run one at a time. They come before a long default
  // context.
  const double state_share =
      std::min(room / 4, 2.0 * kMostSnapshots * static_cast<double>(decoder.state_layout.recurrent_bytes));
  while (options.context == 0 && context > kKvBlockSize && needs.bytes(context) > room - state_share)
    context = (context - 1) / kKvBlockSize * kKvBlockSize;
  if (needs.bytes(context) > room) {
    fail({remedy::lower(Setting::context), remedy::lower(Setting::batch_rows),
          remedy::lower(Setting::kv_tokens), remedy::set(Setting::quantize), remedy::use_cpu()},
         "a context of {} needs {:.1f} GB beside the weights, but the GPU has {:.1f} GB left", context,
         needs.bytes(context) / 1e9, std::max(0.0, room) / 1e9);
  }

  // A device also limits the size of one tensor, which only a dry run shows.
  for (int contexts = options.kv_tokens == 0 ? kUsualContexts : 1;;) {
    const double spare = room - needs.bytes(context);
    const double one_context = needs.bytes_of(needs.blocks(context));
    const double further = std::clamp((spare - state_share) / one_context, 0.0, contexts - 1.0);
    const BlockCounts blocks = needs.blocks(context, 1 + further);
    try {
      plan_states(gpu, model, options, spare - further * one_context);
      dry_run_passes(gpu, model, needs.with_spares(blocks), pass_tokens, context);
      gpu.reserve_working_memory(static_cast<std::size_t>(needs.image_bytes(context)));
      for (std::size_t i = 0; i < blocks.size(); ++i)
        model.cache_capacities.push_back(blocks[i] * model.caches[i].block_bytes);
      return {context, std::reduce(model.cache_capacities.begin(), model.cache_capacities.end())};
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
