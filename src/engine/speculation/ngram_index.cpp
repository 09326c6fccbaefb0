#include "engine/speculation/ngram_index.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace fovea {
namespace {

constexpr int kNearPlaces = 32;
constexpr std::size_t kSlotsForAToken = 4 * NgramIndex::kLongestMatch;
constexpr std::size_t kFewestSlots = 1 << 10;
constexpr std::size_t kMostSlots = 1 << 22;

std::size_t slots_for(std::size_t tokens) {
  return std::clamp(std::bit_ceil(tokens * kSlotsForAToken), kFewestSlots, kMostSlots);
}

}  // namespace

NgramIndex::NgramIndex(std::vector<TokenId> tokens) : tokens_(std::move(tokens)) {
  rebuild();
}

void NgramIndex::add(TokenId token) {
  tokens_.push_back(token);
  if (slots_for(tokens_.size()) > places_.size()) return rebuild();
  index(static_cast<int>(tokens_.size()) - 1);
}

void NgramIndex::rebuild() {
  places_.assign(slots_for(tokens_.size()), 0);
  for (int place = 0; place < std::ssize(tokens_); ++place) index(place);
}

void NgramIndex::index(int place) {
  if (tokens_[place] == kGap) return;
  for (int length = 1; length <= std::min(place, kLongestMatch); ++length)
    places_[slot_of(std::span(tokens_).first(place).last(length))] = place;
}

std::size_t NgramIndex::slot_of(std::span<const TokenId> run) const {
  std::uint64_t hash = run.size();
  for (const TokenId token : run) hash = (std::rotl(hash, 32) ^ token) * 0x9E3779B97F4A7C15U;
  return hash >> (64 - std::countr_zero(places_.size()));
}

NgramIndex::NgramMatch NgramIndex::match_at(int place, std::span<const TokenId> recent) const {
  const int most = std::min({place, kLongestMatch, static_cast<int>(recent.size())});
  int length = 0;
  while (length < most && tokens_[place - 1 - length] == recent.rbegin()[length]) ++length;
  return {tokens_[place], place, length};
}

std::optional<NgramIndex::NgramMatch> NgramIndex::find(std::span<const TokenId> recent, int cursor) const {
  const int size = static_cast<int>(tokens_.size());
  if (size == 0) return std::nullopt;
  NgramMatch best = cursor < size ? match_at(cursor, recent) : NgramMatch{};
  const auto consider = [&](int place) {
    if (const NgramMatch match = match_at(place, recent); match.length > best.length) best = match;
  };
  for (int place = cursor + 1; place < std::min(size, cursor + kNearPlaces); ++place) consider(place);
  for (int length = std::min<int>(kLongestMatch, std::ssize(recent)); length > best.length; --length)
    consider(places_[slot_of(recent.last(length))]);
  return best.next == kGap ? std::nullopt : std::optional(best);
}

}  // namespace fovea
