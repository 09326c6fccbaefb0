#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fovea {

inline constexpr const char* kDefaultChatModel = "HuggingFaceTB/SmolVLM-256M-Instruct";

/// A model on this machine. Model::load(path, {.projector = projector}) loads it without the network.
struct ListedModel {
  /// In a cache, OWNER/NAME[@REVISION][:QUANT], which Model::load also takes offline; the path, if no such
  /// name picks the file. In a folder, the name of its subfolder, or of its GGUF file without the ending.
  std::string name;
  std::filesystem::path path;       ///< a folder of safetensors, or a GGUF text file
  std::filesystem::path projector;  ///< empty if there is none
  std::string format;               ///< safetensors or gguf
  std::string quant;                ///< as a GGUF file's name has it, such as Q4_K_M; may be empty
  std::uint64_t bytes = 0;          ///< of its weight files, with the projector
  std::chrono::system_clock::time_point modified;  ///< of the newest of them

  std::string family;  ///< as in ModelInfo; empty if there is a problem
  bool reads_images = false;
  std::string problem;  ///< empty if it can be loaded; else why not, as for an unfinished download
  bool reads_video = false;
};

// Both lists are sorted by name, and no name comes twice. They read settings and headers but no weights,
// which takes up to a tenth of a second for a GGUF file, and never use the network.

/// The models in the Hugging Face cache and in llama.cpp's.
std::vector<ListedModel> list_cached_models();

/// The GGUF files in `folder`, and the models in its subfolders. Fails if it is not a readable folder.
std::vector<ListedModel> list_models_in(const std::filesystem::path& folder);

}  // namespace fovea
