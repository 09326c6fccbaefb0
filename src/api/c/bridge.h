#pragma once

// What the C API's functions share: its handles, and the barrier that turns exceptions into statuses.

#include <memory>
#include <span>
#include <stop_token>

#include "base/error.h"
#include "fovea/c_api.h"
#include "fovea/model.h"

struct fovea_stop {
  std::stop_source source;
};

struct fovea_model {
  fovea::Model model;
  fovea_model_info info;
};

struct fovea_image {
  fovea::Image image;
};

namespace fovea::c {

/// Keeps the message of the exception being handled for fovea_last_error.
fovea_status status_of_exception() noexcept;

template <typename Work>
fovea_status guarded(Work work) noexcept {
  try {
    work();
    return FOVEA_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <typename T>
T* required(T* argument, const char* name) {
  if (argument == nullptr) fail("{} is null", name);
  return argument;
}

template <typename T>
std::span<T> required(T* array, std::size_t count, const char* name) {
  return {count > 0 ? required(array, name) : array, count};
}

/// Hands the caller what `make` returns with `new`.
template <typename Result, typename Make>
fovea_status produce(Result** result, Make make) noexcept {
  return guarded([&] {
    *required(result, "the pointer for the result") = nullptr;
    *result = make();
  });
}

template <typename Options>
Options options_or_defaults(const Options* options) {
  if (options == nullptr) return {};
  if (options->size != sizeof(Options))
    fail("the options' size is {}; set it to their sizeof, which is {} here", options->size, sizeof(Options));
  return *options;
}

inline std::stop_token token_of(const fovea_stop* stop) {
  return stop != nullptr ? stop->source.get_token() : std::stop_token();
}

Prompt prompt_of(const fovea_part* parts, std::size_t count);

}  // namespace fovea::c
