#pragma once

#include <sys/types.h>

#include <optional>

#include "documents/named_file.h"
#include "fovea/documents/document.h"
#include "pdf/protocol.h"

namespace fovea::documents {

/// A running fovea-pdf. It inherits no environment variables and no other descriptors, gets no signals from
/// the terminal, and ends with this object or this process. Any thread may send to it.
class RendererProcess {
 public:
  /// `plan` becomes its pdf::kPlanFile.
  RendererProcess(const FileDescriptor& document, const OpenOptions& options,
                  const FileDescriptor* plan = nullptr);
  RendererProcess(const RendererProcess&) = delete;
  ~RendererProcess() { end(); }

  /// Returns the pipe that the reply comes through, which is empty if the process has died.
  FileDescriptor send(pdf::RenderRequest request) const;

  /// Kills it and its workers, and returns its status as from waitpid.
  int end();

 private:
  FileDescriptor socket_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace fovea::documents
