#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "documents/markup/text.h"
#include "documents/output/formats.h"
#include "documents/output/layout.h"
#include "fovea/documents/writer.h"

// Journals hold these names. Add to them, but change none without a new version.

namespace fovea::documents::output {
namespace {

/// Its numbers are floats, which print in the fewest digits that read back the same.
using Tree = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;
/// An ordered object is copied, by recursion, whenever it grows, and finds a key by scanning.
using ReadTree =
    nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t, std::uint64_t, float>;

constexpr int kJsonVersion = 1;

// In the order of their enumerations.
constexpr std::string_view kBlockKinds[] = {"title",       "heading",   "text",     "footnote", "page_header",
                                            "page_footer", "list_item", "checkbox", "code",     "formula",
                                            "table",       "caption",   "picture"};
constexpr std::string_view kTextSources[] = {"model", "text_layer", "tesseract", "model_and_tesseract"};
constexpr std::string_view kSpanStyles[] = {"plain", "math", "code", "emphasis", "strong"};
constexpr std::string_view kConcernKinds[] = {
    "loop",         "cut_short",    "no_text",        "doubtful_block", "uncovered_ink", "text_layer",
    "partly_drawn", "missing_font", "unread_content", "dropped_figure", "disagreement",  "missing_language"};

const char* label_key(BlockKind kind) {
  if (kind == BlockKind::code) return "language";
  return kind == BlockKind::list_item ? "number" : "class";
}

std::string dumped(const Tree& tree) {
  return tree.dump(-1, ' ', false, Tree::error_handler_t::replace);
}

float finite_or_zero(float value) {
  return std::isfinite(value) ? value : 0;
}

Tree box_tree(const Box& box) {
  return {finite_or_zero(box.top_left.x), finite_or_zero(box.top_left.y), finite_or_zero(box.bottom_right.x),
          finite_or_zero(box.bottom_right.y)};
}

Tree corners_tree(const Corners& corners) {
  Tree tree;
  for (const Point& corner : corners) tree.push_back({finite_or_zero(corner.x), finite_or_zero(corner.y)});
  return tree;
}

void add_spans(Tree& tree, const Text& text) {
  Tree& spans = tree["spans"] = Tree::array();
  for (const Span& span : text) {
    spans.push_back({{"style", kSpanStyles[static_cast<int>(span.style)]}, {"text", span.text}});
  }
}

/// Whether the "text" key alone is enough to restore it.
bool is_unstyled(const Text& text) {
  return text.empty() || (text.size() == 1 && text[0].style == Span::Style::plain && !text[0].text.empty());
}

Tree cell_tree(const Cell& cell) {
  Tree tree = {{"row", cell.row},          {"column", cell.column},
               {"row_span", cell.rows},    {"column_span", cell.columns},
               {"header", cell.is_header}, {"text", markup::joined(cell.text)}};
  if (!is_unstyled(cell.text)) add_spans(tree, cell.text);
  return tree;
}

Tree block_tree(const Block& block, const std::string& figure) {
  Tree tree = {{"kind", kBlockKinds[static_cast<int>(block.kind)]}, {"text", plain_text(block)}};
  if (block.cells.empty() ? !is_unstyled(block.text) : !block.text.empty()) add_spans(tree, block.text);
  if (block.level != 0) tree["level"] = block.level;
  if (!block.label.empty()) tree[label_key(block.kind)] = block.label;
  if (block.kind == BlockKind::checkbox || block.is_checked) tree["checked"] = block.is_checked;
  if (block.box) tree["box"] = box_tree(*block.box);
  for (const Box& box : block.more_boxes) tree["more_boxes"].push_back(box_tree(box));
  if (block.is_unique) tree["unique"] = true;
  if (block.corners) tree["corners"] = corners_tree(*block.corners);
  tree["confidence"] = finite_or_zero(block.confidence);
  tree["source"] = kTextSources[static_cast<int>(block.source)];
  for (const Cell& cell : block.cells) tree["cells"].push_back(cell_tree(cell));
  if (!figure.empty()) tree["figure"] = figure;
  return tree;
}

Tree concern_tree(const Concern& concern) {
  Tree tree = {{"kind", kConcernKinds[static_cast<int>(concern.kind)]}, {"message", concern.message}};
  if (concern.box) tree["box"] = box_tree(*concern.box);
  return tree;
}

[[noreturn]] void fail_page(std::string_view cause) {
  fail("not a page in JSON: {}", cause);
}

int integer_at(const ReadTree& tree, const char* key, int least = 0,
               int most = std::numeric_limits<int>::max()) {
  const ReadTree& value = tree.at(key);
  if (!value.is_number_integer() || value.get<double>() < least || value.get<double>() > most) {
    fail_page(fmt::format("\"{}\" is not a whole number from {} to {}", key, least, most));
  }
  return value.get<int>();
}

template <typename Enum>
Enum enum_at(const ReadTree& tree, const char* key, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, tree.at(key).get<std::string>());
  if (found == names.end()) fail_page(fmt::format("unknown {} {}", key, tree.at(key).dump()));
  return static_cast<Enum>(found - names.begin());
}

const ReadTree::array_t& items_at(const ReadTree& tree, const char* key) {
  return tree.at(key).get_ref<const ReadTree::array_t&>();
}

const ReadTree& sized(const ReadTree& list, std::size_t size) {
  if (!list.is_array() || list.size() != size) fail_page(fmt::format("a list of {} is expected", size));
  return list;
}

Point point_at(const ReadTree& numbers, std::size_t first) {
  return {numbers[first].get<float>(), numbers[first + 1].get<float>()};
}

std::optional<Box> box_in(const ReadTree& tree) {
  if (!tree.contains("box")) return std::nullopt;
  const ReadTree& sides = sized(tree["box"], 4);
  return Box{point_at(sides, 0), point_at(sides, 2)};
}

Corners corners_in(const ReadTree& tree, const char* key = "corners") {
  Corners corners;
  std::ranges::transform(sized(tree.at(key), 4), corners.begin(),
                         [](const ReadTree& corner) { return point_at(sized(corner, 2), 0); });
  return corners;
}

Text text_in(const ReadTree& tree) {
  std::string words = tree.at("text").get<std::string>();
  if (!tree.contains("spans"))
    return words.empty() || tree.contains("cells") ? Text() : Text{{std::move(words)}};
  Text text;
  for (const ReadTree& span : items_at(tree, "spans")) {
    text.push_back({span.at("text").get<std::string>(), enum_at<Span::Style>(span, "style", kSpanStyles)});
  }
  return text;
}

Cell cell_in(const ReadTree& tree, int cells) {
  constexpr int kMostColumns = 1 << 20;
  const int row = integer_at(tree, "row", 0, cells - 1);
  return {.text = text_in(tree),
          .row = row,
          .column = integer_at(tree, "column", 0, kMostColumns),
          .rows = integer_at(tree, "row_span", 1, cells - row),
          .columns = integer_at(tree, "column_span", 1, kMostColumns),
          .is_header = tree.at("header").get<bool>()};
}

Block block_in(const ReadTree& tree) {
  Block block = {.kind = enum_at<BlockKind>(tree, "kind", kBlockKinds), .text = text_in(tree)};
  if (tree.contains("level")) block.level = integer_at(tree, "level");
  block.label = tree.value(label_key(block.kind), "");
  block.is_checked = tree.value("checked", false);
  block.box = box_in(tree);
  for (const ReadTree& sides : tree.value("more_boxes", ReadTree::array()))
    block.more_boxes.push_back({point_at(sized(sides, 4), 0), point_at(sides, 2)});
  block.is_unique = tree.value("unique", false);
  if (tree.contains("corners")) block.corners = corners_in(tree);
  block.confidence = tree.at("confidence").get<float>();
  if (tree.contains("source")) block.source = enum_at<TextSource>(tree, "source", kTextSources);
  if (tree.contains("cells")) {
    const ReadTree::array_t& cells = items_at(tree, "cells");
    for (const ReadTree& cell : cells) block.cells.push_back(cell_in(cell, static_cast<int>(cells.size())));
  }
  return block;
}

/// Keeps a damaged file from asking the writers for huge grids.
void check_grids(const Page& page) {
  constexpr std::int64_t kSlotsPerCell = 512;  // an HTML table's rows may be 256 slots wide
  std::int64_t allowed = 1 << 20;
  for (const Block& block : page.blocks) {
    allowed += kSlotsPerCell * std::ssize(block.cells);
    std::vector<int> widths(block.cells.size());
    for (const Cell& cell : block.cells) {
      for (int row = cell.row; row < cell.row + cell.rows; ++row) {
        const int right = cell.column + cell.columns;
        allowed -= std::max(cell.columns, right - widths[row]);
        widths[row] = std::max(widths[row], right);
        if (allowed < 0) fail_page("its tables are far larger than their cells");
      }
    }
  }
}

Page page_in(const ReadTree& tree) {
  Page page = {.number = integer_at(tree, "number"),
               .size = {integer_at(tree, "width"), integer_at(tree, "height")},
               .turn = integer_at(tree, "turn"),
               .skew = tree.at("skew").get<float>(),
               .is_blank = tree.at("blank").get<bool>(),
               .attempts = integer_at(tree, "attempts")};
  for (const ReadTree& block : items_at(tree, "blocks")) page.blocks.push_back(block_in(block));
  check_grids(page);
  if (tree.contains("paper")) page.paper = corners_in(tree, "paper");
  for (const ReadTree& concern : items_at(tree, "concerns")) {
    page.concerns.push_back({enum_at<Concern::Kind>(concern, "kind", kConcernKinds),
                             concern.at("message").get<std::string>(), box_in(concern)});
  }
  if (!tree.contains("words")) return page;
  for (const ReadTree& word : items_at(tree, "words"))
    page.words.push_back({word.at("text").get<std::string>(), corners_in(word)});
  return page;
}

}  // namespace

std::string json_head(std::string_view name) {
  return fmt::format("{{\"version\": {}, \"name\": {}, \"pages\": [\n", kJsonVersion, dumped(name));
}

}  // namespace fovea::documents::output

namespace fovea::documents {

std::string page_to_json(const Page& page, const FigureLink& link) {
  using output::Tree;
  Tree tree = {{"number", page.number},
               {"width", page.size.width},
               {"height", page.size.height},
               {"turn", page.turn},
               {"skew", output::finite_or_zero(page.skew)},
               {"blank", page.is_blank},
               {"attempts", page.attempts},
               {"blocks", Tree::array()},
               {"concerns", Tree::array()}};
  for (const Block& block : page.blocks) {
    tree["blocks"].push_back(output::block_tree(block, output::figure_url(page, block, link)));
  }
  if (page.paper) tree["paper"] = output::corners_tree(*page.paper);
  for (const Concern& concern : page.concerns) tree["concerns"].push_back(output::concern_tree(concern));
  for (const PlacedWord& word : page.words)
    tree["words"].push_back({{"text", word.text}, {"corners", output::corners_tree(word.corners)}});
  return output::dumped(tree);
}

Page page_from_json(std::string_view json) {
  try {
    return output::page_in(output::ReadTree::parse(json));
  } catch (const output::ReadTree::exception& error) {
    output::fail_page(markup::on_one_line(markup::printable(error.what())));
  }
}

}  // namespace fovea::documents
