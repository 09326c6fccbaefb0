#include "api/c/bridge.h"

#include <new>
#include <string>

namespace fovea::c {
namespace {

constexpr const char* kOutOfMemory = "out of memory";

thread_local std::string error_text;
thread_local const char* last_error = "";

fovea_status remember(fovea_status status, const char* message) noexcept {
  try {
    last_error = error_text.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = kOutOfMemory;
  }
  return status;
}

}  // namespace

fovea_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Cancelled& error) {
    return remember(FOVEA_CANCELLED, error.what());
  } catch (const ContextExceeded& error) {
    return remember(FOVEA_CONTEXT_EXCEEDED, error.what());
  } catch (const EngineFailure& error) {
    return remember(FOVEA_ENGINE_FAILURE, error.what());
  } catch (const std::bad_alloc&) {
    return remember(FOVEA_ENGINE_FAILURE, kOutOfMemory);
  } catch (const std::exception& error) {
    return remember(FOVEA_ERROR, error.what());
  } catch (...) {
    return remember(FOVEA_ERROR, "a callback threw an exception");
  }
}

Prompt prompt_of(const fovea_part* parts, std::size_t count) {
  Prompt prompt;
  for (const fovea_part& part : required(parts, count, "parts")) {
    if ((part.text == nullptr) == (part.image == nullptr))
      fail("part {} must have a text or an image, and not both", &part - parts);
    if (part.role != nullptr || prompt.messages.empty())
      prompt.messages.push_back({.role = part.role != nullptr ? part.role : "user"});
    prompt.messages.back().parts.push_back(part.text != nullptr ? Part(part.text) : part.image->part);
  }
  return prompt;
}

}  // namespace fovea::c

const char* fovea_last_error() {
  return fovea::c::last_error;
}

fovea_status fovea_stop_new(fovea_stop** stop) {
  return fovea::c::produce(stop, [] { return new fovea_stop; });
}

void fovea_stop_request(fovea_stop* stop) {
  if (stop != nullptr) stop->source.request_stop();
}

void fovea_stop_free(fovea_stop* stop) {
  delete stop;
}
