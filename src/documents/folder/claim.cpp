#include "documents/folder/claim.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/output_files.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

/// How well a journal matches a file, from worst to best.
enum class JournalFit : std::uint8_t { none, copy, changed, same };

struct JournalCandidate {
  OutputNames names;
  Journal journal;
  std::optional<SourceRecord> source;
  JournalFit fit = JournalFit::none;
};

bool has_entry(const Journal& journal, const std::function<bool(const JournalEntry&)>& test) {
  return std::ranges::any_of(journal.saved_pages(), [&](int number) {
    const std::optional<JournalEntry> entry = journal.find(number);
    return entry && test(*entry);
  });
}

JournalFit journal_fit(const JournalCandidate& candidate, const SourceRecord& wanted) {
  using enum JournalFit;
  if (!candidate.source) {
    const auto is_of_file = [&](const JournalEntry& entry) { return entry.file == wanted.digest; };
    return has_entry(candidate.journal, is_of_file) ? same : none;
  }
  const auto& [digest, path] = *candidate.source;
  if (digest != wanted.digest) return path == wanted.path && !path.empty() ? changed : none;
  const bool has_moved = path.empty() || !is_present(candidate.names.folder / path);
  return path == wanted.path || has_moved ? same : copy;
}

JournalCandidate best_candidate(const OutputNames& names, const SourceRecord& wanted,
                                const OpenedInput& opened, fs::perms permissions) {
  std::vector<JournalCandidate> candidates;
  for (bool is_free = false; !is_free;) {
    const std::string mark = candidates.empty() ? "" : fmt::format("~{}", candidates.size() + 1);
    JournalCandidate& next =
        candidates.emplace_back(JournalCandidate{{names.folder, names.stem + mark, names.journal + mark},
                                                 {names.folder, names.journal + mark, permissions}});
    next.source = next.journal.source();
    next.fit = journal_fit(next, wanted);
    if (next.fit == JournalFit::same) return std::move(next);
    is_free = !next.source && next.journal.saved_pages().empty();
  }
  JournalCandidate& best = *std::ranges::max_element(candidates, {}, &JournalCandidate::fit);
  if (best.fit != JournalFit::none) return std::move(best);

  // Layout 1 recorded no path, so only a page in common shows that the file is a later version.
  const auto is_shared = [&](const JournalEntry& entry) {
    return !entry.page.is_blank && opened.has_page(entry);
  };
  JournalCandidate& first = candidates.front();
  return std::move(!first.source && has_entry(first.journal, is_shared) ? first : candidates.back());
}

bool is_stem_taken(const OutputNames& names, Format format, const Journal& journal) {
  if (!journal.record_of(names.text(format)).digests.empty()) return false;
  return std::ranges::any_of(names.all_texts(), [&](const std::string& name) {
    return journal.has_record(name) && journal.record_of(name).digests.empty() &&
           is_present(names.folder / name);
  });
}

TextOrigin origin_of_saved_pages(const Journal& journal) {
  TextOrigin origin;
  std::set<std::string> files;
  for (const int number : journal.saved_pages()) {
    const JournalEntry entry = journal.find(number).value_or(JournalEntry());
    origin.pages[number] = {entry.pixels, entry.page.is_blank ? "" : "unknown"};
    files.insert(entry.file);
  }
  if (files.size() == 1) origin.file = *files.begin();
  return origin;
}

/// Adds the origin that the records of layout 1 lack.
void adopt_outputs(const OutputNames& names, const Journal& journal) {
  for (const std::string& name : names.all_texts()) {
    const OutputRecord record = journal.record_of(name);
    if (record.digests.empty() || record.origin || journal.saved_pages().empty()) continue;
    journal.record_output(name, {record.digests, origin_of_saved_pages(journal)});
  }
}

bool has_written(const OutputNames& names, const Journal& journal) {
  return std::ranges::any_of(names.all_texts(), [&](const std::string& name) {
    return !journal.record_of(name).digests.empty() && is_present(names.folder / name);
  });
}

void narrow_outputs(const OutputNames& names, const Journal& journal) {
  std::vector<std::string> no_notes;
  const OutputFiles files{names.folder, journal, "", no_notes};
  for (const std::string& name : names.all_texts()) {
    if (journal.record_of(name).digests.empty()) continue;
    narrow_permissions(names.folder / name, journal.permissions());
    for (const std::string& copy : files.copies_of(name))
      narrow_permissions(names.folder / copy, journal.permissions());
  }
  for (const std::string& figure : journal.outputs_in(names.figures())) {
    const std::string name = names.figures() + '/' + figure;
    if (!journal.record_of(name).digests.empty())
      narrow_permissions(names.folder / name, journal.permissions());
  }
}

}  // namespace

ClaimedNames claim_names(const OutputNames& names, Format format, const JobInput& input,
                         const OpenedInput& opened) {
  make_writable_folder(names.folder);
  const bool is_private = input.bytes || opened.needs_password;
  const fs::perms permissions = is_private ? kOwnerOnly : permissions_like(input.path, names.folder);
  const SourceRecord wanted{
      opened.digest, input.bytes ? "" : real_path(input.path).lexically_relative(real_path(names.folder))};
  while (true) {
    JournalCandidate best = best_candidate(names, wanted, opened, permissions);
    const bool is_more_private = best.journal.is_source_more_private();
    if (!best.journal.try_lock()) return {best.names};
    if (best.journal.source() != best.source) continue;  // another job changed it in the meantime

    if (is_stem_taken(best.names, format, best.journal)) best.names.stem = best.names.journal;
    // A file keeps its output's name when another file with the same stem is added.
    const OutputNames shortest{names.folder,
                               input.place.stem().string() + best.names.journal.substr(names.journal.size()),
                               best.names.journal};
    // A PDF of that name, though, may be the source itself.
    const bool is_anothers_pdf = format == Format::pdf && is_present(names.folder / shortest.text(format)) &&
                                 best.journal.record_of(shortest.text(format)).digests.empty();
    if (!is_anothers_pdf && has_written(shortest, best.journal) && !has_written(best.names, best.journal))
      best.names = shortest;
    if (input.keeps_stem) best.names.stem = names.stem;
    if (is_more_private) narrow_outputs(best.names, best.journal);
    if (!best.source) adopt_outputs(best.names, best.journal);
    if (best.fit != JournalFit::copy) best.journal.record_source(wanted);
    best.journal.drop_pages_after(opened.pages);
    return {best.names, std::move(best.journal)};
  }
}

}  // namespace fovea::documents
