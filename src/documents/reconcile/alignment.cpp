#include "documents/reconcile/alignment.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

bool are_free(const std::vector<int>& link_of, Run run) {
  return run.first >= 0 && run.end <= std::ssize(link_of) &&
         std::all_of(link_of.begin() + run.first, link_of.begin() + run.end,
                     [](int link) { return link == kUnlinked; });
}

class Aligner {
 public:
  explicit Aligner(Alignment& alignment) : a_(alignment) {
    for (int s = 0; s < std::ssize(a_.second); ++s) places_[a_.second[s].key].push_back(s);
  }

  void run() {
    link_equal_runs();
    for (std::size_t link = 0, count = a_.links.size(); link < count; ++link) grow(a_.links[link]);
    for (const Likeness likeness : {Likeness::equal_in_box, Likeness::equal, Likeness::similar}) {
      for (int m = 0; m < std::ssize(a_.model); ++m) {
        if (a_.link_of_model[m] == kUnlinked) link_lone_word(m, likeness);
      }
    }
  }

 private:
  enum class Likeness : std::uint8_t { equal_in_box, equal, similar };

  struct EqualRun {
    float worth = 0;
    int model = 0;
    int second = 0;
    int size = 0;

    bool operator<(const EqualRun& other) const {
      return std::tie(worth, other.model, other.second) < std::tie(other.worth, model, second);
    }
  };

  void add(const Link& link) {
    const int index = static_cast<int>(a_.links.size());
    std::fill_n(a_.link_of_model.begin() + link.model.first, link.model.size(), index);
    std::fill_n(a_.link_of_second.begin() + link.second.first, link.second.size(), index);
    a_.links.push_back(link);
  }

  bool continues_run(int m, int s, int block) const {
    return are_free(a_.link_of_model, {m, m + 1}) && are_free(a_.link_of_second, {s, s + 1}) &&
           a_.model[m].block == block && a_.model[m].key == a_.second[s].key;
  }

  /// Outside the block's box, only a run that is too long for chance counts.
  EqualRun run_from(int m, int s) const {
    constexpr int kFewestOutside = 4;
    const int block = a_.model[m].block;
    EqualRun run{.model = m, .second = s};
    int inside = 0;
    for (; continues_run(m + run.size, s + run.size, block); ++run.size)
      inside += a_.is_in_block(s + run.size, block) ? 1 : 0;
    if (run.size >= (inside > 0 ? 2 : kFewestOutside)) run.worth = static_cast<float>(run.size + 2 * inside);
    return run;
  }

  void link_equal_runs() {
    constexpr std::size_t kMostRuns = 1 << 20;
    std::priority_queue<EqualRun> runs;
    const auto offer = [&](int m, int s) {
      if (continues_run(m - 1, s - 1, a_.model[m].block)) return;
      if (const EqualRun run = run_from(m, s); run.worth > 0) runs.push(run);
    };
    for (int m = 0; m < std::ssize(a_.model) && runs.size() < kMostRuns; ++m) {
      for (const int s : places_[a_.model[m].key]) offer(m, s);
    }
    while (!runs.empty()) {
      const EqualRun run = runs.top();
      runs.pop();
      const bool is_whole = run_from(run.model, run.second).size == run.size;
      for (int m = run.model, s = run.second; m < run.model + run.size; ++m, ++s)
        is_whole ? add({{m, m + 1}, {s, s + 1}}) : offer(m, s);
    }
  }

  /// The most similar free words beside a link, where one reading may have split what the other has not.
  std::optional<Link> neighbour_of(const Link& link, bool is_after) const {
    constexpr std::pair<int, int> kShapes[] = {{1, 1}, {1, 2}, {2, 1}, {1, 3},
                                               {3, 1}, {2, 2}, {1, 4}, {4, 1}};
    constexpr float kLeastSimilarity = 0.49F, kCostOfAWord = 0.02F;
    const auto beside = [&](Run run, int size) {
      return is_after ? Run{run.end, run.end + size} : Run{run.first - size, run.first};
    };
    const int block = a_.model[link.model.first].block;
    std::optional<Link> best;
    for (float most = kLeastSimilarity; const auto& [model_size, second_size] : kShapes) {
      const Link next{beside(link.model, model_size), beside(link.second, second_size)};
      if (!are_free(a_.link_of_model, next.model) || !are_free(a_.link_of_second, next.second) ||
          a_.model[next.model.first].block != block || a_.model[next.model.end - 1].block != block)
        continue;
      const bool has_equal_end = a_.model[next.model.first].key == a_.second[next.second.first].key ||
                                 a_.model[next.model.end - 1].key == a_.second[next.second.end - 1].key;
      if (has_equal_end && model_size + second_size > 2) continue;
      const float score = similarity(Alignment::joined_key(a_.model, next.model),
                                     Alignment::joined_key(a_.second, next.second)) -
                          kCostOfAWord * static_cast<float>(model_size + second_size - 2);
      if (score > most) std::tie(most, best) = std::pair(score, next);
    }
    return best;
  }

  void grow(Link from) {
    for (const bool is_after : {true, false}) {
      for (std::optional<Link> link = from; (link = neighbour_of(*link, is_after));) add(*link);
    }
  }

  /// Takes the best free word, and of equals the one that follows the last link soonest. The model's boxes
  /// can drift by lines, so a word outside the box counts too if it is long and equal, or about where
  /// expected.
  void link_lone_word(int m, Likeness likeness) {
    constexpr float kLeastSimilarity = 0.55F;
    const ModelWord& word = a_.model[m];
    int before = m - 1;
    while (before >= 0 && a_.link_of_model[before] == kUnlinked) --before;
    const int expected = before < 0 ? 0 : a_.links[a_.link_of_model[before]].second.end;
    std::optional<Link> best;
    std::pair most(kLeastSimilarity, 0);
    const auto weigh = [&](int s, int size) {
      if (!are_free(a_.link_of_second, {s, s + size})) return;
      const bool is_inside = a_.is_in_block(s, word.block);
      const bool may_be_outside =
          likeness != Likeness::equal_in_box &&
          (std::abs(s - expected) <= 2 || (likeness == Likeness::equal && word.key.size() >= 3));
      if (!is_inside && !may_be_outside) return;
      const float alike = similarity(word.key, Alignment::joined_key(a_.second, {s, s + size}));
      const std::pair score(is_inside ? alike : alike - 0.15F,
                            s >= expected ? expected - s : 4 * (s - expected));
      if (score > most) std::tie(most, best) = std::pair(score, Link{{m, m + 1}, {s, s + size}});
    };
    for (const int s : places_[word.key]) weigh(s, 1);
    constexpr int kFarthest = 300;
    const int end = std::min(static_cast<int>(a_.second.size()), expected + kFarthest);
    for (int s = std::max(0, expected - kFarthest); likeness == Likeness::similar && s < end; ++s) {
      for (const int size : {1, 2}) weigh(s, size);
    }
    if (!best) return;
    add(*best);
    grow(*best);
  }

  Alignment& a_;
  std::unordered_map<Key, std::vector<int>> places_;
};

/// The free words of the second reading that go on from word `from`: in its paragraph and the block's box or,
/// where the model cut a line of prose short, on its line.
Run free_words_beside(const Alignment& a, int from, int step, int block, const std::vector<int>& taken) {
  const auto goes_on = [&](int s) {
    if (a.is_in_block(s, block)) return a.second[s].paragraph == a.second[from].paragraph;
    for (int other = 0; other < std::ssize(a.blocks); ++other) {
      if (a.blocks[other].box && a.is_in_block(s, other)) return false;
    }
    return a.second[s].line == a.second[from].line && a.blocks[block].cells.empty();
  };
  int last = from;
  while (are_free(taken, {last + step, last + step + 1}) && goes_on(last + step)) last += step;
  return step > 0 ? Run{from + 1, last + 1} : Run{last, from};
}

/// The gap between two links of a block, either of which is null at its end.
Run second_between(const Alignment& a, const Link* before, const Link* after, int block,
                   const std::vector<int>& taken) {
  if (before != nullptr && after != nullptr && before->second.end <= after->second.first) {
    const Run between{before->second.end, after->second.first};
    bool is_inside = are_free(taken, between);
    for (int s = between.first; is_inside && s < between.end; ++s) is_inside = a.is_in_block(s, block);
    if (is_inside) return between;
  }
  const Run onward =
      before != nullptr ? free_words_beside(a, before->second.end - 1, 1, block, taken) : Run();
  return onward.size() > 0 || after == nullptr ? onward
                                               : free_words_beside(a, after->second.first, -1, block, taken);
}

}  // namespace

bool Alignment::is_in_block(int second_word, int block) const {
  constexpr float kSlack = 0.006F;
  const std::optional<Box>& box = blocks[block].box;
  return !box || holds(grown(*box, 2 * kSlack, kSlack), middle_of(second[second_word].box));
}

Alignment align(std::vector<Block>& blocks, std::span<const SecondWord> second) {
  Alignment alignment{blocks, model_words(blocks), second};
  alignment.link_of_model.assign(alignment.model.size(), kUnlinked);
  alignment.link_of_second.assign(second.size(), kUnlinked);
  Aligner(alignment).run();
  return alignment;
}

std::vector<Gap> gaps_of(const Alignment& a) {
  std::vector<Gap> gaps;
  std::vector<int> taken = a.link_of_second;
  const int count = static_cast<int>(a.model.size());
  for (int m = 0; m < count;) {
    const int block = a.model[m].block;
    const auto is_of_block = [&](int word) { return word < count && a.model[word].block == block; };
    for (const Link* before = nullptr;;) {
      Run model{m, m};
      while (is_of_block(model.end) && a.link_of_model[model.end] == kUnlinked) ++model.end;
      const Link* after = is_of_block(model.end) ? &a.links[a.link_of_model[model.end]] : nullptr;
      const Run second = second_between(a, before, after, block, taken);
      std::fill_n(taken.begin() + second.first, second.size(), 0);
      if (model.size() > 0 || second.size() > 0) gaps.push_back({{model, second}, block, before, after});
      m = after != nullptr ? after->model.end : model.end;
      if (after == nullptr) break;
      before = after;
    }
  }
  return gaps;
}

}  // namespace fovea::documents::reconcile
