#include "checkpoint/weight_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/config.h"

namespace fovea {
namespace {

bool any_ends_with(const std::vector<std::string>& files, std::string_view suffix) {
  return std::ranges::any_of(files, [&](const std::string& file) { return file.ends_with(suffix); });
}

bool is_shard_name(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < 0x20 || c == '/' || c == '\\'; };
  return name.ends_with(".safetensors") && std::ranges::none_of(name, forbidden);
}

void refuse_gguf(const std::string& model, const std::vector<std::string>& files) {
  if (any_ends_with(files, ".gguf")) {
    fail("{} holds GGUF files, not safetensors weights; to run one, give its path or OWNER/NAME:QUANT",
         model);
  }
}

[[noreturn]] void refuse_lone_adapter(const std::string& adapter) {
  const std::filesystem::path settings = std::filesystem::path(adapter) / kAdapterFile;
  const std::string base =
      is_file(settings) ? Config::from_file(settings).get<std::string>("base_model_name_or_path", "") : "";
  fail({remedy::set(Setting::adapters, adapter)},
       "{} has an {} and no config.json, so it is an adapter, which goes with its base model{}", adapter,
       kAdapterFile, base.empty() ? "" : ", " + printable(base));
}

}  // namespace

ShardIndex read_shard_index(const std::filesystem::path& folder) {
  const Config index = Config::from_file(folder / kShardIndexFile);
  const Config weight_map = index.section("weight_map");
  ShardIndex shards;
  for (const std::string& tensor : weight_map.keys()) {
    const auto shard = weight_map.get<std::string>(tensor);
    if (!is_shard_name(shard)) {
      weight_map.reject(tensor,
                        fmt::format("must name a .safetensors file in the same folder, not {}", shard));
    }
    shards[shard].push_back(tensor);
  }
  if (shards.empty()) index.reject("weight_map", "names no tensors");
  return shards;
}

bool has_safetensors(const std::vector<std::string>& files) {
  return std::ranges::count(files, "config.json") > 0 && std::ranges::any_of(files, is_shard_name);
}

void refuse_adapter(const std::string& model) {
  fail(
      "{} has an {} beside its config.json; move the adapter's files to a folder of their own and load that "
      "as an adapter, or if it is merged already, run a local copy of the folder without that file",
      model, kAdapterFile);
}

void require_adapter_files(const std::string& adapter, const std::vector<std::string>& files) {
  if (std::ranges::count(files, kAdapterFile) == 0)
    fail("{} has no {}; give the folder that PEFT saved, or a GGUF adapter", adapter, kAdapterFile);
  if (std::ranges::count(files, kAdapterWeightsFile) > 0) return;
  if (std::ranges::count(files, "adapter_model.bin") > 0) {
    fail("{} has only adapter_model.bin, which is a pickle; save it again as {}, as save_pretrained does",
         adapter, kAdapterWeightsFile);
  }
  fail("{} has no {}", adapter, kAdapterWeightsFile);
}

void fail_without_weights(const std::string& model, const std::vector<std::string>& files) {
  if (any_ends_with(files, ".bin") && !any_ends_with(files, ".safetensors")) {
    fail("{} has only PyTorch .bin weights; convert them to safetensors, as save_pretrained does", model);
  }
  refuse_gguf(model, files);
  fail("{} has no weights: neither {} nor {} is there", model, kWeightsFile, kShardIndexFile);
}

void fail_without_config(const std::string& model, const std::vector<std::string>& files) {
  refuse_gguf(model, files);
  if (std::ranges::count(files, kAdapterFile) > 0) refuse_lone_adapter(model);
  fail("{} has no config.json; give a model in the Hugging Face layout", model);
}

}  // namespace fovea
