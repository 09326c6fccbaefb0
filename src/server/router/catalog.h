#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "server/router/router.h"

namespace fovea {
struct ListedModel;
}

namespace fovea::server {

/// A model, and where its files are.
struct ModelSource {
  ModelCard card;
  std::filesystem::path path;
  std::filesystem::path projector;
  std::uint64_t memory_bytes = 0;  ///< what it needs to load
  std::string problem;             ///< if not empty, why it cannot be loaded

  /// `common`, for these files and without the network.
  ModelOptions options(ModelOptions common) const;
  /// What a client is told if the model cannot be loaded. It names no path.
  std::string refusal(const std::string& cause) const;
};

/// The models in the caches and under --models-dir, and the rules by which a name picks one. Thread-safe.
class Catalog {
 public:
  explicit Catalog(const RouterOptions& options);

  /// Those that can be loaded. It looks at the disk again, but for no more than a tenth of the time.
  std::vector<ModelSource> list();
  /// Only among the models that are listed, or that `obtain` has returned.
  ModelSource find(const ModelChoice& choice);
  /// The same, but it takes a path or downloads a model if the options allow that.
  ModelSource obtain(const ModelChoice& choice, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  /// The caller holds scan_mutex_.
  void scan();
  ModelSource examine(const ListedModel& listed) const;
  std::optional<ModelSource> known(const std::string& name) const;
  std::optional<ModelSource> search(const std::string& name);
  ModelSource choose_unnamed(bool reads_documents);
  ModelSource download(const std::string& name, const std::stop_token& stop);
  ModelSource at_path(const std::filesystem::path& path) const;

  const RouterOptions& options_;
  std::mutex scan_mutex_;
  Clock::time_point next_scan_;

  mutable std::mutex mutex_;
  std::map<std::string, ModelSource> sources_;   ///< by id; changing it takes both mutexes
  std::map<std::string, ModelSource> obtained_;  ///< by the path or the Hub name that a request gave
};

}  // namespace fovea::server
