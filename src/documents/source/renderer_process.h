#pragma once

#include <utility>

#include "base/child_process.h"
#include "fovea/documents/document.h"
#include "pdf/protocol.h"

namespace fovea::documents {

inline constexpr ChildProgram kPdfRenderer = {"fovea-pdf", "FOVEA_PDF_RENDERER", "the PDF renderer",
                                              "which renders PDFs; install it beside fovea"};

/// A running fovea-pdf, which ends with this object or this process. Any thread may send to it.
class RendererProcess {
 public:
  /// `plan` becomes its pdf::kPlanFile.
  RendererProcess(const FileDescriptor& document, const OpenOptions& options,
                  const FileDescriptor* plan = nullptr)
      : RendererProcess(make_socket_pair(), document, options, plan) {}

  /// Returns the pipe that the reply comes through, which is empty if the process has died.
  FileDescriptor send(pdf::RenderRequest request) const;

  /// Kills it and its workers, and returns its status as from waitpid.
  int end() { return process_.end(); }

 private:
  RendererProcess(std::pair<FileDescriptor, FileDescriptor> sockets, const FileDescriptor& document,
                  const OpenOptions& options, const FileDescriptor* plan);

  FileDescriptor socket_;
  ChildProcess process_;
};

}  // namespace fovea::documents
