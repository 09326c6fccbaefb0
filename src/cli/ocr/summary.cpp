#include "cli/ocr/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "cli/ocr/display.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kMostFailuresRepeated = 20;

/// Such as "2, 5-7". The numbers ascend.
std::string as_page_ranges(std::span<const int> numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? fmt::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return fmt::to_string(fmt::join(ranges, ", "));
}

}  // namespace

void OcrSummary::add_page(std::size_t index, const std::string& path, const documents::Page& page,
                          documents::PageOrigin origin) {
  ++(page.is_blank ? blank_ : origin == documents::PageOrigin::read ? read_ : resumed_);
  if (page.is_blank) blank_pages_[path].push_back(page.number);
  if (!page.concerns.empty()) ++pages_to_check_;
  using documents::Concern;
  // A page that went wrong has dozens, so only the first of each kind is shown.
  for (auto concern = page.concerns.begin(); concern != page.concerns.end(); ++concern) {
    if (std::ranges::find(page.concerns, concern->kind, &Concern::kind) != concern) continue;
    const auto more = std::ranges::count(page.concerns, concern->kind, &Concern::kind) - 1;
    concerns_.emplace(
        index, fmt::format("  {}, page {}: {}{}", path, page.number, concern->message,
                           more > 0 ? fmt::format(", and in {}", count_with_noun(more, "more place")) : ""));
  }
}

bool OcrSummary::add_failure(std::size_t index, const std::string& path, const std::string& message) {
  failed_.emplace(index, path);
  if (documents_ == 1) lone_failure_ = message;
  return documents_ > 1;
}

void OcrSummary::finish(Reporter& reporter) const {
  print(reporter);
  if (failed_.empty()) return;
  if (documents_ == 1) throw Error(lone_failure_);
  std::vector<std::string> named;
  for (const auto& [index, path] : failed_) {
    if (named.size() < kMostFailuresRepeated) named.push_back(path);
  }
  fail("{} of {} failed: {}{}", failed_.size(), count_with_noun(documents_, "document"),
       fmt::join(named, ", "), named.size() < failed_.size() ? ", and others named above" : "");
}

void OcrSummary::print(Reporter& reporter) const {
  const std::size_t pages = read_ + resumed_ + blank_;
  if (!has_pages()) return;
  reporter.release();
  reporter.note(fmt::format("{}, {} ({} read, {} resumed, {} blank) in {}",
                            count_with_noun(documents_, "document"), count_with_noun(pages, "page"), read_,
                            resumed_, blank_, rough_time(stopwatch_.seconds())));
  for (const auto& [index, line] : notes_) reporter.note(line);
  if (blank_ > 0) reporter.note(fmt::format("{} taken as blank:", count_with_noun(blank_, "page")));
  for (const auto& [path, numbers] : blank_pages_) {
    reporter.note(
        fmt::format("  {}, page{} {}", path, numbers.size() == 1 ? "" : "s", as_page_ranges(numbers)));
  }
  if (pages_to_check_ > 0)
    reporter.note(fmt::format("{} to check:", count_with_noun(pages_to_check_, "page")));
  for (const auto& [index, concern] : concerns_) reporter.note(concern);
}

}  // namespace fovea::cli
