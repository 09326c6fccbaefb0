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

bool is_figure_file_name(const std::string& name) {
  const std::string start = fmt::format("page-{}-", page_in_name(name));
  const std::size_t end = name.find_first_not_of("0123456789", start.size());
  return name.starts_with(start) && end != std::string::npos && name.substr(end) == ".png";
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

void update_figure_files(const OutputNames& names, const Journal& journal, std::span<const int> numbers,
                         int last_page) {
  const fs::path folder = names.folder / names.figures();
  std::set<std::string> current;
  for (const int number : numbers) {
    const Page page = journal.page(number);
    for (int block = 0; block < std::ssize(page.blocks); ++block) {
      const std::string& png = page.blocks[block].figure;
      if (png.empty()) continue;
      if (current.empty()) {
        journal.record_output(names.figures(), Journal::kAnyContents);
        make_writable_folder(folder);
      }
      const fs::path path = folder / *current.insert(figure_file_name(page, block)).first;
      if (read_whole(path) == png) continue;
      write_whole(path, journal.temporary(), [&](const TextSink& sink) { sink(png); });
    }
  }

  if (!journal.output_digest(names.figures())) return;
  std::error_code kept;
  for (const std::string& name :
       fs::is_directory(folder, kept) ? names_in(folder) : std::vector<std::string>()) {
    const int number = page_in_name(name);
    const bool is_known = number > last_page || std::ranges::binary_search(numbers, number);
    if (is_known && is_figure_file_name(name) && !current.contains(name)) remove_file(folder / name);
  }
  if (!current.empty()) return;
  fs::remove(folder, kept);  // only if it is empty
  if (!kept) journal.forget_output(names.figures());
}

}  // namespace fovea::documents
