#include "engine/load/gpu_plan.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/media/tile_batcher.h"
#include "nn/table_cache.h"

namespace fovea {
namespace {

constexpr int kUsualContexts = 4;  ///< that the cache holds, unless the options say otherwise

// In recurrent states. A running sequence has two, from before and after a pass.
constexpr int kStatesInAChunk = 4;  ///< the snapshots of a prefill, until the prefix cache takes them
constexpr int kLeastSnapshots = 2;
constexpr std::size_t kMostSnapshots = 32;
static_assert(kLeastStates == 2 + kStatesInAChunk + kLeastSnapshots);

/// Null for the CPU.
Gpu* as_gpu(Device* device) {
  return dynamic_cast<Gpu*>(device);
}

void dry_run_on(std::span<const std::shared_ptr<Gpu>> gpus, const std::function<void()>& work) {
  if (gpus.empty()) return work();
  gpus.front()->dry_run([&] { dry_run_on(gpus.subspan(1), work); });
}

/// The CPU has no dry runs, so its experts are left out.
Decoder without_host_experts(Decoder decoder) {
  const auto leave_out = [](DecoderLayer& layer) {
    std::optional<MixtureOfExperts>& moe = layer.feed_forward.moe;
    if (moe && moe->run_on_host) moe->run_on_host = [](const Rows& input, const Rows&) { return input; };
  };
  std::ranges::for_each(decoder.layers, leave_out);
  if (decoder.mtp) leave_out(decoder.mtp->layer);
  return decoder;
}

/// A pass takes most memory with every adapter on.
std::vector<float> all_adapters_on(const LoadedModel& model) {
  return std::vector<float>(model.info.adapters.size(), 1);
}

void dry_run_tower(Gpu& gpu, const LoadedModel& model) {
  const std::vector<Tile> tiles = fullest_pass(model);
  std::vector<const Tile*> pointers;
  for (const Tile& tile : tiles) pointers.push_back(&tile);
  const LoraScope adapters(all_adapters_on(model));
  gpu.dry_run([&] { model.network.encoder->encode(gpu, pointers, {}); });
}

/// A number of KV blocks for each of a model's caches.
using BlockCounts = std::vector<int>;

Device* device_of_cache(const LoadedModel& model, std::size_t cache) {
  return model.network.decoder.state_layout.caches[cache].device;
}

void reserve_blocks(LoadedModel& model, const BlockCounts& blocks) {
  const auto reserve = [&](std::size_t cache, int count) {
    if (Gpu* gpu = as_gpu(device_of_cache(model, cache))) gpu->reserve_blocks(model.caches[cache], count);
  };
  for (std::size_t i = 0; i < model.caches.size(); ++i) reserve(i, 0);
  for (std::size_t i = 0; i < blocks.size(); ++i) reserve(i, blocks[i]);
}

/// The last `tokens` tokens of each of some sequences of `length`.
struct PassShape {
  int sequences;
  int tokens;
  int length;
};

/// Every sequence and every group of layers takes the first of the `reserved` blocks, again and again if it
/// must.
void dry_run_pass(LoadedModel& model, const BlockCounts& reserved, PassShape shape) {
  constexpr int kMostOutputs = 32;
  const auto [sequences, tokens, length] = shape;
  const Decoder decoder = without_host_experts(model.network.decoder);
  const std::vector<RowLayout> layout(tokens, {.visible = {0, length - 1}});
  const std::vector<int> outputs(std::min(tokens, kMostOutputs));
  BatchSequence sequence{.computed_tokens = length - tokens,
                         .layout = layout,
                         .outputs = outputs,
                         .variant = {.adapter = true, .adapter_scales = all_adapters_on(model)}};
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
  const auto cpu_layers = std::ranges::count(decoder.layers, model.cpu.get(), &DecoderLayer::device);
  dry_run_on(model.gpus, [&] {
    const Tensor x = decoder.input_device().upload(
        view_of(Rows{decoder.width(), std::vector<float>(rows * decoder.width())}));
    ForwardBatch batch{x, std::vector(decoder.deepstack, x), std::vector(shape.sequences, sequence),
                       std::vector<TokenId>(rows)};
    batch.skipped_layers = static_cast<int>(cpu_layers);
    decoder.output_device().materialize(
        decoder.logits(decoder.forward(batch, model.caches, {}), batch, 0).all);
  });
}

/// Reserves the blocks, and goes through a decode step and a chunk of prefill at the end of a context. Back
/// ends have other kernels for few tokens, and recurrent layers take memory for each sequence.
void dry_run_passes(LoadedModel& model, const BlockCounts& blocks, int pass_tokens, int context) {
  reserve_blocks(model, blocks);
  for (const int sequences : {1, kUsualContexts}) dry_run_pass(model, blocks, {sequences, 1, context});
  dry_run_pass(model, blocks, {1, std::min(pass_tokens, context), context});
}

/// What a context takes of each device's memory.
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

  /// Images' tokens, pinned and cached, and the tower's tables.
  double image_bytes(const Device& device, int context) const {
    if (!model_.tiler) return 0;
    const Decoder& decoder = model_.network.decoder;
    const double pinned = sizeof(float) * static_cast<double>(decoder.image_row_width()) * context;
    const auto cached = static_cast<double>(options_.tile_cache_bytes + TableCache::kMostBytes);
    return (model_.image_device.get() == &device ? cached : 0) +
           (&decoder.input_device() == &device ? pinned : 0);
  }

  /// On a GPU, a block also takes room in a pass's masks, or in attention's copy of a long sequence.
  double bytes_of(const Device& device, const BlockCounts& blocks) const {
    const double mask_bytes =
        &device == model_.cpu.get() ? 0 : 1.0 * sizeof(std::uint16_t) * kKvBlockSize * pass_tokens_;
    double bytes = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (device_of_cache(model_, i) == &device)
        bytes += blocks[i] * (static_cast<double>(model_.caches[i].block_bytes) + mask_bytes);
    }
    return bytes;
  }

  double bytes(const Device& device, int context) const {
    return bytes_of(device, with_spares(blocks(context))) + image_bytes(device, context);
  }

 private:
  const LoadedModel& model_;
  const ModelOptions& options_;
  std::vector<StateLayout::CacheGroup> groups_;
  int pass_tokens_;
};

/// What a device has left for the state of its layers, in bytes.
struct DeviceRoom {
  Device* device;
  double free;
  double state_bytes;  ///< of one recurrent state

  /// Without further recurrent states, requests would run one at a time. They come before a long default
  /// context.
  double state_share() const { return std::min(free / 4, 2.0 * kMostSnapshots * state_bytes); }
};

/// The GPUs, which have kLeastStates already, and the CPU if it has layers.
std::vector<DeviceRoom> rooms_of(const LoadedModel& model, double host_bytes) {
  const Decoder& decoder = model.network.decoder;
  const auto state_bytes = [&](const Device* device) {
    std::size_t bytes = 0;
    for (const DecoderLayer& layer : decoder.layers)
      bytes += layer.device == device ? layer.mixer->state().recurrent_bytes : 0;
    return static_cast<double>(bytes);
  };
  std::vector<DeviceRoom> rooms;
  for (const auto& gpu : model.gpus)
    rooms.push_back(
        {gpu.get(), static_cast<double>(gpu->free_bytes()) - kDriverBytes, state_bytes(gpu.get())});
  if (Device* cpu = model.cpu.get(); &decoder.input_device() == cpu) {
    const double left = host_bytes - kLeastStates * state_bytes(cpu);
    rooms.push_back({cpu, std::max(left - kActivationsAndSystem, left / 2), state_bytes(cpu)});
  }
  return rooms;
}

/// Divides the recurrent states that every device has room for between snapshots and running sequences.
void plan_states(LoadedModel& model, std::span<const DeviceRoom> rooms, const ModelOptions& options) {
  const std::size_t bytes = model.network.decoder.state_layout.recurrent_bytes;
  if (bytes == 0) return;
  std::size_t further = INT_MAX;
  for (const DeviceRoom& room : rooms) {
    if (room.state_bytes > 0)
      further = std::min(further, static_cast<std::size_t>(std::max(0.0, room.free) / room.state_bytes));
  }
  const std::size_t snapshots =
      std::min({kLeastSnapshots + further / 2, kMostSnapshots, options.prefix_cache_bytes / bytes});
  const std::size_t running = kLeastStates + further - kStatesInAChunk - snapshots;
  model.snapshot_budget_bytes = snapshots * bytes;
  model.running_state_budget_bytes = running * bytes;
  // More running sequences are rare, and take their memory when they come.
  const std::size_t usual = std::min<std::size_t>(running, 2 * kUsualContexts);
  for (const auto& gpu : model.gpus)
    gpu->reserve_states(static_cast<int>(kStatesInAChunk + snapshots + usual));
}

/// Shrinks a default context to what every device has room for, and refuses a chosen one.
int fit_context(int context, const Needs& needs, std::span<const DeviceRoom> rooms, const Split& split,
                const ModelOptions& options) {
  for (const DeviceRoom& room : rooms) {
    const auto bytes = [&] { return needs.bytes(*room.device, context); };
    while (options.context == 0 && context > kKvBlockSize && bytes() > room.free - room.state_share())
      context = (context - 1) / kKvBlockSize * kKvBlockSize;
    if (bytes() <= room.free) continue;
    const bool is_gpu = as_gpu(room.device) != nullptr;
    std::vector<Remedy> remedies = is_gpu ? split.smaller : std::vector<Remedy>();
    remedies.insert(remedies.end(),
                    {remedy::lower(Setting::context), remedy::lower(Setting::batch_rows),
                     remedy::lower(Setting::kv_tokens), remedy::set(Setting::quantize), remedy::use_cpu()});
    fail(remedies, "a context of {} needs {:.1f} GB beside the weights, but the {} has {:.1f} GB left",
         context, bytes() / 1e9, is_gpu ? "GPU" : "host", std::max(0.0, room.free) / 1e9);
  }
  return context;
}

/// Gives the caches up to `contexts` contexts, and recurrent states what is left. Returns the caches' blocks.
BlockCounts share_out(LoadedModel& model, const Needs& needs, std::vector<DeviceRoom> rooms, int context,
                      int contexts, const ModelOptions& options) {
  const auto one_context = [&](const DeviceRoom& room) {
    return needs.bytes_of(*room.device, needs.blocks(context));
  };
  double further = contexts - 1;
  for (DeviceRoom& room : rooms) {
    const double state_share = room.state_share();
    room.free -= needs.bytes(*room.device, context);
    if (one_context(room) > 0)
      further = std::clamp((room.free - state_share) / one_context(room), 0.0, further);
  }
  for (DeviceRoom& room : rooms) room.free -= further * one_context(room);
  plan_states(model, rooms, options);
  return needs.blocks(context, 1 + further);
}

}  // namespace

CachePlan plan_gpus(LoadedModel& model, const Split& split, std::uint64_t host_memory,
                    const ModelOptions& options) {
  const auto device = model.lock_device({});
  const Decoder& decoder = model.network.decoder;
  int context = chosen_context(options, decoder.trained_context);
  int pass_tokens = options.batch_rows;
  if (model.tiler) {
    const ImagePlan plan = model.tiler->largest_plan(options.image_limits);
    if (Gpu* gpu = as_gpu(model.image_device.get())) dry_run_tower(*gpu, model);
    // A tile whose tokens all see each other runs whole, with a few markers.
    constexpr int kMarkers = 16;
    pass_tokens = std::max(pass_tokens, plan.tokens() / static_cast<int>(plan.tiles.size()) + kMarkers);
  }
  pass_tokens = std::min(pass_tokens, context);
  dry_run_passes(model, BlockCounts(model.caches.size(), divide_up(pass_tokens, kKvBlockSize)), pass_tokens,
                 pass_tokens);
  reserve_blocks(model, {});
  for (const auto& gpu : model.gpus) {
    gpu->reserve_states(kLeastStates);
    gpu->reserve_working_memory(0);
  }

  const Needs needs(model, options, pass_tokens);
  const std::vector<DeviceRoom> rooms = rooms_of(model, static_cast<double>(host_memory) - split.host_bytes);
  context = fit_context(context, needs, rooms, split, options);

  // A device also limits the size of one tensor, which only a dry run shows.
  for (int contexts = options.kv_tokens == 0 ? kUsualContexts : 1;;) {
    try {
      const BlockCounts blocks = share_out(model, needs, rooms, context, contexts, options);
      dry_run_passes(model, needs.with_spares(blocks), pass_tokens, context);
      for (const auto& gpu : model.gpus)
        gpu->reserve_working_memory(static_cast<std::size_t>(needs.image_bytes(*gpu, context)));
      model.memory->add(static_cast<std::size_t>(needs.bytes_of(*model.cpu, blocks)));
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
