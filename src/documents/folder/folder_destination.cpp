#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "documents/folder/claim.h"
#include "documents/folder/destination.h"
#include "documents/folder/text_file.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

struct FileSettings {
  Format format;
  bool overwrites;
};

/// Puts a document's files together from its journal, once all its pages are there.
class DocumentFiles final : public DocumentOutput {
 public:
  DocumentFiles(const Input& input, const OpenedInput& opened, const OutputNames& usual, Claim claim,
                FileSettings settings)
      : input_(input),
        opened_(opened),
        names_(claim.names),
        journal_(std::move(*claim.journal)),
        settings_(settings) {
    if (names_.stem == usual.stem || names_.stem == input.place.stem()) return;
    notes_.push_back(fmt::format("{}: its text is {}, since the name {} belongs to another file",
                                 input.path.string(), (names_.folder / names_.text(settings.format)).string(),
                                 usual.text(settings.format)));
  }

  const Journal* journal() const override { return &journal_; }

  void add(const Page& page) override { numbers_.push_back(page.number); }

  std::string finish(bool is_whole) override {
    if (numbers_.empty()) return "";
    std::ranges::sort(numbers_);
    const OutputFiles files{names_.folder, journal_, input_.path, notes_};
    const Edition edition{
        names_, files, opened_, input_.place.filename(), settings_.format, numbers_, settings_.overwrites};
    const std::string name = names_.text(settings_.format);
    const std::string incomplete = names_.incomplete_text(settings_.format);
    if (is_whole) {
      if (const TextFile text(edition, name); !text.would_drop_pages()) {
        text.write();
        const FoundOutput earlier = files.find(incomplete);
        files.remove(earlier, !text.supersedes(earlier));
        return "";
      }
    }
    TextFile(edition, incomplete).write();
    const std::string part = names_.folder / incomplete;
    if (!is_whole) return fmt::format("the other pages are in {}", part);
    fail(
        "{}: {} stays as it is, since its other pages have changed or are not in the journal; the chosen "
        "pages are in {}; "
        "run without --pages to read the rest",
        input_.path.string(), (names_.folder / name).string(), part);
  }

  std::vector<std::string> notes() const override { return notes_; }

 private:
  const Input& input_;
  const OpenedInput& opened_;
  OutputNames names_;
  Journal journal_;
  FileSettings settings_;
  std::vector<int> numbers_;
  std::vector<std::string> notes_;
};

class FolderDestination final : public Destination {
 public:
  FolderDestination(const fs::path& folder, std::span<const Input> inputs, std::vector<OutputNames> names,
                    FileSettings settings)
      : inputs_(inputs), names_(std::move(names)), settings_(settings) {
    make_writable_folder(folder);
  }

  std::unique_ptr<DocumentOutput> try_open(std::size_t input, const OpenedInput& opened) override {
    Claim claim = claim_names(names_[input], settings_.format, inputs_[input], opened);
    if (!claim.journal) {
      awaited_[input] = claim.names.journal;
      return nullptr;
    }
    return std::make_unique<DocumentFiles>(inputs_[input], opened, names_[input], std::move(claim),
                                           settings_);
  }

  bool is_taken(std::size_t input) const override {
    return Journal::is_locked(names_[input].folder, awaited_.at(input));
  }

 private:
  std::span<const Input> inputs_;
  std::vector<OutputNames> names_;
  std::map<std::size_t, std::string> awaited_;  ///< the journals that other runs had
  FileSettings settings_;
};

}  // namespace

std::unique_ptr<Destination> Destination::folder(const fs::path& folder, std::span<const Input> inputs,
                                                 std::vector<OutputNames> names, Format format,
                                                 bool overwrites) {
  return std::make_unique<FolderDestination>(folder, inputs, std::move(names),
                                             FileSettings{format, overwrites});
}

}  // namespace fovea::documents
