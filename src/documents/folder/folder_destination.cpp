#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "documents/folder/claim.h"
#include "documents/folder/destination.h"
#include "documents/folder/pdf_output.h"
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
  DocumentFiles(const JobInput& input, const OpenedInput& opened, const OutputNames& usual,
                ClaimedNames claim, FileSettings settings)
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
    const TextPlan plan{
        names_, files, opened_, input_.place.filename(), settings_.format, numbers_, settings_.overwrites};
    return settings_.format == Format::pdf ? publish<PdfOutput>(plan, is_whole)
                                           : publish<TextFile>(plan, is_whole);
  }

  std::vector<std::string> notes() const override { return notes_; }

 private:
  template <typename Output>
  std::string publish(const TextPlan& plan, bool is_whole) const {
    const std::string name = names_.text(settings_.format);
    const std::string incomplete = names_.incomplete_text(settings_.format);
    if (is_whole) {
      if (const Output text(plan, name); !text.would_drop_pages()) {
        text.write();
        const FoundOutput earlier = plan.files.find(incomplete);
        plan.files.remove(earlier, !text.supersedes(earlier));
        return "";
      }
    }
    Output(plan, incomplete).write();
    const std::string part = names_.folder / incomplete;
    if (!is_whole) return fmt::format("the other pages are in {}", part);
    fail(
        "{}: {} stays as it is, since its other pages have changed or are not in the journal; the chosen "
        "pages are in {}; read all pages to complete it",
        input_.path.string(), (names_.folder / name).string(), part);
  }

  const JobInput& input_;
  const OpenedInput& opened_;
  OutputNames names_;
  Journal journal_;
  FileSettings settings_;
  std::vector<int> numbers_;
  std::vector<std::string> notes_;
};

class FolderDestination final : public Destination {
 public:
  FolderDestination(fs::path folder, std::span<const JobInput> inputs, FileSettings settings)
      : folder_(std::move(folder)), inputs_(inputs), settings_(settings) {}

  std::unique_ptr<DocumentOutput> try_open(std::size_t input, const OpenedInput& opened) override {
    const OutputNames names = output_names(inputs_[input], folder_);
    ClaimedNames claim = claim_names(names, settings_.format, inputs_[input], opened);
    if (!claim.journal) {
      awaited_[input] = claim.names;
      return nullptr;
    }
    if (claim.names.stem != names.stem) refuse_an_input_as_output(inputs_[input], claim);
    return std::make_unique<DocumentFiles>(inputs_[input], opened, names, std::move(claim), settings_);
  }

  bool is_taken(std::size_t input) const override {
    return Journal::is_locked(awaited_.at(input).folder, awaited_.at(input).journal);
  }

 private:
  /// name_outputs avoids the inputs' names, but a claim may choose another name.
  void refuse_an_input_as_output(const JobInput& input, const ClaimedNames& claim) const {
    const std::string name = claim.names.text(settings_.format);
    const fs::path path = claim.names.folder / name;
    if (!is_present(path) || !claim.journal->record_of(name).digests.empty()) return;
    for (const JobInput& other : inputs_) {
      if (std::error_code absent; !other.bytes && fs::equivalent(path, other.path, absent))
        fail("{}: its output would replace the input {}; choose another output folder", input.path.string(),
             other.path.string());
    }
  }

  fs::path folder_;
  std::span<const JobInput> inputs_;
  std::map<std::size_t, OutputNames> awaited_;  ///< the inputs whose journals other jobs had locked
  FileSettings settings_;
};

}  // namespace

std::unique_ptr<Destination> folder_destination(const fs::path& folder, std::span<const JobInput> inputs,
                                                Format format, bool overwrites) {
  return std::make_unique<FolderDestination>(folder, inputs, FileSettings{format, overwrites});
}

}  // namespace fovea::documents
