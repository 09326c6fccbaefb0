#include "server/common/request/repetition.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace fovea::server {

std::optional<RepetitionRule> read_repetition_rule(const Field& field, int context) {
  if (!field || field.equals("false")) return std::nullopt;
  if (field.is_flag()) return RepetitionRule();
  if (!field.is_object()) field.refuse("must be true, false or an object");

  const auto count = [&](std::string_view key, int most = INT_MAX) {
    return field[key] ? field[key].integer(0, most) : 0;
  };
  const int most = count("max_pattern_size");
  const int shortest = std::max(count("min_pattern_size", most), 1);
  if (most == 0) return std::nullopt;
  const int repeats = field["min_count"].integer(2);
  // A guard's work grows with the longest cycle, so those that the context cannot hold are left out.
  const int longest = std::min(most, context / repeats);
  if (longest < shortest) return std::nullopt;
  return RepetitionRule{
      .limits = {.shortest_cycle = shortest, .longest_cycle = longest, .repeats = repeats, .tokens = 0},
      .reads_markup = false};
}

std::function<bool(int, const Completion&)> loop_cutter(const RepetitionRule& rule, int choices,
                                                        Model model) {
  const auto guards = std::make_shared<std::vector<documents::LoopGuard>>();
  for (int choice = 0; choice < choices; ++choice) guards->emplace_back(rule.limits);
  return [guards, rule, model = std::move(model)](int choice, const Completion& so_far) {
    const TokenId token = so_far.tokens.back().id;
    return (*guards)[choice].add(token, rule.reads_markup ? model.token_bytes(token) : "").has_value();
  };
}

}  // namespace fovea::server
