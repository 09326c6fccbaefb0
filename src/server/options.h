#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/generation.h"
#include "fovea/types/model_info.h"
#include "fovea/types/rows.h"

namespace fovea::server {

/// Where the server listens, and its limits.
struct HttpOptions {
  std::string host = "127.0.0.1";  ///< a Unix socket if it ends in .sock
  int port = 8080;                 ///< 0 takes a free one
  /// For a request's head to arrive, for each 16 KiB of its body, and for a client that reads nothing.
  std::chrono::seconds timeout{60};
  int max_connections = 512;
  std::size_t max_body_bytes = std::size_t{100} << 20;
  std::size_t max_total_body_bytes = std::size_t{1024} << 20;  ///< of all requests under way
};

/// Who may use the server.
struct AccessOptions {
  std::vector<std::string> keys;
  std::string path_prefix;           ///< empty, or with a slash at its start and none at its end
  std::vector<std::string> origins;  ///< of pages; * is any
  std::vector<std::string> hosts;    ///< further names under which a keyless server answers; * is any
  bool guards_model_list = false;    ///< it needs a key too, since it tells what the machine holds
};

struct ServerOptions {
  HttpOptions http;
  AccessOptions access;
  bool log = true;
  bool web_page = true;
};

/// Where a request's images and videos may come from.
struct MediaOptions {
  std::filesystem::path folder;            ///< for file:// URLs; empty refuses them
  std::vector<std::string> allowed_hosts;  ///< if any, only these are fetched from, whatever their addresses
  bool allow_private_addresses = false;
  std::size_t max_bytes = std::size_t{100} << 20;  ///< of a download or a file
  std::chrono::seconds timeout{60};
};

/// Which models a server without -m has, and when they load and leave.
struct RouterOptions {
  std::filesystem::path folder;  ///< its models join those of the caches; may be empty
  int max_models = 4;            ///< loaded at once; 0 is any number
  std::size_t memory_bytes = 0;  ///< for their weights and KV caches; 0 is three quarters of the machine's
  std::chrono::seconds idle_time{300};  ///< negative is for ever
  bool autoloads = true;
  bool allows_downloads = false;
  bool allows_paths = false;

  ModelOptions model;  ///< for each of them
  /// Makes ApiOptions::defaults from a model's own sampling.
  std::function<GenerationOptions(const Sampling&)> defaults;
};

/// What the routes need to know.
struct ApiOptions {
  std::string model_path;
  std::vector<std::string> aliases;  ///< at least one; the first is the model's id
  std::string media_marker;

  int parallel = 16;              ///< running requests
  int max_queue = 128;            ///< waiting requests
  std::optional<int> max_images;  ///< in one request
  std::optional<int> max_videos;  ///< likewise
  int max_pages = 2000;           ///< in one request to /v1/ocr
  MediaOptions media;

  GenerationOptions defaults{.separates_reasoning = true};  ///< no callbacks
  bool has_temperature_flag = false;                        ///< its temperature then holds for a schema too
  std::string template_variables;                           ///< a JSON object, or empty
  std::optional<bool> thinks;                               ///< enable_thinking, unless the variables have it
  std::string effort;                                       ///< reasoning_effort, likewise, unless empty
  bool prefill_assistant = true;
  std::chrono::seconds ping{30};

  bool embeddings = false;
  Pooling pooling = Pooling::mean;
  bool metrics = false;
  bool slots = true;

  /// Under context shift a client still sends the images of dropped messages.
  int image_limit() const { return max_images.value_or(defaults.context_shift ? 1024 : 256); }
  int video_limit() const { return max_videos.value_or(defaults.context_shift ? 64 : 16); }
};

}  // namespace fovea::server
