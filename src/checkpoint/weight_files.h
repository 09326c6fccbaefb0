#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace fovea {

inline constexpr char kWeightsFile[] = "model.safetensors";
inline constexpr char kShardIndexFile[] = "model.safetensors.index.json";
inline constexpr char kAdapterFile[] = "adapter_config.json";
inline constexpr char kAdapterWeightsFile[] = "adapter_model.safetensors";

/// Each shard's file name and the tensors that it should hold.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// Fails unless every shard is a .safetensors file directly in `folder`. The shards need not be there yet.
ShardIndex read_shard_index(const std::filesystem::path& folder);

/// Whether `files` are those of a model in the Hugging Face layout, weights included.
bool has_safetensors(const std::vector<std::string>& files);

/// Explains that `model`, which holds `files`, has neither of the two files above.
[[noreturn]] void fail_without_weights(const std::string& model, const std::vector<std::string>& files);

/// Explains that `model` has a PEFT adapter beside its own weights.
[[noreturn]] void refuse_adapter(const std::string& model);

/// Fails, saying why, unless `files` are those of a PEFT adapter.
void require_adapter_files(const std::string& adapter, const std::vector<std::string>& files);

/// Explains that `model`, which holds `files`, has no config.json.
[[noreturn]] void fail_without_config(const std::string& model, const std::vector<std::string>& files);

}  // namespace fovea
