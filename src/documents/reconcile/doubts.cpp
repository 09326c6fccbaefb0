#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "documents/concerns.h"
#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

/// Doubts of one cause that lie together.
struct Cluster {
  Doubt worst;
  std::optional<Box> box;
  float errors = 0;
};

std::vector<Cluster> clusters_of(std::vector<Doubt> doubts, const Ink& ink) {
  std::vector<Cluster> clusters;
  for (Doubt& doubt : doubts) {
    Cluster cluster{doubt, doubt.box, doubt.errors};
    const auto absorb = [&](const Cluster& other) {
      const float reach = 5 * ink.letter_height;
      const bool is_near = cluster.box && other.box
                               ? overlap(grown(*cluster.box, 3 * reach / ink.aspect, reach), *other.box)
                               : cluster.box == other.box;
      if (!is_near) return false;
      if (cluster.box) cluster.box = united(*cluster.box, *other.box);
      if (other.worst.errors >= cluster.worst.errors) cluster.worst = other.worst;
      cluster.errors += other.errors;
      return true;
    };
    while (std::erase_if(clusters, absorb) > 0) continue;
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

Concern concern_of(const Cluster& cluster) {
  using enum Doubt::Cause;
  using Kind = Concern::Kind;
  const std::string text = quoted_start(cluster.worst.text);
  switch (cluster.worst.cause) {
    case readings_differ:
      return {Kind::disagreement,
              fmt::format("the two readings differ, as in {} or {}", text,
                          quoted_start(cluster.worst.other_text)),
              cluster.box};
    case only_model:
      return {Kind::doubtful_block, fmt::format("only the model read the text at {}", text), cluster.box};
    case only_tesseract:
      return {Kind::doubtful_block,
              fmt::format("only Tesseract read the text at {}, and is unsure of it", text), cluster.box};
    case outside_table:
      return {Kind::disagreement,
              fmt::format("a table lacks text such as {}, which now follows it; its cells may have shifted",
                          text),
              cluster.box};
    case out_of_order:
      return {Kind::disagreement,
              fmt::format("the text at {} is out of order; it is printed higher up", text), cluster.box};
    case unread_ink:
      break;
  }
  return {Kind::uncovered_ink, "some ink was not read", cluster.box};
}

/// The stretches of a block that both readings have in one order, if they are too long for chance.
std::vector<Link> common_passages(const Alignment& a) {
  constexpr int kFewestWords = 6, kWidestGap = 2;
  std::vector<Link> links = a.links, passages;
  std::ranges::sort(links, {}, [](const Link& link) { return link.model.first; });
  for (const Link& link : links) {
    Link* open = passages.empty() ? nullptr : &passages.back();
    if (open == nullptr || a.model[open->model.first].block != a.model[link.model.first].block ||
        link.second.first < open->second.end || link.second.first > open->second.end + kWidestGap) {
      passages.push_back(link);
    } else {
      open->model.end = link.model.end;
      open->second.end = link.second.end;
    }
  }
  std::erase_if(passages, [](const Link& passage) { return passage.model.size() < kFewestWords; });
  return passages;
}

}  // namespace

std::vector<Doubt> passages_out_of_order(const Alignment& a, const Evidence& evidence) {
  const std::vector<Link> passages = common_passages(a);
  std::vector<Doubt> doubts;
  for (std::size_t i = 1; i < passages.size(); ++i) {
    const Link &before = passages[i - 1], &passage = passages[i];
    const int block = a.model[passage.model.first].block;
    if (a.model[before.model.first].block != block || !a.blocks[block].cells.empty()) continue;
    const Box earlier = box_of(a.second, before.second), box = box_of(a.second, passage.second);
    const float rise =
        a.second[before.second.end - 1].box.top_left.y - a.second[passage.second.first].box.bottom_right.y;
    if (rise > evidence.ink.letter_height &&
        2 * shared_width(earlier, box) > std::min(width_of(earlier), width_of(box))) {
      doubts.push_back({Doubt::Cause::out_of_order, box, static_cast<float>(passage.second.size()),
                        text_of(a.second, passage.second)});
    }
  }
  return doubts;
}

std::vector<Concern> concerns_from(std::vector<Doubt> doubts, std::size_t words, const Ink& ink) {
  constexpr float kMostErrorShare = 0.016F, kFewestErrors = 1, kFewestOutsideATable = 3;
  constexpr std::size_t kMostConcerns = 5;
  std::vector<Doubt> of_tables;
  float errors = 0;
  for (const Doubt& doubt : doubts) {
    errors += doubt.errors;
    if (doubt.cause == Doubt::Cause::outside_table) of_tables.push_back(doubt);
  }
  const bool is_doubtful = errors >= std::max(kFewestErrors, kMostErrorShare * static_cast<float>(words));
  std::erase_if(doubts, [](const Doubt& doubt) { return doubt.errors < 0.1F; });
  std::vector<Cluster> clusters = clusters_of(is_doubtful ? std::move(doubts) : std::move(of_tables), ink);
  std::ranges::stable_sort(clusters, std::greater(), &Cluster::errors);

  // A few places that hold most of the doubt are of more use than a list of all.
  std::vector<Concern> concerns;
  for (const Cluster& cluster : clusters) {
    const bool matters = is_doubtful
                             ? concerns.empty() || cluster.errors >= std::max(kFewestErrors, errors / 10)
                             : cluster.errors >= kFewestOutsideATable;
    if (matters && concerns.size() < kMostConcerns) concerns.push_back(concern_of(cluster));
  }
  std::ranges::stable_sort(concerns, {},
                           [](const Concern& concern) { return concern.box.value_or(Box()).top_left.y; });
  return concerns;
}

}  // namespace fovea::documents::reconcile
