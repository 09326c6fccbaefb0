#include "documents/layer/pictured_text.h"

#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "documents/concerns.h"
#include "documents/scan/boxes.h"
#include "documents/scan/rows.h"
#include "documents/scan/steps.h"
#include "documents/scan_reading.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

struct Patch {
  Box box;  ///< on the page's pixels
  bool is_surely_text = false;
  bool is_whole_page = false;  ///< a scan, to which the layer adds only a stamp
};

/// Gives each word of the layer the colour of the paper beside it.
RgbImage without_words(const Box& box, const LayerPage& page) {
  RgbImage patch = crop(page.pixels, box);
  const auto [width, height] = patch.size;
  const Rect place = in_pixels(box, page.pixels.size);
  for (const Word& word : page.sheet.words) {
    const Rect rect =
        in_pixels(page.sheet.box_of(word.area.grown(word.size / 6), page.turn), page.pixels.size);
    const int left = std::max(rect.x - place.x, 0), right = std::min(right_of(rect) - place.x, width);
    for (int y = std::max(rect.y - place.y, 0);
         left < right && y < std::min(bottom_of(rect) - place.y, height); ++y) {
      std::uint8_t* row = &patch.pixels[std::size_t{3} * width * y];
      const int beside = left > 0 ? left - 1 : std::min(right, width - 1);
      for (int i = 3 * left; i < 3 * right; ++i) row[i] = row[3 * beside + i % 3];
    }
  }
  return patch;
}

/// The share of the pixels that are about as bright as the commonest ones.
double paper_share(const RgbImage& picture) {
  constexpr std::size_t kStride = 7, kLevels = 16;
  std::array<int, kLevels> counts{};
  for (std::size_t i = 1; i < picture.pixels.size(); i += 3 * kStride) ++counts[picture.pixels[i] / kLevels];
  int most = 0;
  for (std::size_t level = 2; level < kLevels; ++level)
    most = std::max(most, counts[level - 2] + counts[level - 1] + counts[level]);
  return static_cast<double>(most) / std::max(1, std::reduce(counts.begin(), counts.end()));
}

/// Text has words of one height in rows, on paper. A chart has few of them for its size, and a logo few at
/// all.
bool shows_text(RgbImage picture) {
  constexpr int kFewestWords = 12, kManyWords = 60;
  if (paper_share(picture) < 0.6) return false;
  const Size size = picture.size;
  std::vector<Rect> marks;
  for (const Box& mark : scan_as_it_is(std::move(picture)).ink.marks) marks.push_back(in_pixels(mark, size));
  const auto all = std::ssize(marks);
  // A line of Chinese is one long mark.
  const auto words_in = [](const Rect& mark) {
    return std::max(1, mark.width / std::max(1, 4 * mark.height));
  };
  std::erase_if(marks, [](const Rect& mark) { return 4 * mark.width < 5 * mark.height; });
  int words = 0, longest = 0;
  double covered = 0;
  for (const RectRow& row : find_rows(std::move(marks), {.heights = 12})) {
    int count = 0;
    double area = 0;
    for (const Rect& word : row.parts) {
      count += words_in(word);
      area += static_cast<double>(word.width) * word.height;
    }
    if (count < 3 || 2 * row.bounds.height > 3 * std::ranges::max(row.parts, {}, &Rect::height).height)
      continue;
    words += count;
    covered += area;
    longest = std::max(longest, row.bounds.width / std::max(row.bounds.height, 1));
  }
  const double share = covered / size.width / size.height;
  return 5 * words > 2 * all && (words >= kManyWords || (words >= kFewestWords && share > 0.03) ||
                                 (words >= 5 && longest > 15 && share > 0.05));
}

/// A small drawing at the head or the foot of a page, which may well have a name in it.
bool is_logo(const Area& drawn, const Sheet& sheet) {
  constexpr float kWidest = 150, kTallest = 40, kMargin = 85;  // in points
  return drawn.width() < kWidest && drawn.height() < kTallest &&
         (drawn.bottom < kMargin || drawn.top > sheet.height - kMargin);
}

std::vector<Patch> patches_of(std::span<const Box> garbled, const LayerPage& page) {
  constexpr std::size_t kLongestStamp = 20, kFewestOutlines = 30;
  constexpr float kNarrowest = 100, kLowest = 8;  // in points
  const Sheet& sheet = page.sheet;
  std::vector<Area> areas = sheet.pictures;
  std::vector<Area> outlines;
  std::ranges::copy_if(sheet.drawings, std::back_inserter(outlines),
                       [](const Area& drawing) { return drawing.height() < 30 && drawing.width() < 30; });
  for (const Area& cluster : clusters_of(outlines, 14)) {
    if (!is_logo(cluster, sheet) &&
        std::cmp_greater_equal(
            std::ranges::count_if(outlines, [&](const Area& part) { return cluster.holds_middle_of(part); }),
            kFewestOutlines))
      areas.push_back(cluster.grown(4));
  }
  std::vector<Patch> patches;
  for (const Area& area : clusters_of(areas, 2)) {
    const bool is_whole_page =
        area.size() > 0.6F * sheet.width * sheet.height && sheet.words.size() <= kLongestStamp;
    if (area.width() >= kNarrowest && area.height() >= kLowest)
      patches.push_back({sheet.box_of(area, page.turn), is_whole_page, is_whole_page});
  }
  for (const Box& shown : garbled) {
    const Box box = after_turn(shown, page.turn);
    const auto holder =
        std::ranges::find_if(patches, [&](const Patch& patch) { return holds(patch.box, middle_of(box)); });
    if (holder == patches.end()) {
      patches.push_back({box, true});
    } else {
      *holder = {united(holder->box, box), true, holder->is_whole_page};
    }
  }
  return patches;
}

/// After the picture's own block, or else before the first block under it.
std::vector<Block>::iterator place_for(const Box& box, std::vector<Block>& blocks) {
  const auto own = std::ranges::find_if(blocks, [&](const Block& block) {
    return block.kind == BlockKind::picture && holds(*block.box, middle_of(box));
  });
  if (own != blocks.end()) return own + 1;
  return std::ranges::find_if(blocks, [&](const Block& block) {
    return block.kind == BlockKind::page_footer ||
           (block.box && shared_width(*block.box, box) > 0 && block.box->top_left.y > middle_of(box).y);
  });
}

void read_patch(RgbImage picture, const Patch& patch, Page& page, const LayerPage& context) {
  ModelReader& model = context.model.get();
  ReadOptions options = context.options;
  options.prompt = model.convention().prompt;
  options.image_budget = model.budget_for(picture.size, 1);
  options.turn = patch.is_whole_page && !options.turn ? std::nullopt : std::optional(0);
  Page read =
      read_scan({.number = page.number, .pixels = std::move(picture)}, model, options, {}, context.stop);

  const auto placed = [&](const Box& box) { return on_page(after_turn(box, 360 - read.turn), patch.box); };
  // The page has its own block for the picture, unless that is all of the page.
  std::erase_if(read.blocks, [&](const Block& block) {
    return block.kind == BlockKind::picture && !patch.is_whole_page && plain_text(block).empty();
  });
  for (Block& block : read.blocks) {
    block.box = placed(block.box.value_or(kWholePage));
    for (Box& box : block.more_boxes) box = placed(box);
    block.corners.reset();
    // The edge of a crop is no margin.
    if (is_header_or_footer(block) && !patch.is_whole_page) block.kind = BlockKind::text;
  }
  for (Concern& concern : read.concerns) {
    // The message ends in its place on the crop.
    if (concern.box) concern.message.resize(std::min(concern.message.rfind(" ("), concern.message.size()));
    concern.box = placed(concern.box.value_or(kWholePage));
  }
  name_places(read.concerns);
  page.concerns.insert(page.concerns.end(), read.concerns.begin(), read.concerns.end());
  for (PlacedWord& word : read.words) {
    for (Point& corner : word.corners) corner = after_turn(on_page(corner, patch.box), 360 - page.turn);
    page.words.push_back(std::move(word));
  }
  if (patch.is_whole_page && !read.blocks.empty()) {
    std::erase_if(page.blocks, [&](const Block& block) {
      return block.kind == BlockKind::picture && block.text.empty() &&
             area_of(*block.box) > area_of(patch.box) / 2;
    });
  }
  page.blocks.insert(place_for(patch.box, page.blocks), std::make_move_iterator(read.blocks.begin()),
                     std::make_move_iterator(read.blocks.end()));
}

}  // namespace

int count_unknown(std::string_view text) {
  return letters::count_in(text, [](char32_t code) { return code == U'\uFFFD'; });
}

std::vector<Box> hide_garbled_text(PageLayer& layer) {
  constexpr int kShortestPassage = 8;
  constexpr std::size_t kMostPassages = 12;
  const auto area_of_word = [&](const LayerWord& word) {
    return Area{word.box.top_left.x * layer.width, word.box.top_left.y * layer.height,
                word.box.bottom_right.x * layer.width, word.box.bottom_right.y * layer.height};
  };
  std::vector<LayerWord*> garbled;
  std::vector<Area> areas;
  for (LayerWord& word : layer.words) {
    if (!word.is_visible || word.is_maths ||
        std::cmp_less(count_unknown(word.text), count_characters(word.text)))
      continue;
    garbled.push_back(&word);
    areas.push_back(area_of_word(word).grown(word.size / 2));
  }
  std::vector<Box> passages;
  for (const Area& cluster : clusters_of(areas, 0)) {
    const auto is_inside = [&](const LayerWord* word) {
      return cluster.holds_middle_of(area_of_word(*word));
    };
    int length = 0;
    for (const LayerWord* word : garbled) length += is_inside(word) ? count_unknown(word->text) : 0;
    if (length < kShortestPassage || passages.size() == kMostPassages) continue;
    for (LayerWord* word : garbled) word->is_visible = word->is_visible && !is_inside(word);
    passages.push_back(grown({{cluster.left / layer.width, cluster.top / layer.height},
                              {cluster.right / layer.width, cluster.bottom / layer.height}},
                             0, 0));
  }
  return passages;
}

void add_pictured_text(Page& page, std::span<const Box> garbled, const LayerPage& context) {
  for (const Patch& patch : patches_of(garbled, context)) {
    throw_if_stopped(context.stop);
    RgbImage picture = without_words(patch.box, context);
    if (patch.is_surely_text || shows_text(picture)) read_patch(std::move(picture), patch, page, context);
  }
}

}  // namespace fovea::documents::layer
