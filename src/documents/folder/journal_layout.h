#pragma once

#include <filesystem>
#include <string>

// A stored format, which must stay readable. No name in layout 2 has a document's extension, so a search for
// *.md or *.pdf finds nothing here:
//
//   .fovea/documents/a.pdf.d/page-3   a JournalEntry
//   .fovea/documents/a.pdf.d/source   a SourceRecord
//   .fovea/documents/a.pdf.d/lock     held by the run that works on a.pdf
//   .fovea/documents/b.rows.d/row-KEY an answer of b.csv, as questions/row_file.h describes it
//   .fovea/records/a_md               the OutputRecord of a.md
//   .fovea/records/a_figures/page-3-1_png
//
// Layout 1 had the same files, but for `source`, in documents/a.pdf/ and as outputs/a.md.

namespace fovea::documents {

std::filesystem::path entries_folder(const std::filesystem::path& folder, const std::string& document);

/// `name` is that of a file in `folder` or below it.
std::filesystem::path record_path(const std::filesystem::path& folder, const std::filesystem::path& name);
/// The name of the file whose record has this name.
std::string recorded_name(std::string record);

/// Whether fovea wrote this file or folder, by either layout.
bool is_recorded_output(const std::filesystem::path& path);

/// Converts a journal of layout 1, if there is one. It only renames, so it may be interrupted or run
/// concurrently.
void migrate_journal(const std::filesystem::path& folder);

}  // namespace fovea::documents
