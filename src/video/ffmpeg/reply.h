#pragma once

#include <unistd.h>

#include <string_view>

#include "base/file_descriptor.h"
#include "video/protocol.h"

namespace fovea::video {

/// Ends the program if fovea has stopped reading.
inline void send_bytes(const void* data, std::size_t count) {
  if (!write_all(kReplyPipe, {static_cast<const char*>(data), count})) _exit(0);
}

template <typename Head>
void send_reply(const Head& head) {
  constexpr ErrorLength kNoError = 0;
  send_bytes(&kNoError, sizeof kNoError);
  send_bytes(&head, sizeof head);
}

[[noreturn]] inline void end_with_error(std::string_view message) {
  const auto length = static_cast<ErrorLength>(std::min<std::size_t>(message.size(), kLongestError));
  send_bytes(&length, sizeof length);
  send_bytes(message.data(), length);
  _exit(0);
}

}  // namespace fovea::video
