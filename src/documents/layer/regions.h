#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "documents/layer/table.h"

// Layout analysis. Each step takes some of the words that are left and never copies one, so every word of a
// sheet ends up in exactly one region, however wrong a step may be.

namespace fovea::documents::layer {

struct Region {
  enum class Kind : std::uint8_t { flow, table, figure, header, footer, sideways };

  Kind kind = Kind::flow;
  Words words;
  Area area;
  Table table;
};

/// In reading order. `earlier_text` is as in RenderedPage.
std::vector<Region> regions_of(const Sheet& sheet, std::string_view earlier_text);

/// Whether an earlier page has this header or footer too, with the same numbers or a lower page number.
bool is_repeated(std::string_view text, std::string_view earlier_text);

/// Whether a line starts like "Table 2:" or "Fig. 3".
bool is_caption(const Line& line, const Sheet& sheet);

// The steps, in order.

/// Removes the words whose middles are in `area`, and returns them.
Words take_words(Words& words, const Area& area);

std::vector<Region> take_ruled_tables(Words& words, const Sheet& sheet);
std::vector<Region> take_figures(Words& words, std::span<const Region> tables, const Sheet& sheet);
std::vector<Region> take_margins(Words& words, const Sheet& sheet, std::string_view earlier_text);

/// Finds the columns and the tables without rules, and puts them in order with the regions that are known.
std::vector<Region> in_reading_order(const Words& words, std::vector<Region> known, const Sheet& sheet);

/// Joins the areas that come within `reach` of one another.
std::vector<Area> clusters_of(std::span<const Area> areas, float reach);

}  // namespace fovea::documents::layer
