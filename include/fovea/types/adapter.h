#pragma once

#include <string>

namespace fovea {

/// A scale may also be negative, down to minus this.
inline constexpr float kLargestAdapterScale = 100;

/// A LoRA adapter to load beside a model.
struct Adapter {
  std::string source;  ///< a folder that PEFT saved, a GGUF file of llama.cpp's, or a Hub name
  float scale = 1;
  std::string name;  ///< if empty, that of the folder, of the file without its ending, or on the Hub
};

/// A loaded adapter. No other of its model has the same name.
struct AdapterInfo : Adapter {
  bool changes_images = false;  ///< it acts on the vision encoder or the projector
};

}  // namespace fovea
