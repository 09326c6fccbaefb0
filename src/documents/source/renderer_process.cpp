#include "documents/source/renderer_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <vector>

#include "base/error.h"

namespace fovea::documents {
namespace {

/// All that fontconfig needs to find the user's fonts. They name folders and files, and hold no secret.
constexpr std::array kFontVariables = {
    "FONTCONFIG_FILE", "FONTCONFIG_PATH", "FONTCONFIG_SYSROOT", "HOME",
    "XDG_CACHE_HOME",  "XDG_CONFIG_HOME", "XDG_DATA_DIRS",      "XDG_DATA_HOME"};

/// Of the program or the shared library that this code is part of.
std::filesystem::path own_folder() {
  Dl_info symbol{};
  link_map* module = nullptr;
  dladdr1(&kFontVariables, &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::error_code unknown;
  return (is_library ? std::filesystem::canonical(module->l_name, unknown)
                     : std::filesystem::read_symlink("/proc/self/exe", unknown))
      .parent_path();
}

/// A bare name is looked up in PATH.
std::string renderer_program() {
  constexpr const char* kName = "fovea-pdf";
  if (const char* chosen = std::getenv("FOVEA_PDF_RENDERER"); chosen != nullptr && *chosen != '\0')
    return chosen;
  const std::filesystem::path folder = own_folder();
  for (const std::filesystem::path& path : {folder / kName, folder / FOVEA_PROGRAMS_FROM_LIBRARY / kName}) {
    if (path.is_absolute() && access(path.c_str(), X_OK) == 0) return path;
  }
  return kName;
}

std::vector<std::string> renderer_command(const OpenOptions& options) {
  std::vector<std::string> command = {renderer_program(), std::string(pdf::kProtocolVersion),
                                      fmt::to_string(options.time_limit.count()),
                                      fmt::to_string(options.memory_limit)};
  for (const char* name : kFontVariables) {
    if (const char* value = std::getenv(name)) command.push_back(fmt::format("{}={}", name, value));
  }
  return command;
}

/// Takes the result and the ends of pipe2 or socketpair.
std::pair<FileDescriptor, FileDescriptor> adopt_ends(int result, const std::array<int, 2>& ends,
                                                     std::string_view name) {
  if (result != 0) fail_on_file("make", name);
  const FileDescriptor first(ends[0]);
  const FileDescriptor second(ends[1]);
  return {above_standard_streams(first, "make", name), above_standard_streams(second, "make", name)};
}

/// Returns the reading end and the writing end.
std::pair<FileDescriptor, FileDescriptor> make_pipe() {
  std::array<int, 2> ends{};
  return adopt_ends(pipe2(ends.data(), O_CLOEXEC), ends, "a pipe");
}

FileDescriptor pipe_holding(std::string_view password) {
  auto [reader, writer] = make_pipe();
  // PIPE_BUF bytes always fit in a pipe, and a PDF uses only the first 127.
  NamedFile{std::move(writer), "a pipe"}.append(password.substr(0, PIPE_BUF));
  return std::move(reader);
}

/// In a process group of its own, with an empty environment. Returns an error number, or 0.
int spawn_apart(pid_t& id, std::vector<std::string>& command, const posix_spawn_file_actions_t& actions) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  char* environment[] = {nullptr};
  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environment);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

RendererProcess::RendererProcess(const FileDescriptor& document, const OpenOptions& options,
                                 const FileDescriptor* plan) {
  std::array<int, 2> ends{};
  auto sockets =
      adopt_ends(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), ends, "a socket");
  socket_ = std::move(sockets.first);
  std::vector<std::string> command = renderer_command(options);
  const FileDescriptor password = pipe_holding(options.password);
  // It is moved out of the way of the others.
  const FileDescriptor moved_plan(plan != nullptr ? fcntl(plan->get(), F_DUPFD_CLOEXEC, pdf::kPlanFile + 1)
                                                  : -1);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // The document comes last, since one of the others may have its number.
  for (const auto& [from, to] : {std::pair{password.get(), pdf::kPasswordPipe},
                                 {sockets.second.get(), pdf::kRequestSocket},
                                 {document.get(), pdf::kDocumentFile}}) {
    if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, from, to);
  }
  if (error == 0 && plan != nullptr)
    error = posix_spawn_file_actions_adddup2(&actions, moved_plan.get(), pdf::kPlanFile);
  const int last = plan != nullptr ? pdf::kPlanFile : pdf::kDocumentFile;
  if (error == 0) error = posix_spawn_file_actions_addclosefrom_np(&actions, last + 1);
  if (error == 0) error = spawn_apart(id_, command, actions);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) fail("cannot find {}, which renders PDFs; install it beside fovea", command[0]);
  if (error != 0) fail("cannot start {}: {}", command[0], std::generic_category().message(error));
}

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

int RendererProcess::end() {
  if (status_) return *status_;
  kill(-id_, SIGKILL);
  status_ = 0;
  // The whole group, since a container's first process inherits the workers.
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-id_, &status, 0)) > 0 || errno == EINTR;) {
    if (ended == id_) status_ = status;
  }
  return *status_;
}

}  // namespace fovea::documents
