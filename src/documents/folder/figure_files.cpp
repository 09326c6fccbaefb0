#include "documents/folder/figure_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

std::string figure_file_name(const Page& page, int block) {
  const auto earlier = std::count_if(page.blocks.begin(), page.blocks.begin() + block,
                                     [](const Block& other) { return !other.figure.empty(); });
  return fmt::format("page-{}-{}.png", page.number, earlier + 1);
}

std::string as_url_segment(std::string_view name) {
  std::string url;
  for (const unsigned char c : name) {
    const bool is_plain = std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
    url += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return url;
}

}  // namespace

std::string figure_file_url(const OutputNames& names, const Page& page, int block) {
  if (page.blocks[block].figure.empty()) return "";
  return fmt::format("{}/{}", as_url_segment(names.figures()), figure_file_name(page, block));
}

void update_figure_files(const OutputNames& names, const OutputFiles& files, std::span<const int> numbers,
                         int last_page) {
  const fs::path folder = names.figures();
  std::set<std::string> current;
  for (const int number : numbers) {
    const Page page = files.journal.page(number);
    for (int block = 0; block < std::ssize(page.blocks); ++block) {
      const std::string& png = page.blocks[block].figure;
      if (png.empty()) continue;
      const std::string& name = *current.insert(figure_file_name(page, block)).first;
      files.write(folder / name, [&](const TextSink& sink) { sink(png); });
    }
  }

  const std::optional<std::vector<std::string>> written = files.journal.outputs_in(folder);
  if (!written) return;
  for (const std::string& name : *written) {
    const int number = page_in_name(name);
    const bool is_known = number > last_page || std::ranges::binary_search(numbers, number);
    if (is_known && !current.contains(name)) files.remove(folder / name);
  }
  if (!current.empty()) return;
  std::error_code kept;
  if (fs::is_directory(fs::symlink_status(names.folder / folder, kept))) {
    fs::remove(names.folder / folder, kept);  // only if it is empty
  }
  if (!fs::exists(names.folder / folder, kept)) files.journal.forget_output(folder);
}

}  // namespace fovea::documents
