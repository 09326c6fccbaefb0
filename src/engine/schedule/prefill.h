#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace fovea {

/// Drives one request's jobs through the engine. It pins their images' rows, so a job that loses its pages
/// starts again without encoding anything twice.
class Session {
 public:
  Session(Engine& engine, const GenerationOptions& options) : engine_(engine), options_(options) {}

  /// Takes at least one of `jobs` a pass further, and returns the shares that ran.
  std::vector<Share> advance(std::span<Job* const> jobs, Output output);

  /// Reads a job's prompt to its end, reporting progress, and gives each pass to `on_pass`.
  /// Returns how many rows came from the cache.
  int read_prompt(Job& job, Output output, const std::function<void(Share&)>& on_pass);

  Backpressure backpressure;  ///< for the request's jobs, which must not outlive it

 private:
  /// The images whose rows the job's remaining passes need and that are not encoded yet.
  std::vector<int> missing_images(const Job& job) const;
  void encode(const PlannedPrompt& prompt, std::span<const int> images);
  Share share_of(Job& job) const;
  void report(int done);
  void report(const Progress& progress);
  /// Runs the next chunk of a job that is too long for the batcher.
  Share run_chunk(Job& job, Output output);

  struct Reading {
    int total;
    int computed = 0;
    bool has_begun = false;
  };

  Engine& engine_;
  const GenerationOptions& options_;
  std::map<std::string, Tensor> image_rows_;
  std::optional<Reading> reading_;
  std::optional<ChunkQueue::Place> prefill_;  ///< kept from one chunk of a prompt to the next
};

}  // namespace fovea
