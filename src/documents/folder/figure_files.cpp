#include "documents/folder/figure_files.h"

#include <fmt/core.h>

#include "base/percent_encoding.h"
#include "documents/folder/disk.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kFigureDigits = 8;

void gather_figure_names(std::string_view text, std::set<std::string>& names) {
  constexpr std::string_view kStart = "page-";
  constexpr std::string_view kEnding = ".png";
  for (std::size_t at = 0; (at = text.find(kStart)) != std::string_view::npos;) {
    text.remove_prefix(at + kStart.size());
    const std::string_view middle = text.substr(0, text.find_first_not_of("0123456789abcdef-"));
    if (text.substr(middle.size()).starts_with(kEnding))
      names.insert(fmt::format("{}{}{}", kStart, middle, kEnding));
  }
}

}  // namespace

void FigureFiles::add(const Page& page) {
  for (int block = 0, index = 0; block < std::ssize(page.blocks); ++block) {
    const std::string& png = page.blocks[block].figure;
    if (!png.empty()) figures_[page.number][block] = name_for(page.number, ++index, png);
  }
}

std::string FigureFiles::name_for(int number, int index, const std::string& png) {
  const std::string digest = digest_of(png);
  std::string marked = fmt::format("page-{}-{}-{}.png", number, index, digest.substr(0, kFigureDigits));
  if (files_.journal.has_record(path_of(marked))) return marked;
  std::string plain = fmt::format("page-{}-{}.png", number, index);
  const FoundOutput found = files_.find(path_of(plain));
  if (!found.exists || found.stands_for(digest)) return plain;
  if (!linked_) linked_ = linked_names(outgoing_);
  return linked_->contains(plain) ? marked : plain;
}

std::string FigureFiles::url(const Page& page, int block) const {
  if (!figures_.contains(page.number) || page.blocks[block].figure.empty()) return "";
  return fmt::format("{}/{}", percent_encoded(names_.figures(), "-._"), figures_.at(page.number).at(block));
}

void FigureFiles::write(int number, bool overwrites) const {
  if (!figures_.contains(number)) return;
  const Page page = files_.journal.entry(number).page;
  for (const auto& [block, name] : figures_.at(number)) {
    files_.write(path_of(name), page.blocks.at(block).figure, overwrites);
  }
}

void FigureFiles::remove_unlinked() const {
  const std::vector<std::string> recorded = files_.journal.outputs_in(names_.figures());
  std::set<std::string> spare(recorded.begin(), recorded.end());
  for (const auto& [number, blocks] : figures_) {
    for (const auto& [block, name] : blocks) spare.erase(name);
  }
  if (spare.empty()) return;
  for (const std::string& name : linked_names("")) spare.erase(name);
  for (const std::string& name : spare) files_.remove(files_.find(path_of(name)), false);

  const fs::path folder = names_.folder / names_.figures();
  std::error_code kept;
  if (fs::is_directory(fs::symlink_status(folder, kept))) fs::remove(folder, kept);  // only if it is empty
  if (!is_present(folder)) files_.journal.forget_output(names_.figures());
}

std::set<std::string> FigureFiles::linked_names(const std::string& left_out) const {
  std::set<std::string> linked;
  for (const std::string& text : names_.all_texts()) {
    if (text == names_.text(Format::pdf) || text == names_.incomplete_text(Format::pdf)) continue;
    std::vector<std::string> versions = files_.copies_of(text);
    if (text != left_out) versions.push_back(text);
    for (const std::string& name : versions)
      gather_figure_names(read_whole(names_.folder / name).value_or(""), linked);
  }
  return linked;
}

}  // namespace fovea::documents
