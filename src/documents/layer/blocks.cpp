#include "documents/layer/blocks.h"

#include <cmath>

#include "documents/layer/headings.h"
#include "documents/markup/otsl.h"
#include "documents/markup/text.h"
#include "documents/markup/typography.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

Text running_text(const std::vector<Line>& lines, const Sheet& sheet) {
  Text text;
  for (const Line& line : lines) append_line(text, text_of(line, sheet, Styling::plain), sheet.vocabulary);
  return text;
}

/// Short lines that nearly all start with a capital or a digit were broken on purpose.
bool is_address(const std::vector<Line>& lines) {
  const auto starts = std::ranges::count_if(lines, [](const Line& line) {
    const char32_t first = letters::first_of(line.words.front()->text);
    return line.area.width() < 22 * line.size && (letters::is_upper(first) || letters::is_digit(first));
  });
  return 4 * starts > 3 * std::ssize(lines);
}

/// Keeps the breaks of an address or a poem.
Text prose_of(const Paragraph& paragraph, const Sheet& sheet) {
  const bool keeps_breaks = paragraph.kind == BlockKind::text && is_address(paragraph.lines);
  Text text;
  for (std::size_t i = 0; i < paragraph.lines.size(); ++i) {
    const Text line = text_of(paragraph.lines[i], sheet, Styling::styled);
    if (i == 0 || !(keeps_breaks || paragraph.ends_early[i - 1]) ||
        letters::is_lower(letters::first_of(line.front().text))) {
      append_line(text, line, sheet.vocabulary);
      continue;
    }
    markup::append(text, "\n");
    for (const Span& span : line) markup::append(text, span.text, span.style);
  }
  return text;
}

/// For lines that make no sentences, in which a hyphen at the end is a minus.
Text line_by_line(const std::vector<Line>& lines, const Sheet& sheet) {
  Text text;
  for (const Line& line : lines) {
    if (!text.empty()) markup::append(text, " ");
    for (const Span& span : text_of(line, sheet, Styling::plain)) markup::append(text, span.text, span.style);
  }
  return text;
}

/// Restores the indents, the gaps and the empty lines.
std::string code_of(const Paragraph& paragraph, const Sheet& sheet) {
  constexpr long kWidestGap = 200;
  std::vector<float> widths;
  for (const Word* word : paragraph.words())
    widths.push_back(word->area.width() / static_cast<float>(count_characters(word->text)));
  const float letter = std::max(quantile(widths, 0.5F), 0.1F);
  std::string code;
  for (const Line* above = nullptr; const Line& line : paragraph.lines) {
    if (above != nullptr) code += line.baseline - above->baseline > 1.9F * line.size ? "\n\n" : "\n";
    float reach = paragraph.area.left;
    for (long least = 0; const Line& phrase : phrases_of(line, sheet, 0.5F)) {
      code.append(
          std::clamp(std::lround((phrase.area.left - reach) / letter), std::exchange(least, 1), kWidestGap),
          ' ');
      code += string_of(phrase, sheet);
      reach = phrase.area.right;
    }
    above = &line;
  }
  return code;
}

bool is_footnote(const Paragraph& paragraph, const Sheet& sheet) {
  const Line& line = paragraph.lines.front();
  const Word& mark = *line.words.front();
  const char32_t first = letters::first_of(mark.text);
  const bool has_mark = mark.script == Script::raised || letters::is_one_of(first, U"*∗†‡") ||
                        (letters::is_digit(first) && mark.text.size() <= 3);
  return has_mark && line.size < 0.93F * sheet.body.size && line.area.top > 0.6F * sheet.height &&
         count_words(paragraph.words()) > 0;
}

/// Moves a bullet or a number out of the text. A marker such as "(b)" stays in it.
void take_marker(Block& item) {
  std::string& start = item.text.front().text;
  const std::string whole = markup::joined(item.text);
  const char32_t first = letters::first_of(whole);
  std::size_t length = character_at(whole, 0).size;
  if (letters::is_one_of(first, U"☐☒☑")) {
    item.kind = BlockKind::checkbox;
    item.is_checked = first != U'☐';
  } else if (first != U'\uFFFD') {
    const markup::MarkedItem marked = markup::split_marker(whole);
    item.label = marked.number;
    length = marked.text.data() - whole.data();
  }
  if (length > start.size()) {
    item.label.clear();
    return;
  }
  start.erase(0, length);
  markup::trim(item.text);
}

class BlockMaker {
 public:
  BlockMaker(const Sheet& sheet, float text_size, std::string_view earlier_text)
      : sheet_(sheet), text_size_(text_size), earlier_text_(earlier_text) {}

  void add(const Region& region) {
    using enum Region::Kind;
    Block block;
    if (region.kind == flow) {
      const std::vector<Paragraph> paragraphs = paragraphs_of(region, sheet_);
      for (std::size_t i = 0; i < paragraphs.size(); ++i)
        add(paragraphs[i], heading_level(paragraphs, i, text_size_, sheet_), region);
      return;
    }
    if (region.kind == table) {
      block = is_list_of_fields(region.table)
                  ? fields_of(region.table)
                  : Block{.kind = BlockKind::table, .cells = cells_of(region.table, sheet_)};
    } else if (region.kind == figure) {
      block = {.kind = BlockKind::picture, .text = line_by_line(lines_of(region.words), sheet_)};
    } else if (region.kind == sideways) {
      for (const Word* line : region.words) append_line(block.text, {{line->text}}, sheet_.vocabulary);
    } else {
      block = {.kind = region.kind == header ? BlockKind::page_header : BlockKind::page_footer,
               .text = running_text(lines_of(region.words), sheet_)};
      block.is_unique = !is_repeated(markup::joined(block.text), earlier_text_);
    }
    const bool wants_model = block.kind == BlockKind::table && !region.table.is_plain;
    blocks.push_back({std::move(block), region.area, region.words, wants_model});
  }

  std::vector<LayerBlock> blocks;

 private:
  /// "Date:" beside its value reads better as a line than as a table without a header.
  static bool is_list_of_fields(const Table& table) {
    const auto labels = std::ranges::count_if(table.cells, [](const TableCell& cell) {
      return cell.column == 0 && !cell.words.empty() &&
             letters::is_one_of(letters::last_of(cell.words.back()->text), U":：");
    });
    return table.columns == 2 && table.header_rows == 0 && 2 * labels > table.rows;
  }

  Block fields_of(const Table& table) const {
    Block block;
    for (const Cell& cell : cells_of(table, sheet_)) {
      if (!block.text.empty() && !cell.text.empty())
        markup::append(block.text, cell.column == 0 ? "\n" : " ");
      for (const Span& span : cell.text) markup::append(block.text, span.text, span.style);
    }
    return block;
  }

  void add(const Paragraph& paragraph, int level, const Region& flow) {
    Block block{.kind = paragraph.kind};
    if (paragraph.kind == BlockKind::code) {
      block.text = {{code_of(paragraph, sheet_)}};
    } else if (paragraph.kind == BlockKind::formula) {
      // The file has a fraction's parts in the order in which they are read.
      Line whole{paragraph.words()};
      std::ranges::sort(whole.words, {}, &Word::order);
      block = {.text = text_of(whole, sheet_, Styling::plain)};
    } else if (level > 0) {
      block = {.kind = BlockKind::heading, .text = running_text(paragraph.lines, sheet_), .level = level};
    } else if (paragraph.kind == BlockKind::caption) {
      block.text = running_text(paragraph.lines, sheet_);
    } else {
      block.text = prose_of(paragraph, sheet_);
      if (is_footnote(paragraph, sheet_)) block.kind = BlockKind::footnote;
    }
    if (block.kind == BlockKind::list_item) {
      take_marker(block);
      block.level = item_level(paragraph, flow);
    } else {
      indents_.clear();
    }
    blocks.push_back(
        {std::move(block), paragraph.area, paragraph.words(), paragraph.kind == BlockKind::formula});
  }

  int item_level(const Paragraph& item, const Region& flow) {
    const Line& line = item.lines.front();
    if (std::exchange(list_flow_, &flow) != &flow) indents_.clear();
    // Numbers may be set flush right, so the text after the marker counts.
    const float indent = line.words[std::min<std::size_t>(1, line.words.size() - 1)]->area.left;
    while (!indents_.empty() && indents_.back() > indent - 0.8F * line.size) indents_.pop_back();
    indents_.push_back(indent);
    return std::min(static_cast<int>(indents_.size()), kDeepestLevel);
  }

  const Sheet& sheet_;
  float text_size_;
  std::string_view earlier_text_;
  const Region* list_flow_ = nullptr;
  std::vector<float> indents_;  ///< of the open list's levels
};

/// The first page's largest heading, if it is much larger than the text and alone in that.
void mark_title(std::vector<LayerBlock>& blocks, const Sheet& sheet) {
  const auto size_of = [](const LayerBlock& made) {
    return made.block.kind == BlockKind::heading ? line_of(made.words).size : 0;
  };
  const auto largest = std::ranges::max_element(blocks, {}, size_of);
  if (largest == blocks.end() || size_of(*largest) < 1.3F * sheet.body.size ||
      largest->area.top > sheet.height / 2)
    return;
  if (std::ranges::count_if(
          blocks, [&](const LayerBlock& other) { return size_of(other) > 0.95F * size_of(*largest); }) > 1)
    return;
  if (markup::numbering_depth(markup::joined(largest->block.text))) return;
  largest->block.kind = BlockKind::title;
  largest->block.level = 0;
}

/// In a page's blocks, a caption comes before its table or picture wherever it is printed.
void put_captions_first(std::vector<LayerBlock>& blocks) {
  const auto distance = [&](std::size_t owner, std::size_t caption) {
    if (owner >= blocks.size() || blocks[owner].area.shared_width(blocks[caption].area) <= 0) return kFar;
    const BlockKind kind = blocks[owner].block.kind;
    return kind == BlockKind::table || kind == BlockKind::picture
               ? -blocks[owner].area.shared_height(blocks[caption].area)
               : kFar;
  };
  for (std::size_t i = 1; i < blocks.size(); ++i) {
    const bool is_taken = i > 1 && blocks[i - 2].block.kind == BlockKind::caption;
    if (blocks[i].block.kind == BlockKind::caption && !is_taken &&
        distance(i - 1, i) < std::min(distance(i + 1, i), 40.0F) &&
        blocks[i].area.top > blocks[i - 1].area.y())
      std::swap(blocks[i - 1], blocks[i]);
  }
}

}  // namespace

std::vector<Cell> cells_of(const Table& table, const Sheet& sheet) {
  std::vector<Cell> cells;
  for (const TableCell& cell : table.cells) {
    cells.push_back({running_text(lines_of(cell.words), sheet), cell.row, cell.column, cell.rows,
                     cell.columns, cell.row < table.header_rows});
  }
  markup::close_up_rows(cells);
  return cells;
}

std::vector<LayerBlock> blocks_of(const Sheet& sheet, int page_number, std::string_view earlier_text) {
  const std::vector<Region> regions = regions_of(sheet, earlier_text);
  BlockMaker maker(sheet, text_size_of(regions, sheet), earlier_text);
  for (const Region& region : regions) maker.add(region);
  if (page_number == 1) mark_title(maker.blocks, sheet);
  put_captions_first(maker.blocks);
  for (LayerBlock& made : maker.blocks) made.block.source = TextSource::text_layer;
  return std::move(maker.blocks);
}

}  // namespace fovea::documents::layer
