
#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "fovea/documents/document.h"

namespace fovea::documents {
namespace {

constexpr int kLastPossiblePage = std::numeric_limits<int>::max();

/// `missing` stands for empty text.
std::optional<int> parse_page_number(std::string_view text, std::optional<int> missing) {
  text = trimmed(text);
  if (text.empty()) return missing;
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 1) return std::nullopt;
  return number;
}

std::pair<int, int> parse_page_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::optional<int> first = parse_page_number(text.substr(0, dash), std::nullopt);
  const std::optional<int> last =
      dash == text.npos ? first : parse_page_number(text.substr(dash + 1), kLastPossiblePage);
  if (!first || !last || *first > *last) {
    fail("{:?} is not a page or a range of pages; write them as in 1-3,7,10-", text);
  }
  return {*first, *last};
}

}  // namespace

PageRanges::PageRanges(std::string_view text) {
  if (trimmed(text).empty()) text = "1-";
  for (const std::string_view range : split_at(text, ",")) ranges_.push_back(parse_page_range(range));
  std::ranges::sort(ranges_);
}

std::vector<int> PageRanges::within(int pages) const {
  std::vector<int> numbers;
  for (const auto& [first, last] : ranges_) {
    int before = std::max(first - 1, numbers.empty() ? 0 : numbers.back());
    while (before < std::min(last, pages)) numbers.push_back(++before);
  }
  if (numbers.empty()) fail("none of the chosen pages exists; the document has {}", pages);
  return numbers;
}

}  // namespace fovea::documents
