#include "documents/folder/paged_text.h"

#include <charconv>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "documents/folder/disk.h"
#include "documents/markup/text.h"
#include "documents/output/formats.h"

namespace fovea::documents {
namespace {

using output::marks_of;
using output::PageMarks;

struct PageStart {
  int number;
  std::size_t offset;
};

std::vector<PageStart> marked_starts(std::string_view text, const PageMarks& marks) {
  std::vector<PageStart> starts;
  for (std::string_view rest = without_byte_order_mark(text); !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    const std::string_view line = markup::take_line(rest);
    if (!line.starts_with(marks.before)) continue;
    int number = 0;
    const char* end = line.data() + line.size();
    const char* after = std::from_chars(line.data() + marks.before.size(), end, number).ptr;
    if (number > 0 && std::string_view(after, end).starts_with(marks.after))
      starts.push_back({number, offset});
  }
  return starts;
}

/// None unless there is one for each of the numbers.
std::vector<PageStart> form_feed_starts(std::string_view text, std::span<const int> numbers) {
  std::vector<PageStart> starts;
  std::string_view rest = text;
  for (bool is_start = true; is_start || !rest.empty();) {
    if (is_start && starts.size() == numbers.size()) return {};
    if (is_start) starts.push_back({numbers[starts.size()], text.size() - rest.size()});
    is_start = without_trailing_space(markup::take_line(rest)) == "\f";
  }
  if (starts.size() < numbers.size()) starts.clear();
  return starts;
}

}  // namespace

std::string page_text_digest(std::string_view text) {
  // A leading comma is the separator between JSON pages.
  if (text.starts_with(",\n{")) text.remove_prefix(1);
  constexpr std::string_view kBlank = "\f\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return "";
  return digest_of(text.substr(first, text.find_last_not_of(kBlank) + 1 - first));
}

std::optional<PagedText> PagedText::split(std::string_view text, Format format,
                                          std::span<const int> numbers) {
  const PageMarks marks = marks_of(format);
  const std::size_t end = text.rfind(marks.end);
  if (end == std::string_view::npos) return std::nullopt;
  PagedText paged(format);
  paged.tail_ = text.substr(end);
  text = text.substr(0, end);

  const std::vector<PageStart> starts =
      format == Format::txt ? form_feed_starts(text, numbers) : marked_starts(text, marks);
  if (starts.empty()) return std::nullopt;
  paged.head_ = text.substr(0, starts.front().offset);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const bool is_last = i + 1 == starts.size();
    if (!is_last && starts[i + 1].number <= starts[i].number) return std::nullopt;
    std::string_view part = text.substr(0, is_last ? end : starts[i + 1].offset).substr(starts[i].offset);
    const bool has_gap = !is_last && part.ends_with(marks.between);
    if (has_gap) part.remove_suffix(marks.between.size());
    paged.pages_[starts[i].number] = {std::string(part), has_gap || is_last ? marks.between : ""};
  }
  return paged;
}

std::string_view PagedText::page(int number) const {
  return has(number) ? std::string_view(pages_.at(number).text) : "";
}

void PagedText::set(int number, std::string text) {
  if (text.empty() && format_ != Format::txt) {
    pages_.erase(number);
  } else {
    pages_[number] = {std::move(text), marks_of(format_).between};
  }
}

std::string PagedText::joined() const {
  std::string text = head_;
  std::string_view gap;
  for (const auto& [number, part] : pages_) {
    text.append(std::exchange(gap, part.gap)).append(part.text);
  }
  return text + tail_;
}

}  // namespace fovea::documents
