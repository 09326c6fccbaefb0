#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <stop_token>
#include <vector>

#include "documents/source/renderer_process.h"

namespace fovea::documents {

struct RenderReply {
  nlohmann::json head;
  std::vector<std::uint8_t> bytes;
};

/// Sends requests about one PDF to fovea-pdf, and restarts it if it dies. Any thread may use it. Errors
/// name the cause only.
class Renderer {
 public:
  Renderer(FileDescriptor file, OpenOptions options) : file_(std::move(file)), options_(std::move(options)) {}

  RenderReply ask(const pdf::RenderRequest& request, const std::stop_token& stop) const;

 private:
  /// Null while too many other documents keep one.
  std::shared_ptr<const RendererProcess> kept_process() const;

  /// None if the process died.
  std::optional<RenderReply> ask_process(const RendererProcess& process, const pdf::RenderRequest& request,
                                         const std::stop_token& stop) const;
  [[noreturn]] void fail_as_dead(int status) const;

  FileDescriptor file_;
  OpenOptions options_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const RendererProcess> kept_;
};

}  // namespace fovea::documents
