#include "constraints/schema/goals.h"

#include <algorithm>

#include "base/error.h"

namespace fovea::schema {

Goals::Goal Goals::add(const JsonValue* where) {
  places_.push_back(where);
  return static_cast<Goal>(places_.size()) - 1;
}

void Goals::add_way(Goal goal, std::vector<Goal> needs) {
  ways_.push_back({goal, std::move(needs)});
}

std::vector<bool> Goals::met() const {
  std::vector<std::vector<std::size_t>> waiting(places_.size());
  std::vector<std::size_t> missing;
  std::vector<Goal> ready;
  for (const Way& way : ways_) {
    for (const Goal need : way.needs) waiting[need].push_back(missing.size());
    missing.push_back(way.needs.size());
    if (way.needs.empty()) ready.push_back(way.goal);
  }
  std::vector<bool> result(places_.size());
  while (!ready.empty()) {
    const Goal goal = ready.back();
    ready.pop_back();
    if (result[goal]) continue;
    result[goal] = true;
    for (const std::size_t way : waiting[goal]) {
      if (--missing[way] == 0) ready.push_back(ways_[way].goal);
    }
  }
  return result;
}

void Goals::require(Goal root) const {
  const std::vector<bool> is_met = met();
  if (is_met[root]) return;
  std::vector<const Way*> a_way(places_.size());
  for (const Way& way : ways_) a_way[way.goal] = &way;
  const JsonValue* blamed = nullptr;
  const auto path = [&] { return blamed ? blamed->path() : "#"; };
  std::vector<bool> is_visited(places_.size());
  Goal goal = root;
  while (!is_visited[goal]) {
    is_visited[goal] = true;
    if (places_[goal]) blamed = places_[goal];
    if (!a_way[goal]) fail("the schema cannot be satisfied: no value that can be written fits {}", path());
    goal = *std::ranges::find_if(a_way[goal]->needs, [&](Goal need) { return !is_met[need]; });
  }
  fail("the schema cannot be satisfied: {} must contain itself without end", path());
}

}  // namespace fovea::schema
