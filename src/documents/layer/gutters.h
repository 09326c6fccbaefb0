#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "documents/layer/regions.h"

// A page is divided from the top down, as in an XY-cut. The tallest upright gap in a part of the page is
// either between columns of text, or between those of a table, or there by chance.

namespace fovea::documents::layer {

/// A phrase, or a table or a figure that is already known.
struct Item {
  Line phrase;  ///< only its area is set for a known region
  Region* known = nullptr;

  const Area& area() const { return phrase.area; }
};

using Items = std::vector<const Item*>;

/// Items with no level gap between them, from left to right.
struct Strip {
  Items items;
  Area area;
};

std::vector<Strip> strips_of(Items items);

/// An upright gap through the strips from `first` to before `end`.
struct Gutter {
  float left = 0;
  float right = 0;
  std::size_t first = 0;
  std::size_t end = 0;
  float height_on_left = 0;  ///< of the items beside it
  float height_on_right = 0;
};

/// Those with the most on both sides come first.
std::vector<Gutter> gutters_of(std::span<const Strip> strips);

/// How to divide some strips.
struct Division {
  enum class Kind : std::uint8_t { none, cut, columns, table };

  Kind kind = Kind::none;
  std::size_t first = 0;  ///< a cut is above this strip
  std::size_t end = 0;
};

Division division_at(const Gutter& gutter, std::span<const Strip> strips, const Sheet& sheet);

/// Where the table that a gutter runs through starts and ends, or else a cut between two tables.
Division table_around(const Gutter& gutter, std::span<const Strip> strips, const Sheet& sheet);

/// Whether the strip has items on both sides of the gutter.
bool is_parted(const Strip& strip, const Gutter& gutter);

}  // namespace fovea::documents::layer
