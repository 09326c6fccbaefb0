#include "fuzz/offline_exchange.h"

#include <cstdio>
#include <cstdlib>

namespace fovea::fuzz {
namespace {

/// An exception would be taken for a failure of the request, and answered.
void abort_unless(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace

/// Takes the place of libcurl's in these programs, so that none can connect, whatever the options come to
/// mean.
extern "C" void* curl_easy_init() {
  abort_unless(false, "no transfer begins");
  return nullptr;
}

server::MediaOptions no_outside_media() {
  return {.allowed_hosts = {"/"}};  // which no URL can have
}

void OfflineExchange::set_header(const std::string& /*name*/, const std::string& value) {
  abort_unless(status == 0 && value.find_first_of("\r\n") == value.npos,
               "a header is a line before the reply");
}

void OfflineExchange::reply(int reply_status, const std::string& /*content_type*/, std::string reply_body) {
  abort_unless(status == 0, "there is one reply");
  status = reply_status;
  body = std::move(reply_body);
}

void OfflineExchange::begin_events(std::chrono::seconds /*ping*/) {
  begin_body("text/event-stream");
}

void OfflineExchange::begin_body(const std::string& content_type) {
  reply(200, content_type, "");
  takes_pieces_ = true;
  is_stream = !content_type.starts_with("application/json");
}

void OfflineExchange::write(std::string bytes) {
  const std::lock_guard lock(writing_);
  abort_unless(takes_pieces_, "a whole reply has no pieces");
  body += bytes;
}

}  // namespace fovea::fuzz
