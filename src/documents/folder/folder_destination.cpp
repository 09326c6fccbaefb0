#include <fmt/core.h>

#include <utility>

#include "documents/folder/destination.h"
#include "documents/folder/digest.h"
#include "documents/folder/figure_files.h"
#include "documents/folder/naming.h"
#include "fovea/types/error.h"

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
  DocumentFiles(const Input& input, int pages, OutputNames names, Journal journal, FileSettings settings)
      : input_(input),
        last_page_(pages),
        names_(std::move(names)),
        journal_(std::move(journal)),
        settings_(settings) {}

  const Journal* journal() const override { return &journal_; }

  void add(const Page& page) override { numbers_.push_back(page.number); }

  std::string finish(bool is_whole) override {
    if (numbers_.empty()) return "";
    const std::string incomplete = names_.incomplete_text(settings_.format);
    publish(is_whole ? names_.text(settings_.format) : incomplete);
    if (!is_whole) return fmt::format("the other pages are in {}", (names_.folder / incomplete).string());
    if (journal_.output_digest(incomplete) && is_replaceable(incomplete)) {
      remove_file(names_.folder / incomplete);
      journal_.forget_output(incomplete);
    }
    return "";
  }

 private:
  void write_text(const TextSink& sink) const {
    const auto link = [this](const Page& page, int block) { return figure_file_url(names_, page, block); };
    const std::unique_ptr<Writer> writer = Writer::make(settings_.format, input_.place.filename(), link);
    sink(writer->begin());
    for (const int number : numbers_) sink(writer->page(journal_.page(number)));
    sink(writer->end());
  }

  /// Nothing if there is no such file.
  std::optional<std::string> digest_on_disk(const std::string& name) const {
    std::error_code absent;
    if (!fs::is_regular_file(names_.folder / name, absent)) return std::nullopt;
    return file_digest(names_.folder / name);
  }

  /// Whether nothing but fovea's own work on this document would be lost.
  bool is_replaceable(const std::string& name) const {
    const std::optional<std::string> found = digest_on_disk(name);
    const std::optional<std::string> recorded = journal_.output_digest(name);
    return !found || found == recorded || recorded == Journal::kAnyContents;
  }

  void publish(const std::string& name) const {
    Digest digest;
    write_text([&](std::string_view text) { digest.add(text); });
    const std::string wanted = digest.finish();
    const std::optional<std::string> found = digest_on_disk(name);

    // A person's corrections stay for as long as there is nothing new to write.
    const bool is_corrected = found && journal_.output_digest(name) == wanted && !settings_.overwrites;
    const bool is_due = found != wanted && !is_corrected;
    if (is_due && !settings_.overwrites && !is_replaceable(name)) {
      throw Error(
          fmt::format("{}: {} was edited or written from something else; move it away, or give --force",
                      input_.path.string(), (names_.folder / name).string()));
    }
    if (settings_.format != Format::txt) update_figure_files(names_, journal_, numbers_, last_page_);
    if (is_due) {
      journal_.record_output(name, Journal::kAnyContents);
      write_whole(names_.folder / name, journal_.temporary(),
                  [this](const TextSink& sink) { write_text(sink); });
    }
    journal_.record_output(name, wanted);
  }

  const Input& input_;
  int last_page_;
  OutputNames names_;
  Journal journal_;
  FileSettings settings_;
  std::vector<int> numbers_;
};

class FolderDestination final : public Destination {
 public:
  FolderDestination(const fs::path& folder, std::span<const Input> inputs, FileSettings settings)
      : inputs_(inputs), names_(name_outputs(inputs, folder, settings.format)), settings_(settings) {
    make_writable_folder(folder);
  }

  std::unique_ptr<DocumentOutput> try_open(std::size_t input, int pages) override {
    const OutputNames& names = names_[input];
    std::optional<Journal> journal = Journal::try_open(names.folder, names.journal, pages);
    if (!journal) return nullptr;
    return std::make_unique<DocumentFiles>(inputs_[input], pages, names, std::move(*journal), settings_);
  }

  bool is_taken(std::size_t input) const override {
    return Journal::is_locked(names_[input].folder, names_[input].journal);
  }

 private:
  std::span<const Input> inputs_;
  std::vector<OutputNames> names_;
  FileSettings settings_;
};

}  // namespace

std::unique_ptr<Destination> Destination::folder(const fs::path& folder, std::span<const Input> inputs,
                                                 Format format, bool overwrites) {
  return std::make_unique<FolderDestination>(folder, inputs, FileSettings{format, overwrites});
}

}  // namespace fovea::documents
