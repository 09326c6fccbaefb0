#pragma once

// What the C API's functions share: its handles, and the barrier that turns exceptions into statuses.

#include <algorithm>
#include <cstring>
#include <span>
#include <stop_token>
#include <string_view>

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
  fovea::Part part;  ///< an image or a video
};

namespace fovea::c {

inline constexpr std::size_t kLargestOptions = 4096;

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

/// A caller built against another version has fewer fields, which count as zero, or more, which must be.
template <typename Options>
Options options_or_defaults(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  const std::size_t size = given->size;
  if (size < sizeof size || size % alignof(Options) != 0 || size > kLargestOptions)
    fail("the options' size is {}; set it to their sizeof", size);
  const std::string_view bytes(reinterpret_cast<const char*>(given), size);
  if (bytes.find_first_not_of('\0', sizeof options) != std::string_view::npos)
    fail("the options set a field that fovea {} does not have", fovea_version());
  std::memcpy(&options, given, std::min(size, sizeof options));
  return options;
}

/// Throws Cancelled if the stop has been requested already.
inline std::stop_token token_of(const fovea_stop* stop) {
  std::stop_token token = stop != nullptr ? stop->source.get_token() : std::stop_token();
  throw_if_stopped(token);
  return token;
}

/// `scales` is null, or has one for each of the model's adapters.
inline std::vector<float> adapter_scales_of(const Model& model, const float* scales) {
  if (scales == nullptr) return {};
  if (model.info().adapters.empty()) fail("adapter_scales is set, but the model has no adapter");
  return {scales, scales + model.info().adapters.size()};
}

Prompt prompt_of(const fovea_part* parts, std::size_t count);

}  // namespace fovea::c
