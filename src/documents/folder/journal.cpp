#include "documents/folder/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "documents/folder/journal_layout.h"
#include "documents/json_integer.h"
#include "documents/markup/text.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPageNamePrefix = "page-";
constexpr const char* kTemporarySuffix = ".tmp";
constexpr const char* kLockFileName = "lock";
constexpr const char* kSourceFileName = "source";

std::vector<std::string> names_if_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent) ? names_in(path) : std::vector<std::string>();
}

std::string encode_origin(const TextOrigin& origin) {
  nlohmann::json pages = nlohmann::json::array();
  for (const auto& [number, page] : origin.pages) pages.push_back({number, page.pixels, page.text});
  return nlohmann::json{{"file", origin.file}, {"pages", pages}}.dump() + '\n';
}

std::optional<TextOrigin> decode_origin(std::string_view line) {
  try {
    const nlohmann::json tree = nlohmann::json::parse(line);
    TextOrigin origin{.file = tree.at("file")};
    for (const nlohmann::json& page : tree.at("pages"))
      origin.pages[json_integer(page.at(0))] = {page.at(1), page.at(2)};
    return origin;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Journal::Journal(fs::path folder, std::string document, fs::perms permissions)
    : folder_(std::move(folder)),
      document_(std::move(document)),
      entries_(entries_folder(folder_, document_)),
      permissions_(permissions) {
  migrate_journal(folder_);
}

bool Journal::try_lock() {
  make_writable_folder(entries_);
  lock_ = try_lock_file(entries_ / kLockFileName);
  if (!lock_) return false;
  for (const std::string& name : names_in(entries_)) {
    if (name.ends_with(kTemporarySuffix)) {
      remove_file(entries_ / name);
    } else if (name != kLockFileName) {
      narrow_permissions(entries_ / name, permissions_);
    }
  }
  return true;
}

bool Journal::is_source_more_private() const {
  std::error_code absent;  // gives every permission
  return (fs::status(entries_ / kSourceFileName, absent).permissions() & ~permissions_) != fs::perms::none;
}

bool Journal::is_locked(const fs::path& folder, const std::string& document) {
  return !try_lock_file(entries_folder(folder, document) / kLockFileName);
}

std::optional<SourceRecord> Journal::source() const {
  const std::string bytes = read_whole(entries_ / kSourceFileName).value_or("");
  const std::size_t space = bytes.find(' ');
  if (space == std::string::npos) return std::nullopt;
  return SourceRecord{bytes.substr(0, space), bytes.substr(space + 1)};
}

void Journal::record_source(const SourceRecord& source) const {
  update(entries_ / kSourceFileName, source.digest + ' ' + source.path);
}

std::vector<int> Journal::saved_pages() const {
  std::vector<int> numbers;
  for (const std::string& name : names_if_folder(entries_)) {
    if (!name.starts_with(kPageNamePrefix)) continue;
    if (const int number = leading_number<int>(name.substr(kPageNamePrefix.size())); number > 0)
      numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<JournalEntry> Journal::find(int number) const {
  const fs::path path = entry_path(number);
  std::optional<JournalEntry> entry = decode_entry(read_whole(path).value_or(""), path.native());
  if (entry && entry->page.number != number) entry.reset();
  return entry;
}

JournalEntry Journal::entry(int number) const {
  std::optional<JournalEntry> found = find(number);
  if (!found) fail("{} was changed or removed during the run", entry_path(number).string());
  return std::move(*found);
}

void Journal::save(const JournalEntry& entry) const {
  write_entry(entry_path(entry.page.number), encode_entry(entry));
}

std::optional<std::string> Journal::find_named(const std::string& name, const StoredFormat& format) const {
  const fs::path path = entries_ / name;
  const std::string bytes = read_whole(path).value_or("");
  const std::optional<std::string_view> body = format.unseal(bytes, path.native());
  return body ? std::optional(std::string(*body)) : std::nullopt;
}

void Journal::save_named(const std::string& name, const StoredFormat& format, std::string_view body) const {
  write_entry(entries_ / name, format.seal(body));
}

void Journal::drop_pages_after(int last) const {
  for (const int number : saved_pages()) {
    if (number > last) remove_file(entry_path(number));
  }
}

bool Journal::has_record(const std::string& name) const {
  return is_present(record_path(folder_, name));
}

OutputRecord Journal::record_of(const std::string& name) const {
  const std::string bytes = read_whole(record_path(folder_, name)).value_or("");
  std::string_view rest = bytes;
  OutputRecord record;
  if (rest.starts_with('{')) record.origin = decode_origin(markup::take_line(rest));
  const std::size_t space = rest.find(' ');
  if (space == std::string::npos || rest.substr(space + 1) != document_ + '\n') return {};
  std::istringstream list(std::string(rest.substr(0, space)));
  for (std::string digest; std::getline(list, digest, ',');) record.digests.push_back(digest);
  return record;
}

void Journal::record_output(const std::string& name, const OutputRecord& record) const {
  const std::string origin = record.origin ? encode_origin(*record.origin) : "";
  update(record_path(folder_, name),
         fmt::format("{}{} {}\n", origin, fmt::join(record.digests, ","), document_));
}

void Journal::forget_output(const std::string& name) const {
  std::error_code kept;
  fs::remove(record_path(folder_, name), kept);
}

std::vector<std::string> Journal::outputs_in(const std::string& name) const {
  std::vector<std::string> names = names_if_folder(record_path(folder_, name));
  std::ranges::transform(names, names.begin(), recorded_name);
  return names;
}

fs::path Journal::temporary() const {
  return entries_ / fmt::format("output{}", kTemporarySuffix);
}

void Journal::update(const fs::path& path, const std::string& bytes) const {
  if (read_whole(path) == bytes) return narrow_permissions(path, permissions_);
  make_writable_folder(path.parent_path());
  // Not temporary(), since a record may change while an output is being written.
  write_whole(path, entries_ / fmt::format("record{}", kTemporarySuffix), holding(bytes), permissions_);
}

void Journal::write_entry(const fs::path& path, const std::string& bytes) const {
  write_whole(path, path.string() + kTemporarySuffix, holding(bytes), permissions_);
}

fs::path Journal::entry_path(int number) const {
  return entries_ / fmt::format("{}{}", kPageNamePrefix, number);
}

}  // namespace fovea::documents
