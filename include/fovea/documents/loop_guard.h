#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"

namespace fovea::documents {

/// An answer loops when it ends in one cycle of tokens, repeated. DocTags box coordinates are not counted.
struct LoopLimits {
  int shortest_cycle = 1;  ///< in tokens
  int longest_cycle = 512;
  int repeats = 4;   ///< the fewest that make a loop
  int tokens = 200;  ///< the fewest that they must span

  /// Real pages repeat table rows, lines and blocks, so such a cycle is a loop only beyond this many lines,
  /// and table rows only beyond 60. With 0, they are treated like any other cycle.
  int lines = 120;
};

struct Loop {
  std::size_t keep = 0;        ///< tokens of the answer, boxes included, up to the end of the first cycle
  std::vector<TokenId> cycle;  ///< without boxes
};

struct LoopDetector;

/// Detects a model that repeats itself, in the tokens of one answer.
class LoopGuard {
 public:
  explicit LoopGuard(const LoopLimits& limits = {});
  LoopGuard(LoopGuard&&) noexcept;
  ~LoopGuard();

  /// Takes the next token. Returns the loop once the answer is beyond the limits.
  std::optional<Loop> add(TokenId token, std::string_view bytes);

 private:
  std::unique_ptr<LoopDetector> detector_;
};

}  // namespace fovea::documents
