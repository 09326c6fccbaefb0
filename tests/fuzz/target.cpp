#include "fuzz/target.h"

#include <utf8proc.h>

#include <stdexcept>

#include "base/error.h"
#include "base/mapped_file.h"
#include "support/helpers.h"

namespace fovea::fuzz {

bool is_accepted(const Target& target, std::string_view input) {
  try {
    target.run(input);
    return true;
  } catch (const EngineFailure& failure) {
    throw std::logic_error(fmt::format("an input does not make the engine fail: {}", failure.what()));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(!message.empty() && message.find('\n') == message.npos,
            fmt::format("a refusal is one line: {}", message));
    return false;
  }
}

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(std::string(promise));
}

void require_valid_utf8(std::string_view text, std::string_view what) {
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    if (size <= 0) require(false, fmt::format("{} is valid UTF-8", what));
    text.remove_prefix(size);
  }
}

Halves::Halves(std::string_view input)
    : first(input.substr(0, input.find('\0'))),
      second(input.substr(std::min(first.size() + 1, input.size()))) {}

std::string joined_halves(std::string_view first, std::string_view second) {
  return std::string(first).append(1, '\0').append(second);
}

std::string test_data(std::string_view relative) {
  return read_file(test::data_path(relative));
}

std::filesystem::path tiny_models() {
  return FOVEA_TINY_MODELS;
}

std::filesystem::path scratch_file(std::string_view name, std::string_view contents) {
  static const test::TemporaryFolder folder;
  // A new file, since truncating an old one makes some file systems write it out.
  std::filesystem::remove(folder.path() / name);
  return folder.write(name, contents);
}

}  // namespace fovea::fuzz
