#include "documents/source/renderer_process.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "base/named_file.h"

namespace fovea::documents {
namespace {

/// All that fontconfig needs to find the user's fonts. They name folders and files, and hold no secret.
constexpr std::array kFontVariables = {
    "FONTCONFIG_FILE", "FONTCONFIG_PATH", "FONTCONFIG_SYSROOT", "HOME",
    "XDG_CACHE_HOME",  "XDG_CONFIG_HOME", "XDG_DATA_DIRS",      "XDG_DATA_HOME"};

FileDescriptor pipe_holding(std::string_view password) {
  auto [reader, writer] = make_pipe();
  // PIPE_BUF bytes always fit in a pipe, and a PDF uses only the first 127.
  NamedFile{std::move(writer), "a pipe"}.append(password.substr(0, PIPE_BUF));
  return std::move(reader);
}

ChildProcess start_renderer(const FileDescriptor& socket, const FileDescriptor& document,
                            const OpenOptions& options, const FileDescriptor* plan) {
  std::vector<std::string> arguments = {std::string(pdf::kProtocolVersion),
                                        fmt::to_string(options.time_limit.count()),
                                        fmt::to_string(options.memory_limit)};
  for (const char* name : kFontVariables) {
    if (const char* value = std::getenv(name)) arguments.push_back(fmt::format("{}={}", name, value));
  }
  const FileDescriptor password = pipe_holding(options.password);
  std::map<int, int> descriptors = {{pdf::kPasswordPipe, password.get()},
                                    {pdf::kRequestSocket, socket.get()},
                                    {pdf::kDocumentFile, document.get()}};
  if (plan != nullptr) descriptors[pdf::kPlanFile] = plan->get();
  return {kPdfRenderer, std::move(arguments), descriptors};
}

}  // namespace

RendererProcess::RendererProcess(std::pair<FileDescriptor, FileDescriptor> sockets,
                                 const FileDescriptor& document, const OpenOptions& options,
                                 const FileDescriptor* plan)
    : socket_(std::move(sockets.first)), process_(start_renderer(sockets.second, document, options, plan)) {}

FileDescriptor RendererProcess::send(pdf::RenderRequest request) const {
  auto [reader, writer] = make_pipe();
  const int descriptor = writer.get();
  iovec data{&request, sizeof request};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr& header = *CMSG_FIRSTHDR(&message);
  header.cmsg_len = CMSG_LEN(sizeof descriptor);
  header.cmsg_level = SOL_SOCKET;
  header.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&header), &descriptor, sizeof descriptor);
  sendmsg(socket_.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  return std::move(reader);
}

}  // namespace fovea::documents
