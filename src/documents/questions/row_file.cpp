#include "documents/questions/row_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr StoredFormat kStoredRow{"fovea-row ", 1};

fs::path prepared_folder_of(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    fail("the output must be a regular file, and {} is not", path.string());
  fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  make_writable_folder(folder);
  return folder;
}

/// The rows are no more readable than the most private of their sources.
fs::perms permissions_of_rows(std::span<const JobInput> inputs, const fs::path& folder,
                              const OpenOptions& options) {
  fs::perms permissions = options.password.empty() ? fs::perms(0666) : kOwnerOnly;
  for (const JobInput& input : inputs) {
    if (!input.failure) permissions &= input.bytes ? kOwnerOnly : permissions_like(input.path, folder);
  }
  return permissions;
}

}  // namespace

RowFile::RowFile(const fs::path& path, std::span<const JobInput> inputs, const JobOptions& options)
    : folder_(prepared_folder_of(path)),
      name_(path.filename()),
      overwrites_(options.overwrites),
      journal_(folder_, path.stem().string() + ".rows", permissions_of_rows(inputs, folder_, options.open)),
      files_{folder_, journal_, "", notes_} {
  files_.is_due(files_.find(name_), "", overwrites_);  // refuses now what publish would refuse at the end
  if (!journal_.try_lock())
    fail("another run is writing {}, or a file that differs from it only in its ending", path.string());
}

std::optional<BatchRow> RowFile::find(const std::string& key) const {
  const std::optional<std::string> body = journal_.find_named("row-" + key, kStoredRow);
  if (!body) return std::nullopt;
  try {
    const nlohmann::json tree = nlohmann::json::parse(*body);
    BatchRow row{.answer = tree.at("answer"), .warning = tree.at("warning")};
    for (const nlohmann::json& field : tree.at("fields")) row.fields.push_back({field.at(0), field.at(1)});
    return row;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

void RowFile::save(const std::string& key, const BatchRow& row) {
  nlohmann::json fields = nlohmann::json::array();
  for (const auto& [name, confidence] : row.fields) fields.push_back(nlohmann::json::array({name, confidence}));
  const nlohmann::json tree = {{"answer", row.answer}, {"fields", fields}, {"warning", row.warning}};
  const std::lock_guard lock(saving_);
  journal_.save_named("row-" + key, kStoredRow,
                      tree.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

std::vector<std::string> RowFile::publish(const std::string& text, const std::vector<std::string>& pictures) {
  const FoundOutput found = files_.find(name_);
  const std::string wanted = digest_of(text);
  if (files_.is_due(found, wanted, overwrites_)) {
    const std::set<std::string_view> answered(pictures.begin(), pictures.end());
    const auto is_answered = [&](const auto& page) { return answered.contains(page.second.pixels); };
    const std::optional<TextOrigin>& earlier = found.record.origin;
    const bool supersedes = found.is_ours() && earlier && std::ranges::all_of(earlier->pages, is_answered);
    files_.replace(found, wanted, holding(text), !supersedes);
  }
  TextOrigin origin;
  for (int number = 1; const std::string& picture : pictures) origin.pages[number++].pixels = picture;
  journal_.record_output(name_, {{wanted}, origin});
  return notes_;
}

}  // namespace fovea::documents
