// Sets of characters and of texts, and their rules over bytes.

#include "constraints/grammar/characters.h"

#include <algorithm>

#include <utf8proc.h>
#include "base/error.h"
#include "constraints/grammar/draft.h"

namespace fovea::grammar {
namespace {

constexpr std::size_t kLongestMarker = 1024;
constexpr int kFirstTrailingByte = 0x80;
constexpr int kTrailingBytes = 64;

void append_within(std::vector<CharRange>& out, std::span<const CharRange> ranges, CharRange bounds) {
  for (const CharRange& range : ranges) {
    if (range.first <= bounds.last && range.last >= bounds.first)
      out.push_back({std::max(range.first, bounds.first), std::min(range.last, bounds.last)});
  }
}

struct CategoryRun {
  CharRange range;
  std::string_view name;
};

std::vector<CategoryRun> category_runs() {
  std::vector<CategoryRun> runs;
  int previous = -1;
  for (char32_t code = 0; code <= kLastCode; ++code) {
    const auto point = static_cast<utf8proc_int32_t>(code);
    const int category = utf8proc_category(point);
    if (category != previous) runs.push_back({{code, code}, utf8proc_category_string(point)});
    runs.back().range.last = code;
    previous = category;
  }
  return runs;
}

}  // namespace

CharSet united(std::vector<CharRange> ranges) {
  std::ranges::sort(ranges, {}, &CharRange::first);
  CharSet set;
  for (const CharRange range : ranges) {
    if (range.first > range.last) continue;
    if (set.empty() || range.first > std::uint64_t{set.back().last} + 1) set.push_back(range);
    set.back().last = std::max(set.back().last, range.last);
  }
  return set;
}

CharSet inverted(const CharSet& set) {
  CharSet gaps;
  char32_t next = 0;
  for (const CharRange range : set) {
    if (range.first > next) gaps.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kLastCode) gaps.push_back({next, kLastCode});
  return gaps;
}

RuleId GrammarBuilder::RuleDraft::encodings(std::span<const CharRange> ranges, char32_t base, int first_byte,
                                            int count, int trailing) {
  const char32_t block = char32_t{1} << (6 * trailing);
  std::map<RuleId, ByteSet> bytes_by_tail;
  for (int i = 0; i < count; ++i, base += block) {
    while (!ranges.empty() && ranges.front().last < base) ranges = ranges.subspan(1);
    if (ranges.empty() || ranges.front().first >= base + block) continue;
    const bool is_whole = ranges.front().first <= base && ranges.front().last >= base + block - 1;
    RuleId tail = is_whole ? any_trailing[trailing] : kEmpty;
    if (tail == kEmpty && trailing > 0)
      tail = encodings(ranges, base, kFirstTrailingByte, kTrailingBytes, trailing - 1);
    if (is_whole) any_trailing[trailing] = tail;
    bytes_by_tail[tail].set(first_byte + i);
  }
  std::vector<RuleId> alternatives;
  for (const auto& [tail, set] : bytes_by_tail) alternatives.push_back(pair(byte(set, false), tail));
  return choice(std::move(alternatives));
}

Node GrammarBuilder::one_of(std::vector<CharRange> ranges) {
  ranges = united(std::move(ranges));
  std::u32string key;
  for (const CharRange& range : ranges) key += {range.first, range.last};
  if (const auto known = draft_->classes.find(key); known != draft_->classes.end())
    return Node{known->second};

  // By the number of trailing bytes. What is left out would be overlong, a surrogate or beyond Unicode.
  std::array<std::vector<CharRange>, 4> by_size;
  append_within(by_size[0], ranges, {0, 0x7F});
  append_within(by_size[1], ranges, {0x80, 0x7FF});
  append_within(by_size[2], ranges, {0x800, 0xD7FF});
  append_within(by_size[2], ranges, {0xE000, 0xFFFF});
  append_within(by_size[3], ranges, {0x10000, kLastCode});
  constexpr std::array kLeadingBytes{0x00, 0xC0, 0xE0, 0xF0};
  constexpr std::array kLeadingCounts{128, 32, 16, 8};
  std::vector<RuleId> alternatives;
  for (int trailing = 0; trailing < std::ssize(by_size); ++trailing) {
    if (by_size[trailing].empty()) continue;
    alternatives.push_back(
        draft_->encodings(by_size[trailing], 0, kLeadingBytes[trailing], kLeadingCounts[trailing], trailing));
  }
  const RuleId id = draft_->choice(std::move(alternatives));
  draft_->classes.emplace(std::move(key), id);
  return Node{id};
}

/// Knuth, Morris and Pratt's automaton, without the state in which the marker has been found.
Node GrammarBuilder::text_without(std::string_view marker) {
  if (marker.empty()) return repeat(Node{draft_->byte(ByteSet().set(), true)}, 0, std::nullopt);
  if (marker.size() > kLongestMarker) fail("a marker in a grammar has over {} bytes", kLongestMarker);
  std::vector<Node> states;
  while (states.size() < marker.size()) states.push_back(declare());
  std::vector<std::array<std::size_t, 256>> next(marker.size());
  for (std::size_t matched = 0, fallback = 0; matched < marker.size(); ++matched) {
    const auto expected = static_cast<unsigned char>(marker[matched]);
    next[matched] = next[fallback];
    if (matched > 0) fallback = next[fallback][expected];
    next[matched][expected] = matched + 1;

    std::map<std::size_t, ByteSet> bytes_by_target;
    for (std::size_t byte = 0; byte < next[matched].size(); ++byte)
      bytes_by_target[next[matched][byte]].set(byte);
    bytes_by_target.erase(marker.size());
    std::vector<Node> alternatives{sequence({})};
    for (const auto& [target, set] : bytes_by_target)
      alternatives.push_back(sequence({Node{draft_->byte(set, true)}, states[target]}));
    define(states[matched], choice(std::move(alternatives)));
  }
  return states.front();
}

CharSet without(const CharSet& set, const CharSet& removed) {
  CharSet outside = inverted(set);
  outside.insert(outside.end(), removed.begin(), removed.end());
  return inverted(united(std::move(outside)));
}

bool holds(const CharSet& set, char32_t code) {
  const auto range = std::ranges::lower_bound(set, code, {}, &CharRange::last);
  return range != set.end() && range->first <= code;
}

std::optional<CharSet> general_category(std::string_view name) {
  static const std::vector<CategoryRun> runs = category_runs();
  CharSet ranges;
  for (const CategoryRun& run : runs) {
    if (run.name.starts_with(name)) ranges.push_back(run.range);
  }
  if (name.empty() || ranges.empty()) return std::nullopt;
  return united(std::move(ranges));
}

}  // namespace fovea::grammar
