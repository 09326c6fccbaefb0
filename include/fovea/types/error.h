#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace fovea {

/// The options that a Remedy can name, after their fields in ModelOptions and the other option structs.
enum class Setting {
  context,
  batch_rows,
  kv_tokens,
  threads,
  device,
  quantize,
  offloads_images,
  projector,
  finds_projector,
  hub_file,
  image_min_tokens,
  image_max_tokens,
  raw,
  overwrites,
  gpu_layers,
  cpu_moe_layers,
  tensor_split,
  main_gpu,
  video_max_tokens,
  adapters,
};

/// A change to one setting that would avoid an error.
struct Remedy {
  enum class Change { raise, lower, set, unset };

  Change change;
  Setting setting;
  std::string value;  ///< what to set it to; may be empty
};

/// Formats a remedy for one front end, as in "lower -c". An empty string leaves it out.
using RemedyWording = std::function<std::string(const Remedy&)>;

/// Every failure that the library reports. what() is one line that names the cause and then the remedies.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::vector<Remedy> remedies = {});

  std::string cause() const { return {what(), cause_size_}; }
  /// Alternatives, the likeliest first.
  const std::vector<Remedy>& remedies() const { return remedies_; }
  /// As what(), for a program that has its own names for the settings.
  std::string message(const RemedyWording& wording) const;

 private:
  std::size_t cause_size_;
  std::vector<Remedy> remedies_;
};

/// The machine or the model failed, such as by running out of memory. The request itself may be sound.
class EngineFailure : public Error {
 public:
  using Error::Error;
};

/// The prompt is longer than the context.
class ContextExceeded : public Error {
 public:
  ContextExceeded(const std::string& cause, int tokens, std::vector<Remedy> remedies = {})
      : Error(cause, std::move(remedies)), prompt_tokens(tokens) {}

  int prompt_tokens;
};

/// The caller asked for the work to stop, through a stop token.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace fovea
