#include "documents/markup/box_filter.h"

#include <algorithm>
#include <utility>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

constexpr std::size_t kPrefixSize = 5;
constexpr std::size_t kLongestLocation = 16;

/// More than any box has. Further ones count as text, or a loop of nothing else would go unseen.
constexpr int kMostLocationsInARow = 32;

bool continues_location(std::string_view start, char byte) {
  if (start.size() >= kPrefixSize) {
    return byte == '>' ? start.size() > kPrefixSize : is_digit(byte) && start.size() < kLongestLocation;
  }
  const auto follows = [&](std::string_view prefix) {
    return prefix.starts_with(start) && prefix[start.size()] == byte;
  };
  return follows("<loc_") || follows("<rec_");
}

}  // namespace

std::vector<FilteredToken> BoxFilter::add(TokenId id, std::string_view bytes) {
  held_.push_back({.id = id, .index = count_++});
  for (const char byte : bytes) add_byte(byte);
  if (bytes.empty()) location_.clear();

  auto end = held_.end();
  for (std::size_t undecided = location_.size(); undecided > 0;) {
    undecided -= std::min(undecided, (--end)->bytes.size());
  }
  std::vector<FilteredToken> ready;
  for (auto token = held_.begin(); token != end; ++token) {
    if (token->bytes.empty() && !token->is_whole) continue;
    token->box = std::exchange(box_, {});
    ready.push_back(std::move(*token));
  }
  held_.erase(held_.begin(), end);
  return ready;
}

void BoxFilter::add_byte(char byte) {
  held_.back().bytes += byte;
  if (!continues_location(location_, byte)) {
    location_ = byte == '<' ? "<" : "";
    locations_in_a_row_ = 0;
    return;
  }
  location_ += byte;
  if (byte != '>') return;
  if (++locations_in_a_row_ <= kMostLocationsInARow) remove_location();
  location_.clear();
}

void BoxFilter::remove_location() {
  box_ += location_;
  auto token = held_.rbegin();
  for (std::size_t left = location_.size(); left > 0; ++token) {
    const std::size_t size = std::min(left, token->bytes.size());
    token->bytes.resize(token->bytes.size() - size);
    token->is_whole = false;
    left -= size;
  }
}

}  // namespace fovea::documents::markup
