#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "documents/folder/destination.h"
#include "documents/folder/figure_files.h"
#include "documents/folder/output_files.h"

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
    std::ranges::sort(numbers_);
    const OutputFiles files{names_.folder, journal_, input_.path, settings_.overwrites};
    const std::string incomplete = names_.incomplete_text(settings_.format);
    publish(files, is_whole ? names_.text(settings_.format) : incomplete);
    if (!is_whole) return fmt::format("the other pages are in {}", (names_.folder / incomplete).string());
    files.remove(incomplete);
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

  void publish(const OutputFiles& files, const std::string& name) const {
    const Contents text = [this](const TextSink& sink) { write_text(sink); };
    if (settings_.format != Format::txt) {
      files.require_writable(name, text);  // a text that stays must keep its figures
      update_figure_files(names_, files, numbers_, last_page_);
    }
    files.write(name, text);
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
  FolderDestination(const fs::path& folder, std::span<const Input> inputs, std::vector<OutputNames> names,
                    FileSettings settings)
      : inputs_(inputs), names_(std::move(names)), settings_(settings) {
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
                                                 std::vector<OutputNames> names, Format format,
                                                 bool overwrites) {
  return std::make_unique<FolderDestination>(folder, inputs, std::move(names),
                                             FileSettings{format, overwrites});
}

}  // namespace fovea::documents
