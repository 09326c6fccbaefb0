#include "documents/markup/layout_counter.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

/// More letters than a printed line holds, so that a paragraph's lines are never overcounted.
constexpr int kLettersPerLine = 100;

constexpr std::string_view kRowEnds[] = {"<nl>", "</tr>"};
constexpr std::string_view kCellMarks[] = {"<fcel>", "<ecel>", "<lcel>", "<ucel>",
                                           "<xcel>", "<ched>", "</td>",  "</th>"};
/// Blocks that may follow each other without a newline.
constexpr std::string_view kBlockEnds[] = {"</text>",    "</list_item>",         "</formula>",
                                           "</picture>", "</checkbox_selected>", "</checkbox_unselected>"};

}  // namespace

void LayoutCounter::add(char byte) {
  if (!tag_.empty() && (byte == '<' || is_space(byte))) end_tag();
  if (byte == '\n' && !is_html_row_) end_line(is_pipe_row_);
  if (is_space(byte)) return;
  if (is_at_line_start()) is_pipe_row_ = byte == '|';
  if (byte == '|') ++cells_;
  if (byte == '<' || !tag_.empty()) {
    tag_ += byte;
    if (byte == '>') end_tag();
    return;
  }
  has_content_ = true;
  if ((byte & 0xC0) != 0x80) ++letters_;
}

void LayoutCounter::end_tag() {
  const std::string tag = std::exchange(tag_, {});
  const auto is_in = [&](const auto& tags) { return std::ranges::count(tags, tag) > 0; };
  if (is_in(kRowEnds) || is_in(kBlockEnds)) return end_line(is_in(kRowEnds));
  if (is_in(kCellMarks)) ++cells_;
  if (tag == "<tr>" || tag == "<tr") is_html_row_ = true;  // its cells may each have a line
  has_content_ = true;
}

void LayoutCounter::end_line(bool is_row) {
  if (has_content_) lines_ += is_row ? 1 : 1 + letters_ / kLettersPerLine;
  letters_ = 0;
  has_content_ = is_html_row_ = false;
}

}  // namespace fovea::documents::markup
