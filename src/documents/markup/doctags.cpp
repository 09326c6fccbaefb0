#include <algorithm>
#include <set>
#include <utility>

#include "documents/markup/doctags_lexer.h"
#include "documents/markup/markup.h"
#include "documents/markup/maths.h"
#include "documents/markup/text.h"
#include "documents/markup/typography.h"

namespace fovea::documents::markup {
namespace {

/// Blocks do not nest, so a tag that is missing or wrong costs only structure: the next one ends the block.
class DocTagsParser {
 public:
  explicit DocTagsParser(const AnswerText& answer) : answer_(answer) {}

  void add_text(std::string_view text) {
    const bool is_for_table = owner_ && (owner_->block.kind == BlockKind::table || !table_.is_empty());
    if (!open_ && is_for_table) {
      table_.add_text(text);
      owner_->confidence.add(text);
      return;
    }
    if (!open_ && trimmed(text).empty()) return;
    if (!open_ && !owner_) open_ = draft({});
    OpenBlock& into = open_ ? *open_ : *owner_;
    into.text += text;
    into.confidence.add(text);
  }

  void add_tag(const DocTag& tag) {
    if (is_printed(tag)) return add_text(tag.source);
    switch (tag.meaning.role) {
      case TagRole::block:
        return tag.closes ? end_block() : start_block(tag);
      case TagRole::owner:
        return add_owner_tag(tag);
      case TagRole::bullets:
      case TagRole::numbers:
        return add_list_tag(tag);
      case TagRole::cell:
        return add_cell_tag(tag);
      case TagRole::row_end:
        table_.end_row();
        return part_words('\n');
      case TagRole::group:
        return end_owner();
      case TagRole::unknown:
        return part_words(' ');
    }
  }

  std::vector<Block> finish() {
    end_owner();
    return std::move(blocks_);
  }

 private:
  struct OpenBlock {
    Block block;
    Confidence confidence;
    std::string text;
  };

  struct OpenList {
    bool is_numbered = false;
    int last_number = 0;
  };

  OpenBlock draft(const DocTag& tag) const {
    const std::string_view name = tag.meaning.name;
    return {
        {.kind = tag.meaning.kind,
         .level = tag.meaning.kind == BlockKind::heading ? tag.number : 0,
         .label = std::string(tag.label.empty() && (name == "chart" || name == "smiles") ? name : tag.label),
         .is_checked = name == "checkbox_selected",
         .box = tag.box,
         .corners = tag.corners},
        Confidence(answer_)};
  }

  /// Among blocks with boxes, a <title> without one is what the page says, and so is its </title>.
  bool is_printed(const DocTag& tag) {
    const TagRole role = tag.meaning.role;
    if (tag.closes) return !printed_.extract(tag.meaning.name).empty();
    if (!tag.may_be_text || tag.box || role == TagRole::unknown) return false;
    const bool is_in_cell = owner_ && owner_->block.box && table_.is_in_row() && role != TagRole::cell &&
                            role != TagRole::row_end && tag.meaning.kind != BlockKind::caption;
    if (!(open_ ? open_->block.box.has_value() : is_in_cell)) return false;
    printed_.insert(tag.meaning.name);
    return true;
  }

  void part_words(char space) {
    if (open_) {
      open_->text += space;
    } else {
      table_.add_text({&space, 1});
    }
  }

  void start_block(const DocTag& tag) {
    // A caption leaves its owner open, and so comes out before it.
    tag.meaning.kind == BlockKind::caption ? end_block() : end_owner();
    open_ = draft(tag);
  }

  void add_owner_tag(const DocTag& tag) {
    const bool is_chart_data = owner_ && owner_->block.kind == BlockKind::picture &&
                               tag.meaning.kind == BlockKind::table && !tag.box;
    if (is_chart_data) return end_block();
    end_owner();
    if (!tag.closes) owner_ = draft(tag);
  }

  void add_cell_tag(const DocTag& tag) {
    if (tag.closes) return;
    end_block();
    if (!owner_) owner_ = draft({.meaning = {.kind = BlockKind::table}});
    table_.add(tag.meaning.slot);
  }

  void add_list_tag(const DocTag& tag) {
    end_owner();
    if (tag.closes) {
      if (!lists_.empty()) lists_.pop_back();
      return;
    }
    const bool may_nest = !blocks_.empty() && blocks_.back().kind == BlockKind::list_item;
    if (!may_nest) lists_.clear();
    lists_.push_back({.is_numbered = tag.meaning.role == TagRole::numbers});
  }

  void end_block() {
    printed_.clear();
    if (!open_) return;
    Block& block = open_->block;
    set_text(block, open_->text);
    block.confidence = open_->confidence.value();
    if (!block.text.empty() || block.kind == BlockKind::checkbox) blocks_.push_back(std::move(block));
    open_.reset();
  }

  void end_owner() {
    end_block();
    if (!owner_) return;
    Block& block = owner_->block;
    block.text = tidy_prose(owner_->text);
    block.cells = table_.take_cells();
    block.confidence = owner_->confidence.value();
    // A table's box alone says where to read again.
    if (!block.cells.empty() || block.kind == BlockKind::picture || block.box)
      blocks_.push_back(std::move(block));
    owner_.reset();
  }

  void set_text(Block& block, std::string_view text) {
    if (block.kind == BlockKind::code) return append(block.text, trimmed_lines(text));
    if (block.kind == BlockKind::formula) return append(block.text, bare_latex(text), Span::Style::maths);
    if (block.kind == BlockKind::heading) {
      block.level = std::clamp(numbering_depth(text).value_or(block.level), 1, kDeepestLevel);
    }
    block.text = tidy_prose(block.kind == BlockKind::list_item ? place_item(block, text) : text);
  }

  /// Sets an item's level and number, and returns its text without the marker.
  std::string_view place_item(Block& block, std::string_view text) {
    const MarkedItem item = split_marker(text);
    block.level = static_cast<int>(std::clamp<std::size_t>(lists_.size(), 1, kDeepestLevel));
    block.label = item.number;
    if (lists_.empty()) return item.text;
    OpenList& list = lists_.back();
    if (!item.number.empty()) {
      list.last_number = std::stoi(block.label);
    } else if (list.is_numbered && !item.has_own_marker) {
      block.label = std::to_string(++list.last_number);
    }
    return item.text;
  }

  const AnswerText& answer_;
  std::vector<Block> blocks_;
  std::optional<OpenBlock> open_;
  std::optional<OpenBlock> owner_;
  Otsl table_;  ///< the owner's
  std::vector<OpenList> lists_;
  std::multiset<std::string_view> printed_;  ///< tags that were taken as text and not yet closed
};

}  // namespace
}  // namespace fovea::documents::markup

namespace fovea::documents {

namespace {

/// The model takes a page's only footnote for its footer, which would be left out. A footer is seldom a
/// sentence after a mark.
std::vector<Block> with_lone_footnotes(std::vector<Block> blocks) {
  constexpr int kFewestSpaces = 3;
  for (Block& block : blocks) {
    if (block.kind != BlockKind::page_footer) continue;
    const std::string text = plain_text(block);
    const bool has_mark = text.find_first_of("0123456789*^") == 0 || text.starts_with("†");
    if (has_mark && text.ends_with('.') && std::ranges::count(text, ' ') >= kFewestSpaces)
      block.kind = BlockKind::footnote;
  }
  return blocks;
}

}  // namespace

std::vector<Block> parse_doctags(std::span<const AnswerToken> pieces, const HasToken& has_token) {
  const markup::AnswerText answer(pieces);
  markup::DocTagsLexer lexer(answer, has_token);
  markup::DocTagsParser parser(answer);
  while (true) {
    const auto [text, tag] = lexer.next();
    parser.add_text(text);
    if (!tag) return with_lone_footnotes(parser.finish());
    parser.add_tag(*tag);
  }
}

}  // namespace fovea::documents
