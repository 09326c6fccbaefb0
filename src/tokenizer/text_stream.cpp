#include "tokenizer/text_stream.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"

namespace fovea {
namespace {

/// Where the stop string that is complete first ends, and where it starts. Going by its end, not its start,
/// makes the result the same however the bytes were split.
std::pair<std::size_t, std::size_t> find_stop(std::string_view text, const std::vector<std::string>& stops) {
  std::pair best(std::string::npos, std::string::npos);
  for (const std::string& stop : stops) {
    const std::size_t start = text.find(stop);
    if (start != std::string::npos) best = std::min(best, std::pair(start + stop.size(), start));
  }
  return best;
}

/// Where the longest ending of `text` that could grow into a stop string starts.
std::size_t find_possible_stop(std::string_view text, const std::vector<std::string>& stops) {
  for (std::size_t start = 0; start < text.size(); ++start) {
    for (const std::string& stop : stops) {
      if (stop.starts_with(text.substr(start))) return start;
    }
  }
  return text.size();
}

}  // namespace

TextStream::TextStream(std::vector<std::string> stop_strings) : stop_strings_(std::move(stop_strings)) {
  std::erase(stop_strings_, "");
  for (const std::string& stop : stop_strings_) require_utf8(stop, "a stop string");
}

std::string TextStream::push(std::string_view bytes) {
  if (stopped()) return {};
  partial_character_ += bytes;
  return release(false);
}

std::string TextStream::finish() {
  return stopped() ? std::string() : release(true);
}

std::string TextStream::release(bool at_end) {
  std::size_t decoded = 0;
  while (decoded < partial_character_.size()) {
    const Utf8Character character = character_at(partial_character_, decoded);
    if (character.status == Utf8Character::Status::truncated && !at_end) break;
    held_text_ += to_utf8(character.code);
    decoded += character.size;
  }
  partial_character_.erase(0, decoded);

  auto [stop_end, certain] = find_stop(held_text_, stop_strings_);
  if (certain != std::string::npos) stop_string_ = held_text_.substr(certain, stop_end - certain);
  if (!stopped() && !at_end) certain = find_possible_stop(held_text_, stop_strings_);
  std::string text = held_text_.substr(0, certain);
  held_text_.erase(0, certain);
  return text;
}

}  // namespace fovea
