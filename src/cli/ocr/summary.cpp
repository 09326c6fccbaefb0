#include "cli/ocr/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "cli/ocr/display.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kMostFailuresRepeated = 20;

std::string count_with_noun(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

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

void OcrSummary::add_page(const documents::Input& input, const documents::Page& page,
                          documents::PageOrigin origin) {
  ++(page.is_blank ? blank_ : origin == documents::PageOrigin::read ? read_ : resumed_);
  if (page.is_blank) blank_pages_[input.path].push_back(page.number);
  if (!page.concerns.empty()) ++pages_to_check_;
  using documents::Concern;
  // A page that went wrong has dozens, so only the first of each kind is shown.
  for (auto concern = page.concerns.begin(); concern != page.concerns.end(); ++concern) {
    if (std::ranges::find(page.concerns, concern->kind, &Concern::kind) != concern) continue;
    const auto more = std::ranges::count(page.concerns, concern->kind, &Concern::kind) - 1;
    concerns_.push_back(
        fmt::format("  {}, page {}: {}{}", input.path.string(), page.number, concern->message,
                    more > 0 ? fmt::format(", and in {}", count_with_noun(more, "more place")) : ""));
  }
}

void OcrSummary::add_failure(const documents::Input& input) {
  failed_.push_back(input.path);
}

void OcrSummary::print(Reporter& reporter) const {
  const std::size_t pages = read_ + resumed_ + blank_;
  if (pages == 0) return;
  reporter.release();
  reporter.note(fmt::format("{}, {} ({} read, {} resumed, {} blank) in {}",
                            count_with_noun(documents_, "document"), count_with_noun(pages, "page"), read_,
                            resumed_, blank_, rough_time(stopwatch_.seconds())));
  if (blank_ > 0) reporter.note(fmt::format("{} taken as blank:", count_with_noun(blank_, "page")));
  for (const auto& [path, numbers] : blank_pages_) {
    reporter.note(
        fmt::format("  {}, page{} {}", path, numbers.size() == 1 ? "" : "s", as_page_ranges(numbers)));
  }
  if (pages_to_check_ > 0)
    reporter.note(fmt::format("{} to check:", count_with_noun(pages_to_check_, "page")));
  for (const std::string& concern : concerns_) reporter.note(concern);
}

std::string OcrSummary::failures() const {
  if (failed_.empty()) return "";
  const auto named = std::span(failed_).first(std::min(failed_.size(), kMostFailuresRepeated));
  return fmt::format("{} of {} failed: {}{}", failed_.size(), count_with_noun(documents_, "document"),
                     fmt::join(named, ", "), named.size() < failed_.size() ? ", and others named above" : "");
}

}  // namespace fovea::cli
