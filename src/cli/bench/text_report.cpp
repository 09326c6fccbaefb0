#include <fmt/core.h>

#include "cli/bench/results.h"

namespace fovea::cli {
namespace {

std::string row(std::string_view label, std::string_view value) {
  return fmt::format("  {:<18}{}\n", label, value);
}

std::string seconds_text(const Spread& seconds) {
  return fmt::format("{:.3f} s ({:.3f} to {:.3f})", seconds.median, seconds.min, seconds.max);
}

std::string speed_text(const Spread& speed) {
  return fmt::format("{:.1f} tokens/s ({:.1f} to {:.1f})", speed.median, speed.min, speed.max);
}

std::string share_text(double share, const std::string& limit) {
  if (limit.empty()) return "";
  return fmt::format(", {:.0f}% of {}", share * 100,
                     limit == "memory" ? "memory bandwidth" : "the " + limit + " limit");
}

std::string machine_text(const BenchResults& results) {
  const MachineLimits& machine = results.machine;
  return "machine\n" + row("processor", results.processor) +
         row("int16 limit", fmt::format("{:.0f} Gop/s", machine.int16_operations_per_second / 1e9)) +
         row("int8 limit", fmt::format("{:.0f} Gop/s", machine.int8_operations_per_second / 1e9)) +
         row("memory bandwidth", fmt::format("{:.1f} GB/s", machine.memory_bytes_per_second / 1e9));
}

std::string picture_text(const ModelResults& model) {
  const std::string size = fmt::format("{}x{}", model.picture.width, model.picture.height);
  if (model.video_frames > 0) return fmt::format("{} frames of {}", model.video_frames, size);
  if (model.pictures == 0) return "none";
  return model.pictures == 1 ? size : fmt::format("{} of {}", model.pictures, size);
}

std::string own_text(const ModelResults& model, const MachineLimits& machine) {
  const ModelInfo& info = model.info;
  const BenchSummary own = summarise(model.own);
  const std::string first_token_share =
      share_text(shares(model, machine).int16_limit, info.uses_gpu ? "" : "int16");
  return fmt::format("\nfovea: {} on {}\n", model.own.model, info.device) +
         row("precision", fmt::format("{}; {}-bit keys and {}-bit values", precision_name(info.precision),
                                      info.cache_bits.keys, info.cache_bits.values)) +
         row("runs", fmt::format("{} of {} new tokens each; median (least to most)", model.own.samples.size(),
                                 model.generated_tokens)) +
         row(model.video_frames > 0 ? "video" : "picture", picture_text(model)) +
         row("tiles", std::to_string(model.cost.tiles)) +
         row("prompt tokens", std::to_string(own.prompt_tokens)) +
         row("first token", seconds_text(own.first_token_seconds) + first_token_share) +
         row("generation", speed_text(own.tokens_per_second)) +
         (model.repeats_picture ? row("repeated picture", seconds_text(own.repeat_seconds)) : "") +
         row("load", fmt::format("{:.2f} s", model.load_seconds)) +
         row("peak memory", fmt::format("{:.2f} GB", model.peak_memory_bytes / 1e9));
}

std::string stages_text(const ModelResults& model, const MachineLimits& machine) {
  std::string text = "\nstages\n";
  for (const StageTiming& stage : stages(model, machine))
    text += row(stage.name, seconds_text(stage.seconds) + share_text(stage.share, stage.limit));
  return text;
}

std::string peer_text(const Contender& side, const ModelResults& model) {
  const BenchSummary own = summarise(model.own);
  const BenchSummary peer = summarise(side);
  const Speedup ratio = speedup(own, peer);
  const auto compared = [](std::string_view label, const std::string& figure, double times) {
    return row(label, fmt::format("{}; fovea is {:.2f} times as fast", figure, times));
  };
  const char* caveat =
      prompt_tokens_agree(own.prompt_tokens, peer.prompt_tokens) ? "" : ", so the work is not the same";
  return fmt::format("\npeer: {}\n", side.name) +
         row("prompt tokens", std::to_string(peer.prompt_tokens) + caveat) +
         compared("first token", seconds_text(peer.first_token_seconds), ratio.first_token) +
         compared("generation", speed_text(peer.tokens_per_second), ratio.generation) +
         (model.repeats_picture
              ? compared("repeated picture", seconds_text(peer.repeat_seconds), ratio.repeat)
              : "");
}

}  // namespace

std::string text_report(const BenchResults& results) {
  std::string text = machine_text(results);
  if (const auto& model = results.model) {
    text += own_text(*model, results.machine) + stages_text(*model, results.machine);
    for (const Contender& peer : model->peers) text += peer_text(peer, *model);
  }
  return text;
}

}  // namespace fovea::cli
