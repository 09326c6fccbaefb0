#include "documents/folder/text_file.h"

#include <algorithm>
#include <functional>
#include <set>
#include <vector>

#include "base/hash.h"
#include "documents/folder/disk.h"

namespace fovea::documents {
namespace {

/// Without the digests of the texts, which depend on the figures' names.
TextOrigin origin_of(const TextPlan& plan) {
  TextOrigin origin{.file = plan.input.digest};
  for (const int number : plan.numbers) origin.pages[number].pixels = plan.files.journal.entry(number).pixels;
  return origin;
}

std::vector<int> page_numbers(const TextOrigin& origin) {
  std::vector<int> numbers;
  for (const auto& [number, page] : origin.pages) numbers.push_back(number);
  return numbers;
}

/// If not, a person has joined the next page's text to this one's.
bool is_next_marker_there(const PagedText& text, const TextOrigin& origin, int number) {
  const auto has_text = [](const auto& page) { return !page.second.text.empty(); };
  const auto next = std::find_if(origin.pages.upper_bound(number), origin.pages.end(), has_text);
  return next == origin.pages.end() || text.has(next->first);
}

}  // namespace

PlannedOutput::PlannedOutput(const TextPlan& plan, const std::string& name)
    : plan_(plan), found_(plan.files.find(name)), origin_(origin_of(plan)) {}

TextFile::TextFile(const TextPlan& plan, const std::string& name)
    : PlannedOutput(plan, name),
      figures_(plan.names, plan.files, found_.is_ours() && supersedes(found_) ? name : "") {
  Writer writer = make_writer();
  Hasher whole;
  whole.add(writer.begin());
  for (const int number : plan.numbers) {
    const Page page = plan.files.journal.entry(number).page;
    if (plan.format != Format::txt) figures_.add(page);
    const std::string text = writer.page(page);
    origin_.pages[number].text = page_text_digest(text);
    whole.add(text);
  }
  digest_ = whole.add(writer.end()).finish();
}

bool PlannedOutput::would_drop_pages() const {
  if (!found_.digest || is_current() || std::ssize(origin_.pages) == plan_.input.pages) return false;
  const std::optional<TextOrigin>& earlier = found_.record.origin;
  return !earlier || std::ranges::any_of(page_numbers(*earlier), [&](int number) {
    return number <= plan_.input.pages && !origin_.pages.contains(number);
  });
}

bool PlannedOutput::supersedes(const FoundOutput& found) const {
  const std::optional<TextOrigin>& earlier = found.record.origin;
  if (!earlier) return false;
  if (earlier->file == origin_.file) return true;
  std::set<std::string_view> pixels;
  for (const auto& [number, page] : origin_.pages) pixels.insert(page.pixels);
  return std::ranges::all_of(earlier->pages, [&](const auto& page) {
    return page.second.text.empty() || pixels.contains(page.second.pixels);
  });
}

void TextFile::write() const {
  const OutputFiles& files = plan_.files;
  const std::optional<Splice> spliced = splice();
  const bool drops_edits = spliced ? spliced->drops_edits : !found_.is_ours();
  // This may refuse, so it comes before the figures.
  const bool is_due = files.is_due(found_, digest_, plan_.overwrites || !drops_edits) &&
                      !(spliced && digest_of(spliced->text) == found_.digest);
  for (const int number : plan_.numbers) {
    figures_.write(number, plan_.overwrites && std::ranges::binary_search(plan_.input.chosen, number));
  }
  if (is_due) {
    const Contents contents = spliced ? holding(spliced->text) : std::bind_front(&TextFile::write_text, this);
    files.replace(found_, digest_, contents, drops_edits || !supersedes(found_));
  }
  files.journal.record_output(found_.name, {{digest_}, origin_});
  if (plan_.format != Format::txt) figures_.remove_unlinked();
}

Writer TextFile::make_writer() const {
  return Writer(plan_.format, plan_.title, std::bind_front(&FigureFiles::url, &figures_));
}

void TextFile::write_text(const TextSink& sink) const {
  Writer writer = make_writer();
  sink(writer.begin());
  for (const int number : plan_.numbers) sink(writer.page(plan_.files.journal.entry(number).page));
  sink(writer.end());
}

/// Nothing if the whole text is to be written, or the edited one cannot be trusted to hold the other pages.
std::optional<TextFile::Splice> TextFile::splice() const {
  const std::span<const int> chosen = plan_.input.chosen;
  const bool is_edited = found_.is_regular && found_.record.origin && !found_.is_ours();
  if (!is_edited || std::ssize(chosen) == plan_.input.pages) return std::nullopt;
  if (found_.stands_for(digest_) && !plan_.overwrites) return std::nullopt;

  const TextOrigin& earlier = *found_.record.origin;
  for (const auto& [number, page] : earlier.pages) {
    if (!origin_.pages.contains(number)) return std::nullopt;
    const bool is_same = earlier.file == origin_.file || origin_.pages.at(number).pixels == page.pixels;
    if (!is_same && !std::ranges::binary_search(chosen, number)) return std::nullopt;
  }
  const std::string bytes = read_whole(plan_.files.folder / found_.name).value_or("");
  std::optional<PagedText> text = PagedText::split(bytes, plan_.format, page_numbers(earlier));
  if (!text) return std::nullopt;

  Splice result;
  for (const auto& [number, page] : origin_.pages) {
    const bool is_new = !earlier.pages.contains(number);
    const std::string written = is_new ? "" : earlier.pages.at(number).text;
    const bool is_redone =
        std::ranges::binary_search(chosen, number) && (plan_.overwrites || page.text != written);
    if (!is_new && !is_redone) continue;
    const std::string present = page_text_digest(text->page(number));
    if (present != written && present != page.text) {
      if (!text->has(number) || !is_next_marker_there(*text, earlier, number)) return std::nullopt;
      result.drops_edits = true;
    }
    text->set(number, make_writer().page(plan_.files.journal.entry(number).page));
  }
  result.text = text->joined();
  return result;
}

}  // namespace fovea::documents
