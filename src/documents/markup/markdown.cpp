#include <md4c.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "documents/markup/embedded_markup.h"
#include "documents/markup/markdown_mask.h"
#include "documents/markup/markup.h"
#include "documents/markup/text.h"
#include "fovea/types/error.h"

namespace fovea::documents::markup {
namespace {

void find_checkbox(Block& item) {
  if (item.text.empty() || item.text[0].style != Span::Style::plain || !item.label.empty()) return;
  std::string& start = item.text[0].text;
  if (!start.starts_with("[ ] ") && !start.starts_with("[x] ") && !start.starts_with("[X] ")) return;
  item.kind = BlockKind::checkbox;
  item.is_checked = start[1] != ' ';
  start.erase(0, 4);
  trim(item.text);
}

class MarkdownParser {
 public:
  explicit MarkdownParser(const AnswerText& answer)
      : answer_(answer),
        source_(unfenced(answer.text())),
        embedded_(find_embedded_markup(answer, source_)),
        confidence_(answer) {
    std::erase_if(embedded_, [&](const EmbeddedMarkup& embedded) { return crosses_code(embedded, source_); });
    masked_ = masked(source_, embedded_);
  }

  std::vector<Block> parse() {
    const MD_PARSER parser = {.flags = MD_FLAG_TABLES | MD_FLAG_NOHTML,
                              .enter_block = call<&MarkdownParser::enter_block>,
                              .leave_block = call<&MarkdownParser::leave_block>,
                              .enter_span = call<&MarkdownParser::enter_span>,
                              .leave_span = call<&MarkdownParser::leave_span>,
                              .text = on_text};
    if (md_parse(masked_.data(), static_cast<MD_SIZE>(masked_.size()), &parser, this) != 0) {
      throw Error("out of memory while parsing the model's Markdown");
    }
    return std::move(blocks_);
  }

 private:
  template <auto method, typename Type>
  static int call(Type type, void* detail, void* self) {
    std::invoke(method, static_cast<MarkdownParser*>(self), type, detail);
    return 0;
  }

  static int on_text(MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* self) {
    static_cast<MarkdownParser*>(self)->add_text(type, {text, size});
    return 0;
  }

  void enter_block(MD_BLOCKTYPE type, const void* detail) {
    if (type == MD_BLOCK_TR) column_ = 0;
    if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
      const int row = block_.cells.empty() ? 0 : block_.cells.back().row + (column_ == 0 ? 1 : 0);
      block_.cells.push_back({.row = row, .column = column_++, .is_header = type == MD_BLOCK_TH});
    }
    // An item's first paragraph is the item.
    if (block_.kind == BlockKind::table || (type == MD_BLOCK_P && block_.text.empty())) return;

    end_block();
    if (type == MD_BLOCK_UL) next_numbers_.emplace_back();
    if (type == MD_BLOCK_OL)
      next_numbers_.emplace_back(static_cast<const MD_BLOCK_OL_DETAIL*>(detail)->start);
    if (type == MD_BLOCK_LI) start_item();
    if (type == MD_BLOCK_TABLE) block_.kind = BlockKind::table;
    if (type == MD_BLOCK_H) {
      block_.level = static_cast<int>(static_cast<const MD_BLOCK_H_DETAIL*>(detail)->level) - 1;
      block_.kind = block_.level == 0 ? BlockKind::title : BlockKind::heading;
    }
    if (type == MD_BLOCK_CODE) {
      const MD_ATTRIBUTE& info = static_cast<const MD_BLOCK_CODE_DETAIL*>(detail)->info;
      block_.kind = BlockKind::code;
      block_.label = original({info.text, info.size}).value_or("");
    }
  }

  void leave_block(MD_BLOCKTYPE type, const void* /*detail*/) {
    if (type == MD_BLOCK_UL || type == MD_BLOCK_OL) next_numbers_.pop_back();
    if (block_.kind != BlockKind::table || type == MD_BLOCK_TABLE) end_block();
  }

  void enter_span(MD_SPANTYPE type, const void* /*detail*/) {
    styles_.push_back(type == MD_SPAN_CODE     ? Span::Style::code
                      : type == MD_SPAN_STRONG ? Span::Style::strong
                                               : Span::Style::emphasis);
  }

  void leave_span(MD_SPANTYPE /*type*/, const void* /*detail*/) { styles_.pop_back(); }

  void start_item() {
    block_.kind = BlockKind::list_item;
    block_.level = static_cast<int>(std::min<std::size_t>(next_numbers_.size(), kDeepestLevel));
    if (std::optional<unsigned>& number = next_numbers_.back()) block_.label = std::to_string((*number)++);
  }

  /// None for the spaces and newlines that md4c makes up.
  std::optional<std::string_view> original(std::string_view reported) const {
    const std::less<const char*> is_before;
    if (is_before(reported.data(), masked_.data()) ||
        !is_before(reported.data(), masked_.data() + masked_.size())) {
      return std::nullopt;
    }
    return source_.substr(reported.data() - masked_.data(), reported.size());
  }

  Text& text() { return block_.cells.empty() ? block_.text : block_.cells.back().text; }

  void add_text(MD_TEXTTYPE type, std::string_view reported) {
    const std::optional<std::string_view> part = original(reported);
    if (!part) return append(text(), reported, styles_.back());
    if (type == MD_TEXT_NORMAL) return add_prose(*part);
    confidence_.add(*part);
    append(text(), type == MD_TEXT_ENTITY ? without_entities(*part) : std::string(*part), styles_.back());
  }

  void add_prose(std::string_view part) {
    const char* const end = part.data() + part.size();
    for (; next_embedded_ < embedded_.size() && embedded_[next_embedded_].source.data() < end;
         ++next_embedded_) {
      EmbeddedMarkup& embedded = embedded_[next_embedded_];
      const char* const embedded_end = embedded.source.data() + embedded.source.size();
      if (embedded.source.data() < part.data() || embedded_end > end) continue;  // it was in code
      add_span({part.data(), embedded.source.data()}, styles_.back());
      add_embedded(embedded);
      part = {embedded_end, end};
    }
    add_span(part, styles_.back());
  }

  void add_span(std::string_view part, Span::Style style) {
    confidence_.add(part);
    append(text(), part, style);
  }

  void add_embedded(EmbeddedMarkup& embedded) {
    const bool may_part =
        block_.kind == BlockKind::text ||
        (block_.kind == BlockKind::list_item && (!block_.text.empty() || embedded.latex.empty()));
    if (may_part && !embedded.blocks.empty()) {
      end_block();
      std::ranges::move(embedded.blocks, std::back_inserter(blocks_));
    } else if (embedded.latex.empty()) {
      add_span(embedded.source, styles_.back());
    } else {
      add_span(embedded.latex, Span::Style::maths);
    }
  }

  void end_block() {
    Block block = std::exchange(block_, {});
    block.confidence = std::exchange(confidence_, Confidence(answer_)).value();
    if (block.kind == BlockKind::code) {
      append(block.text, trimmed_lines(joined(std::exchange(block.text, {}))));
    } else {
      trim(block.text);
    }
    for (Cell& cell : block.cells) trim(cell.text);
    if (block.text.empty() && block.cells.empty() && block.label.empty()) return;
    if (block.kind == BlockKind::list_item) find_checkbox(block);
    blocks_.push_back(std::move(block));
  }

  const AnswerText& answer_;
  std::string_view source_;
  std::vector<EmbeddedMarkup> embedded_;
  std::string masked_;
  std::size_t next_embedded_ = 0;

  std::vector<Block> blocks_;
  Block block_;
  Confidence confidence_;
  int column_ = 0;
  std::vector<std::optional<unsigned>> next_numbers_;  ///< of each open list, if it is numbered
  std::vector<Span::Style> styles_ = {Span::Style::plain};
};

}  // namespace
}  // namespace fovea::documents::markup

namespace fovea::documents {

std::vector<Block> parse_markdown(std::span<const AnswerToken> pieces) {
  const markup::AnswerText answer(pieces);
  return markup::MarkdownParser(answer).parse();
}

}  // namespace fovea::documents
