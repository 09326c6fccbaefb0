#pragma once

#include <sys/types.h>

#include <optional>

#include "documents/source/document.h"
#include "documents/source/open_file.h"
#include "pdf/protocol.h"

namespace fovea::documents {

/// A running fovea-pdf. It has none of our environment and no other descriptor of ours, hears nothing from
/// the terminal, and ends with this object or with this process. Any thread may send to it.
class RendererProcess {
 public:
  RendererProcess(const OpenFile& document, const OpenOptions& options);
  RendererProcess(const RendererProcess&) = delete;
  ~RendererProcess() { end(); }

  /// Returns the pipe that the reply comes through, which is empty if the process has died.
  OpenFile send(pdf::Request request) const;

  /// Kills it and its workers, and returns its status as from waitpid.
  int end();

 private:
  RendererProcess(const OpenFile& document, const OpenOptions& options,
                  std::pair<OpenFile, OpenFile> sockets);

  OpenFile socket_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace fovea::documents
