#include "documents/folder/journal_layout.h"

#include <utility>
#include <vector>

#include "documents/folder/disk.h"
#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr const char* kJournalFolder = ".fovea";
constexpr const char* kEntriesEnding = ".d";

fs::path records_of_layout_1(const fs::path& folder) {
  return folder / kJournalFolder / "outputs";
}

std::string with_last_replaced(std::string name, char from, char to) {
  if (const std::size_t at = name.rfind(from); at != std::string::npos) name[at] = to;
  return name;
}

/// None if another run has just removed the folder.
std::vector<std::string> names_left_in(const fs::path& folder) {
  try {
    return names_in(folder);
  } catch (const Error&) {
    if (is_present(folder)) throw;
    return {};
  }
}

void migrate_records(const fs::path& folder, const fs::path& within) {
  const fs::path old = records_of_layout_1(folder) / within;
  make_writable_folder(record_path(folder, within));
  std::error_code gone;
  for (const std::string& name : names_left_in(old)) {
    if (fs::is_directory(old / name, gone)) {
      migrate_records(folder, within / name);
    } else {
      move_file(old / name, record_path(folder, within / name));
    }
  }
  fs::remove(old, gone);
}

}  // namespace

fs::path entries_folder(const fs::path& folder, const std::string& document) {
  return folder / kJournalFolder / "documents" / (document + kEntriesEnding);
}

fs::path record_path(const fs::path& folder, const fs::path& name) {
  fs::path path = folder / kJournalFolder / "records";
  for (const fs::path& part : name) path /= with_last_replaced(part, '.', '_');
  return path;
}

std::string recorded_name(std::string record) {
  return with_last_replaced(std::move(record), '_', '.');
}

bool is_recorded_output(const fs::path& path) {
  // In this order, a record that is being moved is seen. a_md is no output, though a.md has that record.
  const fs::path folder = path.parent_path();
  const fs::path record = record_path(folder, path.filename());
  return is_present(records_of_layout_1(folder) / path.filename()) ||
         (is_present(record) && recorded_name(record.filename()) == path.filename());
}

void migrate_journal(const fs::path& folder) {
  if (!is_present(records_of_layout_1(folder))) return;
  const fs::path documents = folder / kJournalFolder / "documents";
  for (const std::string& name : names_left_in(documents)) {
    if (name.ends_with(kEntriesEnding)) continue;
    // There are two if an earlier fovea has run here since the migration. Its pages can be read again.
    if (std::error_code gone; is_present(entries_folder(folder, name)))
      fs::remove_all(documents / name, gone);
    move_file(documents / name, entries_folder(folder, name));
  }
  migrate_records(folder, {});  // last, since their folder marks the layout
}

}  // namespace fovea::documents
