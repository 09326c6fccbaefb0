#include <nlohmann/json.hpp>

#include "cli/bench/results.h"

namespace fovea::cli {
namespace {

using ReportJson = nlohmann::ordered_json;

ReportJson spread_json(const Spread& spread) {
  return {{"median", spread.median}, {"min", spread.min}, {"max", spread.max}, {"runs", spread.runs}};
}

void add_figures(ReportJson& object, const BenchSummary& summary, const ModelResults& model) {
  object["prompt_tokens"] = summary.prompt_tokens;
  object["first_token_seconds"] = spread_json(summary.first_token_seconds);
  object["tokens_per_second"] = spread_json(summary.tokens_per_second);
  if (model.repeats_picture) object["repeated_picture_seconds"] = spread_json(summary.repeat_seconds);
}

ReportJson stage_json(const StageTiming& stage) {
  ReportJson object = {{"seconds", spread_json(stage.seconds)}};
  if (stage.work > 0) object[stage.name == "generation" ? "bytes" : "operations"] = stage.work;
  if (!stage.limit.empty()) {
    object["limit"] = stage.limit;
    object["share"] = stage.share;
  }
  return object;
}

ReportJson own_json(const ModelResults& model, const MachineLimits& machine) {
  const ModelInfo& info = model.info;
  ReportJson object = {{"version", model.own.version},
                       {"model", model.own.model},
                       {"device", info.device},
                       {"threads", info.threads},
                       {"precision", precision_name(info.precision)},
                       {"key_bits", info.cache_bits.keys},
                       {"value_bits", info.cache_bits.values},
                       {"quantize", model.quantize},
                       {"context", info.context},
                       {"batch_size", model.batch_rows},
                       {"width", model.picture.width},
                       {"height", model.picture.height},
                       {"pictures", model.pictures},
                       {"tiles", model.cost.tiles},
                       {"generated_tokens", model.generated_tokens},
                       {"load_seconds", model.load_seconds},
                       {"peak_memory_bytes", static_cast<std::uint64_t>(model.peak_memory_bytes)}};
  if (model.video_frames > 0) object["video_frames"] = model.video_frames;
  if (!info.uses_gpu) {
    const Shares share = shares(model, machine);
    object["share_of_int16_limit"] = share.int16_limit;
    object["share_of_memory_bandwidth"] = share.memory_bandwidth;
  }
  add_figures(object, summarise(model.own), model);
  for (const StageTiming& stage : stages(model, machine)) object["stages"][stage.name] = stage_json(stage);
  return object;
}

ReportJson peer_json(const Contender& side, const ModelResults& model) {
  const BenchSummary own = summarise(model.own);
  const BenchSummary peer = summarise(side);
  const Speedup ratio = speedup(own, peer);
  ReportJson object = {{"name", side.name},
                       {"url", side.url},
                       {"version", side.version},
                       {"model", side.model},
                       {"prompt_tokens_agree", prompt_tokens_agree(own.prompt_tokens, peer.prompt_tokens)},
                       {"first_token_speedup", ratio.first_token},
                       {"generation_speedup", ratio.generation}};
  if (model.repeats_picture) object["repeated_picture_speedup"] = ratio.repeat;
  add_figures(object, peer, model);
  return object;
}

}  // namespace

std::string json_report(const BenchResults& results) {
  ReportJson report;
  report["machine"] = {{"processor", results.processor},
                       {"int16_operations_per_second", results.machine.int16_operations_per_second},
                       {"int8_operations_per_second", results.machine.int8_operations_per_second},
                       {"memory_bytes_per_second", results.machine.memory_bytes_per_second}};
  if (const auto& model = results.model) {
    report["fovea"] = own_json(*model, results.machine);
    ReportJson& peers = report["peers"] = ReportJson::array();
    for (const Contender& peer : model->peers) peers.push_back(peer_json(peer, *model));
  }
  return report.dump(2, ' ', false, ReportJson::error_handler_t::replace) + '\n';
}

}  // namespace fovea::cli
