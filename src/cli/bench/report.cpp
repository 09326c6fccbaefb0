#include "cli/bench/report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace fovea::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string row(std::string_view label, std::string_view value) {
  return fmt::format("  {:<18}{}\n", label, value);
}

std::string first_token_text(const Summary& summary) {
  const Spread& seconds = summary.first_token_seconds;
  return fmt::format("{:.3f} s ({:.3f} to {:.3f})", seconds.median, seconds.min, seconds.max);
}

std::string generation_text(const Summary& summary) {
  const Spread& speed = summary.tokens_per_second;
  return fmt::format("{:.1f} tokens/s ({:.1f} to {:.1f})", speed.median, speed.min, speed.max);
}

std::string machine_text(const MachineLimits& machine) {
  return "machine\n" +
         row("int16 limit", fmt::format("{:.0f} Gop/s", machine.int16_operations_per_second / 1e9)) +
         row("memory bandwidth", fmt::format("{:.1f} GB/s", machine.memory_bytes_per_second / 1e9));
}

std::string own_text(const ModelResults& model, const MachineLimits& machine) {
  const Summary own = summarise(model.own);
  const Shares share = shares(model, machine);
  // The limits are the CPU's.
  const auto share_text = [&](double part, const char* limit) {
    return model.info.uses_gpu ? "" : fmt::format(", {:.0f}% of {}", part * 100, limit);
  };
  return fmt::format("\nfovea: {} on {}\n", model.name, model.info.device) +
         row("runs", fmt::format("{} of {} new tokens each; median (least to most)", model.own.samples.size(),
                                 model.generated_tokens)) +
         row("picture", model.info.reads_images
                            ? fmt::format("{}x{}", model.picture.width, model.picture.height)
                            : "none") +
         row("tiles", std::to_string(model.cost.tiles)) +
         row("prompt tokens", std::to_string(own.prompt_tokens)) +
         row("first token", first_token_text(own) + share_text(share.int16_limit, "the int16 limit")) +
         row("generation", generation_text(own) + share_text(share.memory_bandwidth, "memory bandwidth")) +
         row("load", fmt::format("{:.2f} s", model.load_seconds)) +
         row("peak memory", fmt::format("{:.2f} GB", model.peak_memory_bytes / 1e9));
}

std::string peer_text(const Side& side, const Summary& own) {
  const Summary peer = summarise(side);
  const Speedup ratio = speedup(own, peer);
  return fmt::format("\npeer: {}\n", side.name) + row("prompt tokens", std::to_string(peer.prompt_tokens)) +
         row("first token",
             fmt::format("{}; fovea is {:.2f} times as fast", first_token_text(peer), ratio.first_token)) +
         row("generation",
             fmt::format("{}; fovea is {:.2f} times as fast", generation_text(peer), ratio.generation));
}

Json figure_json(const Spread& spread, const Side& side, double Sample::*figure) {
  Json runs = Json::array();
  for (const Sample& sample : side.samples) runs.push_back(sample.*figure);
  return {{"median", spread.median}, {"min", spread.min}, {"max", spread.max}, {"runs", runs}};
}

void add_samples(Json& object, const Side& side) {
  const Summary summary = summarise(side);
  object["prompt_tokens"] = summary.prompt_tokens;
  object["first_token_seconds"] =
      figure_json(summary.first_token_seconds, side, &Sample::first_token_seconds);
  object["tokens_per_second"] = figure_json(summary.tokens_per_second, side, &Sample::tokens_per_second);
}

Json own_json(const ModelResults& model, const MachineLimits& machine) {
  const Shares share = shares(model, machine);
  Json object = {{"model", model.name},
                 {"device", model.info.device},
                 {"threads", model.info.threads},
                 {"width", model.picture.width},
                 {"height", model.picture.height},
                 {"tiles", model.cost.tiles},
                 {"generated_tokens", model.generated_tokens},
                 {"load_seconds", model.load_seconds},
                 {"peak_memory_bytes", static_cast<std::uint64_t>(model.peak_memory_bytes)}};
  if (!model.info.uses_gpu) {
    object["share_of_int16_limit"] = share.int16_limit;
    object["share_of_memory_bandwidth"] = share.memory_bandwidth;
  }
  add_samples(object, model.own);
  return object;
}

Json peer_json(const Side& side, const Summary& own) {
  const Speedup ratio = speedup(own, summarise(side));
  Json object = {{"url", side.name},
                 {"first_token_speedup", ratio.first_token},
                 {"generation_speedup", ratio.generation}};
  add_samples(object, side);
  return object;
}

}  // namespace

std::string text_report(const BenchResults& results) {
  std::string text = machine_text(results.machine);
  if (const auto& model = results.model) {
    text += own_text(*model, results.machine);
    for (const Side& peer : model->peers) text += peer_text(peer, summarise(model->own));
  }
  return text;
}

std::string json_report(const BenchResults& results) {
  Json report;
  report["machine"] = {{"int16_operations_per_second", results.machine.int16_operations_per_second},
                       {"memory_bytes_per_second", results.machine.memory_bytes_per_second}};
  if (const auto& model = results.model) {
    report["fovea"] = own_json(*model, results.machine);
    Json& peers = report["peers"] = Json::array();
    for (const Side& peer : model->peers) peers.push_back(peer_json(peer, summarise(model->own)));
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fovea::cli
