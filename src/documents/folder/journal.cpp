#include "documents/folder/journal.h"

#include <fmt/format.h>

#include <charconv>
#include <sstream>
#include <utility>

#include "base/error.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPageNamePrefix = "page-";
constexpr const char* kTemporarySuffix = ".tmp";
constexpr const char* kLockFileName = "lock";

fs::path entries_folder(const fs::path& folder, const std::string& document) {
  return folder / ".fovea" / "documents" / document;
}

fs::path records_folder(const fs::path& folder) {
  return folder / ".fovea" / "outputs";
}

}  // namespace

Journal::Journal(fs::path folder, std::string document, DiskFile lock)
    : folder_(std::move(folder)), document_(std::move(document)), lock_(std::move(lock)) {}

std::optional<Journal> Journal::try_open(const fs::path& folder, const std::string& document, int pages) {
  const fs::path entries = entries_folder(folder, document);
  for (const fs::path& path : {folder, entries, records_folder(folder)}) make_writable_folder(path);
  std::optional<DiskFile> lock = DiskFile::try_lock(entries / kLockFileName);
  if (!lock) return std::nullopt;
  for (const std::string& name : names_in(entries)) {
    if (name.ends_with(kTemporarySuffix) || page_in_name(name) > pages) remove_file(entries / name);
  }
  return Journal(folder, document, std::move(*lock));
}

bool Journal::is_locked(const fs::path& folder, const std::string& document) {
  return !DiskFile::try_lock(entries_folder(folder, document) / kLockFileName);
}

bool Journal::is_output(const fs::path& path) {
  std::error_code absent;
  return fs::exists(records_folder(path.parent_path()) / path.filename(), absent);
}

std::optional<JournalEntry> Journal::find(int number) const {
  const fs::path path = entry_path(number);
  std::optional<JournalEntry> entry = decode_entry(read_whole(path).value_or(""), path.native());
  if (entry && entry->page.number != number) entry.reset();
  return entry;
}

Page Journal::page(int number) const {
  std::optional<JournalEntry> entry = find(number);
  if (!entry) fail("{} was changed or removed during the run", entry_path(number).string());
  return std::move(entry->page);
}

void Journal::save(const JournalEntry& entry) const {
  const fs::path path = entry_path(entry.page.number);
  write_whole(path, path.string() + kTemporarySuffix,
              [&](const TextSink& sink) { sink(encode_entry(entry)); });
}

Journal::Digests Journal::output_digests(const std::string& name) const {
  const std::string record = read_whole(records_folder(folder_) / name).value_or("");
  const std::size_t space = record.find(' ');
  if (space == std::string::npos || record.substr(space + 1) != document_ + '\n') return {};
  Digests digests;
  std::istringstream list(record.substr(0, space));
  for (std::string digest; std::getline(list, digest, ',');) digests.push_back(digest);
  return digests;
}

void Journal::record_output(const std::string& name, const Digests& digests) const {
  if (output_digests(name) == digests) return;
  const fs::path path = records_folder(folder_) / name;
  make_writable_folder(path.parent_path());
  write_whole(path, temporary(), [&](const TextSink& sink) {
    sink(fmt::format("{} {}\n", fmt::join(digests, ","), document_));
  });
}

void Journal::forget_output(const std::string& name) const {
  std::error_code kept;
  fs::remove(records_folder(folder_) / name, kept);
}

std::optional<std::vector<std::string>> Journal::outputs_in(const std::string& name) const {
  const fs::path records = records_folder(folder_) / name;
  std::error_code absent;
  return fs::is_directory(records, absent) ? std::optional(names_in(records)) : std::nullopt;
}

fs::path Journal::temporary() const {
  return entries_folder(folder_, document_) / fmt::format("output{}", kTemporarySuffix);
}

fs::path Journal::entry_path(int number) const {
  return entries_folder(folder_, document_) / fmt::format("{}{}", kPageNamePrefix, number);
}

int page_in_name(std::string_view name) {
  int number = 0;
  if (name.starts_with(kPageNamePrefix)) {
    std::from_chars(name.data() + kPageNamePrefix.size(), name.data() + name.size(), number);
  }
  return number;
}

}  // namespace fovea::documents
