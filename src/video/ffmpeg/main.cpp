// fovea-video: see protocol.h.

#include <sys/prctl.h>
#include <sys/stat.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include "base/child_limits.h"
#include "video/ffmpeg/converter.h"
#include "video/ffmpeg/describe.h"
#include "video/ffmpeg/player.h"
#include "video/ffmpeg/reply.h"
#include "video/ffmpeg/sandbox.h"

namespace fovea::video {
namespace {

constexpr const char* kUsage =
    "fovea-video decodes video for fovea, which starts it, and has to be of the same release.\n"
    "It is linked to FFmpeg, whose licence applies to it.\n";

InputFile inherited_file(int descriptor, std::string_view container = {}) {
  struct stat status {};
  fstat(descriptor, &status);
  return {descriptor, static_cast<std::uint64_t>(status.st_size), container};
}

/// Without frames, the request is for the Clip.
struct Request {
  Clip clip;
  std::vector<std::int32_t> frames;
};

Request read_request() {
  InputFile file = inherited_file(kRequestFile);
  Request request;
  if (file.size < sizeof request.clip) return request;
  request.frames.resize((file.size - sizeof request.clip) / sizeof(std::int32_t));
  file.read(0, {reinterpret_cast<std::uint8_t*>(&request.clip), sizeof request.clip});
  file.read(sizeof request.clip,
            {reinterpret_cast<std::uint8_t*>(request.frames.data()), std::span(request.frames).size_bytes()});
  return request;
}

void send_pictures(InputFile& file, const Request& request, int threads) {
  Player player(file, request.clip, request.frames, threads);
  RgbPicture rgb;
  std::optional<double> converted_time;
  for (std::size_t i = 0; i < request.frames.size(); ++i) {
    const Picture& picture = player.next();
    if (std::exchange(converted_time, picture.time) != picture.time) {
      rgb.storage.reset();
      rgb = to_rgb(player.input(), *picture.frame, request.clip.size);
    }
    rgb.head.work = {player.decoded_pictures(), file.bytes_read};
    send_reply(rgb.head);
    send_bytes(rgb.rows.data(), rgb.rows.size());
  }
}

int run(std::span<char*> arguments) {
  if (arguments.size() != 6 || arguments[1] != kProtocolVersion) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);  // each further arena would take 64 MiB of the address space
#endif
  InputFile file = inherited_file(kVideoFile, arguments[2]);
  const Request request = read_request();
  const int threads = std::atoi(arguments[5]);
  limit_address_space(std::strtoull(arguments[4], nullptr, 10));
  // fovea times each reply. This is for when it cannot.
  limit_processor_time(std::atol(arguments[3]) * std::max(1L, threads * std::ssize(request.frames)));
  listen_to_ffmpeg();
  enter_sandbox();

  try {
    if (request.frames.empty()) {
      send_reply(describe(file));
    } else {
      send_pictures(file, request, threads);
    }
  } catch (const Refusal& refusal) {
    end_with_error(refusal.what());
  } catch (const std::bad_alloc&) {
    _exit(kOutOfMemoryStatus);
  }
  _exit(0);
}

}  // namespace
}  // namespace fovea::video

int main(int count, char** arguments) {
  return fovea::video::run({arguments, arguments + count});
}
