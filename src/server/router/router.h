#pragma once

// This folder gives each request its model. RouterCall is a request before it has one. With -m, SingleModel
// answers to every name. Otherwise Catalog says which models there are, and ModelPool loads and unloads them.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "server/common/call.h"

namespace fovea::server {

/// What is known of a model without loading it. Anyone may read it, so it holds no path.
struct ModelCard {
  std::string id;
  std::string family;
  std::string format;                              ///< safetensors or gguf
  std::string quant;                               ///< such as Q4_K_M; may be empty
  std::uint64_t file_bytes = 0;                    ///< with -m, those of the decoder's weights
  std::chrono::system_clock::time_point modified;  ///< with -m, when it was loaded
  std::int64_t parameters = 0;                     ///< with -m, of the decoder alone
  int trained_context = 0;
  bool reads_images = false;
  bool reads_video = false;
  bool is_document_model = false;
  std::string stored_template;  ///< the chat template in its files; may be empty
};

/// A model as it is at one moment.
struct ServedModel : ModelCard {
  enum class Status : std::uint8_t { unloaded, loading, loaded };

  std::vector<std::string> aliases;
  std::string parent;  ///< for an adapter, its model's id
  Status status = Status::unloaded;
  bool has_failed = false;  ///< in its last load

  // These are set while it is loaded.
  std::optional<ModelInfo> info;
  std::uint64_t memory_bytes = 0;                                ///< its weights and its caches
  std::optional<std::chrono::system_clock::time_point> expires;  ///< empty if it stays while it is idle
};

/// The model that a request asks for.
struct ModelChoice {
  /// In any case, and with or without `:latest`. If it is empty, the only model is meant.
  std::string name;
  bool reads_documents = false;  ///< an empty name then means the best model for /v1/ocr
  /// How long the model may be idle from now on, in place of --sleep-idle-seconds. Negative is for ever.
  std::optional<std::chrono::milliseconds> keep_alive;
  std::optional<bool> autoload;  ///< in place of --models-autoload
};

/// The models of a server. Thread-safe. A name that is unknown is a 404.
class Router {
 public:
  /// `service` is null unless the model is loaded.
  using Visitor = std::function<void(const std::string& id, const Service* service, const Metrics& metrics)>;

  virtual ~Router() = default;

  /// Null with -m.
  virtual const RouterOptions* options() const = 0;
  /// What all models share.
  virtual const ApiOptions& api() const = 0;
  /// Counts the replies that involve no model.
  virtual Metrics& metrics() = 0;

  /// All of them, loaded or not, in the order of their ids. With -m, the model and then its adapters.
  virtual std::vector<ServedModel> models() = 0;
  /// It is neither downloaded nor loaded.
  virtual ServedModel find(const ModelChoice& choice) = 0;
  /// Shows each model that has ever been loaded. `visitor` must be quick, and must not call the router.
  virtual void visit(const Visitor& visitor) = 0;

  /// Waits until the model is loaded. It stays loaded for as long as the result is held.
  virtual std::shared_ptr<Service> acquire(const ModelChoice& choice, const std::stop_token& stop) = 0;
  /// Waits for the model's running requests, and then for it to leave. With -m it does nothing.
  virtual void unload(const std::string& name, const std::stop_token& stop) = 0;
};

}  // namespace fovea::server
