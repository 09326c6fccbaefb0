#pragma once

// This folder fits LoRA adapters to a checkpoint of any family. A reader turns an adapter's files into a
// StoredAdapter, BaseTensors finds the tensor that each module changes, and module_deltas works out the
// change in the form in which the family loads that tensor. WeightLoader takes it from there.

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/weights.h"

namespace fovea {

/// What an adapter holds for one module of a model. The tensors' names are empty where it has none.
struct StoredModule {
  std::string down;           ///< LoRA's A
  std::string up;             ///< LoRA's B
  double factor = 1;          ///< of their product
  bool is_embedding = false;  ///< their product is the transpose of the table
  std::string magnitudes;     ///< DoRA's
  std::string weight;         ///< this and the next replace the model's own
  std::string bias;
};

struct StoredAdapter {
  std::shared_ptr<const Weights> tensors;
  std::map<std::string, StoredModule>
      modules;                              ///< by their names, which are those of tensors without ".weight"
  std::optional<std::string> architecture;  ///< set for a GGUF file, which has llama.cpp's names and order
  std::optional<std::string> chat_template;
  std::string base_model;  ///< the name or path of the model that it was trained on, if it says
  std::vector<std::string> warnings;
};

/// Reads the settings and headers of a PEFT folder or a GGUF file. Fails on whatever fovea would not apply.
StoredAdapter read_adapter_files(const std::filesystem::path& path);

}  // namespace fovea
