#pragma once

#include <string>

namespace fovea::documents::markup {

/// Counts the lines and cells that an answer, in any of the markups, would take up on a page.
/// A row of a table is one line, and an empty line is none.
class LayoutCounter {
 public:
  void add(char byte);

  int lines() const { return lines_; }
  int cells() const { return cells_; }
  bool is_at_line_start() const { return !has_content_ && tag_.empty(); }

 private:
  void end_tag();
  void end_line(bool is_row);

  int lines_ = 0;
  int cells_ = 0;
  int letters_ = 0;  ///< in this line
  bool has_content_ = false;
  bool is_pipe_row_ = false;
  bool is_html_row_ = false;
  std::string tag_;  ///< the text since an unclosed "<"
};

}  // namespace fovea::documents::markup
