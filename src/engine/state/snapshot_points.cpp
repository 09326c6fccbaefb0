#include "engine/state/snapshot_points.h"

#include <set>

namespace fovea {

std::vector<int> snapshot_points(const PlannedPrompt& prompt, TokenId message_start) {
  std::vector<int> starts;
  std::set<int> points;
  for (int i = 1; i < prompt.size(); ++i) {
    if (prompt.tokens[i] == message_start) starts.push_back(i);
    if (prompt.is_image_token(i - 1) && !prompt.is_image_token(i)) {
      const ClipPlace& place = prompt.image_plans[prompt.image_refs[i - 1].source].in_clip;
      if (place.index + 1 == place.tiles) points.insert(i);
    }
  }
  // Raw text has no messages, and may come again with other words at its end.
  constexpr int kRawTail = 16;
  if (starts.empty()) starts.push_back(prompt.size() - kRawTail);
  points.insert({starts.front(), starts.back(), starts[starts.size() > 1 ? starts.size() - 2 : 0]});
  // Recomputing a few tokens is cheaper than keeping a snapshot.
  constexpr int kFewestTokens = 16;
  return {points.lower_bound(kFewestTokens), points.end()};
}

}  // namespace fovea
