#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <vector>

#include "fovea/types/token.h"

namespace fovea::bpe {

/// The merges that a word allows: the best rank first, and then the leftmost.
///
/// One heap would miss the cache at every level on a long word, and a SentencePiece vocabulary takes a whole
/// prompt for one word. There, candidates wait in a list for their rank, and the heap is left with the few
/// that come after their rank has begun.
class MergeQueue {
 public:
  struct MergeCandidate {
    std::uint32_t rank;
    std::int32_t position;
    TokenId result;

    auto operator<=>(const MergeCandidate&) const = default;
  };

  explicit MergeQueue(std::size_t symbols) : begun_rank_(symbols < kLongWord ? UINT32_MAX : -1LL) {}

  void push(MergeCandidate candidate) {
    if (candidate.rank <= begun_rank_) return heap_.push(candidate);
    waiting_[candidate.rank].push_back(candidate);
  }

  std::optional<MergeCandidate> pop() {
    if (next_ == begun_.size() && heap_.empty()) {
      if (waiting_.empty()) return std::nullopt;
      begin_next_rank();
    }
    if (next_ < begun_.size() && (heap_.empty() || begun_[next_] < heap_.top())) return begun_[next_++];
    const MergeCandidate best = heap_.top();
    heap_.pop();
    return best;
  }

 private:
  static constexpr std::size_t kLongWord = 4096;

  void begin_next_rank() {
    auto list = waiting_.extract(waiting_.begin());
    begun_rank_ = list.key();
    begun_ = std::move(list.mapped());
    next_ = 0;
    if (!std::ranges::is_sorted(begun_)) std::ranges::stable_sort(begun_);  // it is a few ascending runs
  }

  std::int64_t begun_rank_;
  std::vector<MergeCandidate> begun_;
  std::size_t next_ = 0;
  std::priority_queue<MergeCandidate, std::vector<MergeCandidate>, std::greater<>> heap_;
  std::map<std::uint32_t, std::vector<MergeCandidate>> waiting_;
};

}  // namespace fovea::bpe
