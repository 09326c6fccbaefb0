#include <cmath>
#include <set>

#include "documents/layer/regions.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

constexpr float kSmallestFigure = 24;  // in points; anything smaller is an icon or a bullet
constexpr float kFigureReach = 5;

class FigureFinder {
 public:
  FigureFinder(Words& words, std::span<const Region> tables, const Sheet& sheet)
      : words_(words), tables_(tables), sheet_(sheet) {
    for (const Line& line : lines_of(words))
      std::ranges::move(phrases_of(line, sheet, 1), std::back_inserter(phrases_));
  }

  std::vector<Region> take() {
    std::vector<Area> pictures = free_of_text(sheet_.pictures), shapes = free_of_text(sheet_.drawings);
    shapes.insert(shapes.end(), pictures.begin(), pictures.end());
    std::vector<Area> all = shapes;
    for (const Area& fill : free_of_text(sheet_.fills)) {
      all.push_back(fill);
      if (std::ranges::none_of(phrases_,
                               [&](const Line& phrase) { return fill.holds_middle_of(phrase.area); }))
        bars_.push_back(fill);
    }
    std::vector<Area> rules;
    for (const Rule& rule : sheet_.across) rules.push_back({rule.from, rule.at, rule.to, rule.at});
    for (const Rule& rule : sheet_.down) rules.push_back({rule.at, rule.from, rule.at, rule.to});
    std::vector<Area> unframed = all;
    const std::vector<Area> drawn = clusters_of(all, 0);
    for (const Area& rule : free_of_text(rules)) {
      all.push_back(rule);
      if (std::ranges::any_of(drawn, [&](const Area& part) { return part.grown(1).touches(rule); }))
        unframed.push_back(rule);
    }

    // A figure with all its lines, or failing that with its axes, or without any, or else just its pictures.
    for (const std::vector<Area>* parts : {&all, &unframed, &shapes, &pictures}) {
      for (const Area& cluster : clusters_of(*parts, kFigureReach)) {
        if (is_figure(cluster, shapes)) add(cluster, !is_mostly(cluster, pictures));
      }
    }
    return std::move(figures_);
  }

 private:
  /// Prose or a heading on a shape makes that a background.
  bool is_backdrop(const Area& area) const {
    constexpr int kFewestProseWords = 7;
    if (area.width() < kSmallestFigure || area.height() < kSmallestFigure / 2) return false;
    float covered = 0;
    int prose_lines = 0, all_lines = 0;
    bool has_title = false;
    for (const Line& phrase : phrases_) {
      if (!area.holds_middle_of(phrase.area)) continue;
      covered += phrase.area.size();
      ++all_lines;
      prose_lines += count_words(phrase.words) >= kFewestProseWords ? 1 : 0;
      has_title = has_title || (phrase.size > 1.5F * sheet_.body.size && count_words(phrase.words) > 1) ||
                  (count_words(phrase.words) > 0 && area.height() < 4 * phrase.size) ||
                  is_caption(phrase, sheet_);
    }
    const bool is_whole_page = area.size() > 0.8F * sheet_.width * sheet_.height;
    return prose_lines >= 3 || (prose_lines > 0 && all_lines <= 2 * prose_lines) || has_title ||
           covered > (is_whole_page ? 0 : 0.16F) * area.size();
  }

  std::vector<Area> free_of_text(std::vector<Area> areas) const {
    std::erase_if(areas, [&](const Area& area) {
      return std::ranges::any_of(tables_,
                                 [&](const Region& table) {
                                   return table.area.grown(kFigureReach).holds_middle_of(area) ||
                                          area.holds_middle_of(table.area);
                                 }) ||
             is_backdrop(area);
    });
    return areas;
  }

  static bool is_mostly(const Area& cluster, const std::vector<Area>& parts) {
    float covered = 0;
    for (const Area& part : parts) covered += cluster.holds_middle_of(part) ? part.size() : 0;
    return covered > 0.7F * cluster.size();
  }

  bool is_figure(const Area& cluster, const std::vector<Area>& shapes) const {
    const auto overlaps = [&](const Region& other) { return other.area.grown(-1).touches(cluster); };
    if (std::min(cluster.width(), cluster.height()) < kSmallestFigure ||
        std::ranges::any_of(figures_, overlaps) || std::ranges::any_of(tables_, overlaps) ||
        is_backdrop(cluster)) {
      return false;
    }
    Area drawn, barred;
    for (const Area& shape : shapes) {
      if (cluster.holds_middle_of(shape)) drawn.add(shape);
    }
    // Bars differ in length, where a form's fields or a table's cells do not.
    std::set<long> widths, heights;
    for (const Area& bar : bars_) {
      if (!cluster.holds_middle_of(bar)) continue;
      barred.add(bar);
      widths.insert(std::lround(bar.width() / 2));
      heights.insert(std::lround(bar.height() / 2));
    }
    const auto [fewer, more] = std::minmax({widths.size(), heights.size()});
    if (more >= 3 && more > fewer) drawn.add(barred);
    return drawn.size() > 0.2F * cluster.size();
  }

  /// A chart's numbers and legend lie around it.
  Area with_labels(Area area) const {
    constexpr int kLongestLabel = 5, kRounds = 3;
    for (int round = 0; round < kRounds; ++round) {
      const Area core = area;
      for (const Line& phrase : phrases_) {
        const bool is_slight =
            count_words(phrase.words) == 0 || phrase.words.front()->is_sideways ||
            (phrase.size < 0.93F * sheet_.body.size && count_words(phrase.words) <= kLongestLabel);
        const bool is_beside =
            core.grown(2 * phrase.size).holds_middle_of(phrase.area) || count_words(phrase.words) < 3;
        if (is_slight && is_beside && core.grown(phrase.size).touches(phrase.area) &&
            !is_caption(phrase, sheet_)) {
          Area wider = area;
          wider.add(phrase.area);
          if (!cuts_text(wider, area)) area = wider;
        }
      }
    }
    return area;
  }

  /// Whether growing from `before` to `area` would take in a part of a longer line.
  bool cuts_text(const Area& area, const Area& before) const {
    return std::ranges::any_of(phrases_, [&](const Line& phrase) {
      return area.touches(phrase.area) && !before.touches(phrase.area) &&
             !phrase.words.front()->is_sideways &&
             (count_words(phrase.words) > 5 || is_caption(phrase, sheet_));
    });
  }

  void add(const Area& cluster, bool has_labels) {
    const Area area = has_labels ? with_labels(cluster) : cluster;
    // Whole phrases only, since a picture's empty corner may reach into the text beside it.
    std::set<const Word*> inside;
    for (const Line& phrase : phrases_) {
      if (area.holds_middle_of(phrase.area) && area.shared_width(phrase.area) >= 0.8F * phrase.area.width())
        inside.insert(phrase.words.begin(), phrase.words.end());
    }
    Region figure{.kind = Region::Kind::figure, .area = area};
    std::erase_if(words_, [&](const Word* word) {
      return inside.contains(word) && (figure.words.push_back(word), true);
    });
    figures_.push_back(std::move(figure));
  }

  Words& words_;
  std::span<const Region> tables_;
  const Sheet& sheet_;
  std::vector<Line> phrases_;
  std::vector<Area> bars_;  ///< fills without text
  std::vector<Region> figures_;
};

}  // namespace

std::vector<Area> clusters_of(std::span<const Area> areas, float reach) {
  constexpr std::size_t kMostClusters = 1000;
  std::vector<Area> clusters;
  for (Area area : areas) {
    // So many can only be the dots of a plot, and would take quadratic time.
    if (clusters.size() == kMostClusters) reach = 2 * reach + 1;
    const auto is_absorbed = [&](const Area& cluster) {
      if (!area.grown(reach).touches(cluster)) return false;
      area.add(cluster);
      return true;
    };
    while (std::erase_if(clusters, is_absorbed) > 0) {
    }
    clusters.push_back(area);
  }
  return clusters;
}

std::vector<Region> take_figures(Words& words, std::span<const Region> tables, const Sheet& sheet) {
  return FigureFinder(words, tables, sheet).take();
}

}  // namespace fovea::documents::layer
