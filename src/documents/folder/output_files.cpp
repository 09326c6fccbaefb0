#include "documents/folder/output_files.h"

#include <algorithm>

#include "base/error.h"
#include "documents/folder/disk.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

std::string copy_name(const std::string& name, std::size_t number) {
  return fmt::format("{}.old-{}", name, number);
}

std::string message_start(const OutputFiles& files) {
  return files.source.empty() ? "" : files.source + ": ";
}

void set_aside(const OutputFiles& files, const std::string& name) {
  const std::string copy = copy_name(name, files.copies_of(name).size() + 1);
  files.journal.record_output(copy, {});  // so that it is never read as an input or removed
  move_file(files.folder / name, files.folder / copy);
  files.notes.push_back(fmt::format("{}the earlier {} is kept as {}", message_start(files),
                                    fs::path(name).filename().string(), (files.folder / copy).string()));
}

}  // namespace

bool FoundOutput::is_ours() const {
  return is_regular && std::ranges::count(record.digests, digest) > 0;
}

bool FoundOutput::stands_for(const std::string& wanted) const {
  return digest == wanted || (digest && record.digests == std::vector{wanted});
}

FoundOutput OutputFiles::find(const std::string& name) const {
  const fs::path path = folder / name;
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path, absent);
  FoundOutput found{.name = name,
                    .exists = fs::exists(status),
                    .is_regular = fs::is_regular_file(status),
                    .record = journal.record_of(name)};
  if (fs::is_regular_file(path, absent)) found.digest = file_digest(path);
  return found;
}

bool OutputFiles::is_due(const FoundOutput& found, const std::string& wanted, bool overwrites) const {
  if (found.digest == wanted) return false;
  const fs::path path = folder / found.name;
  if (std::error_code absent; fs::is_directory(fs::symlink_status(path, absent))) {
    fail("{}{} is a folder; move it away", message_start(*this), path.string());
  }
  if (!found.exists || found.is_ours() || overwrites) return true;
  if (found.stands_for(wanted)) return false;
  fail({remedy::set(Setting::overwrites)},
       "{}{} was edited or written from something else; move it away, or have it replaced, which keeps a "
       "copy",
       message_start(*this), path.string());
}

void OutputFiles::replace(const FoundOutput& found, const std::string& wanted, const Contents& contents,
                          bool keeps_copy) const {
  // An interrupted write may leave either version, so both digests are recorded.
  if (!found.exists) journal.record_output(found.name, {{wanted}});
  if (found.is_ours()) journal.record_output(found.name, {{*found.digest, wanted}, found.record.origin});

  const fs::path path = folder / found.name;
  make_writable_folder(path.parent_path());
  std::error_code absent;  // gives every permission
  const fs::perms permissions = journal.permissions() & (fs::status(path, absent).permissions() | kOwnerOnly);
  write_whole(path, journal.temporary(), contents, permissions, [&] {
    // A person may have saved the file since it was found.
    const FoundOutput now = find(found.name);
    if (now.exists && (keeps_copy || !found.exists || now.digest != found.digest))
      set_aside(*this, found.name);
  });
}

void OutputFiles::write(const std::string& name, const std::string& bytes, bool overwrites) const {
  const FoundOutput found = find(name);
  const std::string wanted = digest_of(bytes);
  if (is_due(found, wanted, overwrites)) replace(found, wanted, holding(bytes), !found.is_ours());
  journal.record_output(name, {{wanted}});
}

void OutputFiles::remove(const FoundOutput& found, bool keeps_copy) const {
  if (found.is_ours() && keeps_copy) set_aside(*this, found.name);
  if (found.is_ours()) remove_file(folder / found.name);
  if (found.is_ours() || (!found.exists && !found.record.digests.empty())) journal.forget_output(found.name);
}

std::vector<std::string> OutputFiles::copies_of(const std::string& name) const {
  std::vector<std::string> copies;
  while (true) {
    const std::string copy = copy_name(name, copies.size() + 1);
    if (!is_present(folder / copy) && !journal.has_record(copy)) return copies;
    copies.push_back(copy);
  }
}

}  // namespace fovea::documents
