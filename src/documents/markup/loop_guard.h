#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"

namespace fovea::documents {

/// An answer loops when its tail is one cycle over and over. Box coordinates are left out of all counts.
struct LoopLimits {
  int shortest_cycle = 1;  ///< in tokens
  int longest_cycle = 512;
  int repeats = 4;   ///< the fewest that make a loop
  int tokens = 200;  ///< the fewest that they must span

  /// A cycle of whole table rows, lines or blocks may be real, until it has given more lines than this.
  /// Unless it is 0, rows get at least 60.
  int lines = 120;
};

struct Loop {
  std::size_t keep = 0;        ///< tokens of the answer, boxes included, up to the end of the first cycle
  std::vector<TokenId> cycle;  ///< without boxes
};

/// Watches one answer.
class LoopGuard {
 public:
  explicit LoopGuard(const LoopLimits& limits = {});
  LoopGuard(LoopGuard&&) noexcept;
  ~LoopGuard();

  /// Takes the next token, and returns the loop that it proves.
  std::optional<Loop> add(TokenId token, std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fovea::documents
