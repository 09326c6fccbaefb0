#include "documents/layer/model_help.h"

#include <cmath>
#include <map>

#include "documents/concerns.h"
#include "documents/markup/text.h"
#include "documents/prediction.h"
#include "documents/scan/steps.h"

namespace fovea::documents::layer {
namespace {

/// Without case, accents' composition or signs, in which the model and the layer may differ.
std::string key_of(std::string_view text) {
  std::string key;
  for (const std::string& word : words_of(text)) key += word;
  return key;
}

std::string sorted_ascii(std::string key) {
  std::erase_if(key, [](char c) { return !markup::is_alphanumeric(c); });
  std::ranges::sort(key);
  return key;
}

/// What LaTeX prints of it in letters and digits.
std::string printed_by(std::string_view latex) {
  constexpr std::string_view kFunctions =
      " arccos arcsin arctan arg cos cosh cot csc deg det dim exp gcd hom inf ker lg lim liminf limsup ln "
      "log max "
      "min mod pr sec sin sinh sup tan tanh ";
  std::string printed;
  for (std::size_t at = 0; at < latex.size();) {
    if (latex[at++] != '\\') {
      printed += latex[at - 1];
      continue;
    }
    const std::size_t end = markup::skip(latex, at, markup::is_letter);
    const std::string name = lower_case(latex.substr(at, end - at));
    at = end;
    if (markup::contains(kFunctions, ' ' + name + ' ')) printed += name;
    // An environment's name and an array's alignment are not printed.
    const bool is_array = name == "begin" && latex.substr(at).find("array") < 4;
    for (int groups = is_array ? 2 : name == "begin" || name == "end" ? 1 : 0; groups > 0; --groups)
      at = std::min(latex.find('}', at), latex.size() - 1) + 1;
  }
  return printed;
}

/// The model writes 12.5 as "1 2 . 5", which no search would find.
std::string with_whole_numbers(std::string_view latex) {
  std::string whole;
  for (std::size_t at = 0; at < latex.size(); ++at) {
    const auto is_digit_at = [&](std::size_t place) {
      return markup::is_digit(markup::char_at(latex, place));
    };
    const bool follows_digit =
        is_digit_at(at - 1) || (markup::char_at(latex, at - 1) == '.' && is_digit_at(at - 3));
    const bool leads_digit =
        is_digit_at(at + 1) || (markup::char_at(latex, at + 1) == '.' && is_digit_at(at + 3));
    if (latex[at] != ' ' || !follows_digit || !leads_digit) whole += latex[at];
  }
  return whole;
}

/// Takes the run of unused words that spells `key`, nearest to the top left.
Words take_spelling(std::string_view key, std::vector<std::pair<const Word*, std::string>>& unused) {
  for (auto first = unused.begin(); first != unused.end(); ++first) {
    if (first->second.empty() || !key.starts_with(first->second)) continue;
    std::vector<std::size_t> taken;
    std::string_view rest = key;
    Area area = first->first->area;
    for (auto next = first; next != unused.end() && !rest.empty(); ++next) {
      const Word& word = *next->first;
      if (word.area.top > area.bottom + 1.5F * word.size) break;
      if (next->second.empty() || !rest.starts_with(next->second) ||
          word.area.shared_width(area) < -2 * word.size)
        continue;
      rest.remove_prefix(next->second.size());
      area.add(word.area);
      taken.push_back(next - unused.begin());
    }
    if (!rest.empty()) continue;
    Words words;
    for (auto index = taken.rbegin(); index != taken.rend(); ++index) {
      words.push_back(unused[*index].first);
      unused.erase(unused.begin() + static_cast<std::ptrdiff_t>(*index));
    }
    return words;
  }
  return {};
}

/// Signs, and words that the model misread, go to the cell that is nearest by its row and its column.
void place_by_position(const Word& word, Table& table, const std::vector<Area>& rows,
                       const std::vector<Area>& columns) {
  const auto distance = [&](const TableCell& cell) {
    Area across, down;
    for (int i = 0; i < cell.columns; ++i) across.add(columns[cell.column + i]);
    for (int i = 0; i < cell.rows; ++i) down.add(rows[cell.row + i]);
    return std::max(0.0F, -across.shared_width(word.area)) + std::max(0.0F, -down.shared_height(word.area));
  };
  std::ranges::min_element(table.cells, {}, distance)->words.push_back(&word);
}

}  // namespace

std::optional<std::string> checked_latex(std::string_view latex, const Words& words) {
  // The model leaves out the number at the margin.
  const Word& last = **std::ranges::max_element(words, {}, [](const Word* word) { return word->area.right; });
  std::string all, without_last;
  for (const Word* word : words) {
    all += word->text;
    if (word != &last) without_last += word->text;
  }
  const std::string printed = sorted_ascii(key_of(printed_by(latex)));
  if (latex.empty()) return std::nullopt;
  if (printed == sorted_ascii(key_of(all))) return with_whole_numbers(latex);
  const bool is_number = last.text.starts_with('(') && last.text.ends_with(')') &&
                         last.text.find_first_of("\\{}$%#&_^") == markup::kNowhere;
  if (is_number && printed == sorted_ascii(key_of(without_last)))
    return with_whole_numbers(latex) + " \\qquad " + last.text;
  return std::nullopt;
}

std::optional<Table> filled_table(const std::vector<Cell>& cells, const Words& words) {
  std::vector<std::pair<const Word*, std::string>> unused;
  for (const Line& line : lines_of(words)) {
    for (const Word* word : line.words) unused.emplace_back(word, key_of(word->text));
  }
  Table table;
  for (const Cell& cell : cells) {
    table.cells.push_back({take_spelling(key_of(markup::joined(cell.text)), unused), cell.row, cell.column,
                           cell.rows, cell.columns});
    table.rows = std::max(table.rows, cell.row + cell.rows);
    table.columns = std::max(table.columns, cell.column + cell.columns);
    if (cell.is_header && cell.row <= table.header_rows && cell.column > 0)
      table.header_rows = std::max(table.header_rows, cell.row + 1);
  }
  const auto unplaced =
      std::ranges::count_if(unused, [](const auto& entry) { return !entry.second.empty(); });
  if (table.rows < 2 || table.columns < 2 || unused.size() == words.size() ||
      20 * unplaced > std::ssize(words))
    return std::nullopt;

  std::vector<Area> rows(table.rows), columns(table.columns);
  for (const TableCell& cell : table.cells) {
    if (cell.rows == 1) rows[cell.row].add(area_of(cell.words));
    if (cell.columns == 1) columns[cell.column].add(area_of(cell.words));
  }
  // A value that has slipped by a cell makes its column or its row reach into the next.
  for (const TableCell& cell : table.cells) {
    const Area area = area_of(cell.words);
    const auto is_before = [&](const Area& column) { return column.width() < 0 || area.x() < column.left; };
    const auto is_above = [&](const Area& row) { return row.width() < 0 || area.y() < row.top + 1; };
    if (!cell.words.empty() &&
        (!std::all_of(columns.begin() + cell.column + cell.columns, columns.end(), is_before) ||
         !std::all_of(rows.begin() + cell.row + cell.rows, rows.end(), is_above))) {
      return std::nullopt;
    }
  }
  // The model may start with a row of nothing.
  const int first_row =
      std::ranges::find_if(table.cells, [](const TableCell& cell) { return !cell.words.empty(); })->row;
  std::erase_if(table.cells, [&](const TableCell& cell) { return cell.row < first_row; });
  table.header_rows = std::max(table.header_rows, first_row + 1);
  for (const auto& [word, key] : unused) place_by_position(*word, table, rows, columns);
  return table;
}

bool ask_model_about(LayerBlock& made, const LayerPage& page) {
  constexpr float kPixelsForAnEm = 16;
  const Sheet& sheet = page.sheet;
  ModelReader& model = page.model.get();
  const ReadingConvention& convention = model.convention();
  const bool is_table = made.block.kind == BlockKind::table;
  const BlockKind kind = is_table ? BlockKind::table : BlockKind::formula;
  const std::string prompt = convention.region_prompt(kind);
  if (prompt.empty()) return false;

  const float em = line_of(made.words).size;
  const Area area = made.area.grown(em / 2);
  const RgbImage picture =
      turned(crop(page.pixels, sheet.box_of(area, page.turn)), (360 + sheet.turn - page.turn) % 360);
  const float scale = kPixelsForAnEm / em * area.width() / static_cast<float>(picture.size.width);
  // The others take a crop at its own size.
  const bool has_tiles = convention.ocr.markup == OcrConvention::Markup::doctags;
  // An answer that is far longer than the text can only fail the check.
  std::size_t bytes_left = 400 + (is_table ? 8 : 40) * plain_text(made.block).size();
  const Attempt attempt = model.read(
      picture,
      {.prompt = prompt,
       .image_budget = has_tiles ? model.budget_for(picture.size, scale) : page.options.image_budget,
       .sampling = convention.ocr.sampling,
       .prediction = prediction_from(plain_text(made.block)),
       .lines = static_cast<int>(lines_of(made.words).size()),
       .gives_up =
           [&](std::string_view token) { return (bytes_left -= std::min(bytes_left, token.size())) == 0; },
       .region = kind});
  if (!attempt.is_complete() || attempt.blocks.size() != 1) return false;
  const Block& answer = attempt.blocks.front();
  if (is_table) {
    const std::optional<Table> table = filled_table(answer.cells, made.words);
    if (table) made.block.cells = cells_of(*table, sheet);
    return table.has_value();
  }
  const std::optional<std::string> latex = checked_latex(markup::joined(answer.text), made.words);
  if (latex)
    made.block = {.kind = BlockKind::formula,
                  .text = {{*latex, Span::Style::maths}},
                  .box = made.block.box,
                  .confidence = answer.confidence};
  return latex.has_value();
}

}  // namespace fovea::documents::layer
