#include "pdf/workers.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

namespace fovea::pdf {
namespace {

/// Returns the pipe for the reply, or ends the program if fovea has gone.
int receive_request(int socket, RenderRequest& request) {
  iovec data{&request, sizeof request};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (recvmsg(socket, &message, 0) != sizeof request || CMSG_FIRSTHDR(&message) == nullptr) _exit(0);
  int reply = -1;
  std::memcpy(&reply, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof reply);
  return reply;
}

sigset_t child_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return signals;
}

class Workers {
 public:
  Workers(int socket, const WorkerHandlers& handlers) : socket_(socket), handlers_(handlers) {}

  void handle_events() {
    std::vector<pollfd> events = {{socket_, POLLIN, 0}, {endings_, POLLIN, 0}};
    for (const auto& [worker, reply] : replies_) events.push_back({reply, 0, 0});
    if (poll(events.data(), events.size(), -1) <= 0) return;
    for (auto event = events.begin() + 2; const auto& [worker, reply] : replies_) {
      if ((event++)->revents != 0) kill(worker, SIGKILL);
    }
    if (events[1].revents != 0) reap();
    if (events[0].revents != 0) start();
  }

 private:
  void start() {
    RenderRequest request;
    const int reply = receive_request(socket_, request);
    handlers_.prepare(request);
    const pid_t parent = getpid();
    const pid_t worker = fork();
    if (worker < 0) _exit(EXIT_FAILURE);
    if (worker > 0) {
      replies_[worker] = reply;
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    close(socket_);
    for (const auto& [other, other_reply] : replies_) close(other_reply);
    handlers_.answer(request, reply);
    _exit(0);
  }

  void reap() {
    for (signalfd_siginfo signal{}; read(endings_, &signal, sizeof signal) > 0;) continue;
    int status = 0;
    for (pid_t worker = 0; (worker = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto ended = replies_.extract(worker);
      if (ended.empty()) continue;
      if (status != 0) dprintf(ended.mapped(), "{\"status\": %d}\n", status);
      close(ended.mapped());
    }
  }

  int socket_;
  sigset_t signals_ = child_signal();
  int endings_ = signalfd(-1, &signals_, SFD_NONBLOCK);
  const WorkerHandlers& handlers_;
  std::map<pid_t, int> replies_;
};

}  // namespace

void end_with(int socket) {
  // A signalfd gets only what every thread blocks.
  const sigset_t signals = child_signal();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::thread([socket] {
    for (pollfd hang_up{socket, 0, 0}; poll(&hang_up, 1, -1) <= 0;) continue;
    _exit(0);
  }).detach();
}

void serve_requests(int socket, const WorkerHandlers& handlers) {
  std::signal(SIGPIPE, SIG_IGN);
  for (Workers workers(socket, handlers);;) workers.handle_events();
}

}  // namespace fovea::pdf
