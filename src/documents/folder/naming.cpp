#include "documents/folder/naming.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "documents/folder/disk.h"
#include "documents/folder/journal_layout.h"
#include "pdf/protocol.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestStem = 239;  // 255 bytes with .html.incomplete
constexpr std::size_t kStemDigits = 8;
constexpr std::array kAllFormats = {Format::md, Format::txt, Format::html, Format::json, Format::pdf};

/// Equal for paths that some file system takes for the same.
std::string case_folded(const fs::path& path) {
  const std::string text = path.string();
  utf8proc_uint8_t* folded = nullptr;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE);
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const utf8proc_ssize_t length = utf8proc_map(bytes, std::ssize(text), &folded, options);
  const std::unique_ptr<void, void (*)(void*)> owner(folded, std::free);
  if (length >= 0) return {folded, folded + length};
  return lower_case(text);
}

std::string stem_with_digest(const fs::path& place) {
  const std::string name = place.filename();
  std::size_t length = std::min(name.size(), kLongestStem - kStemDigits - 1);
  for (int i = 0; i < 3 && (name[length] & 0xC0) == 0x80; ++i) --length;  // not inside a character
  return fmt::format("{}~{}", name.substr(0, length), digest_of(place.native()).substr(0, kStemDigits));
}

/// An input and its current stem, which gets longer each time it clashes.
struct NamingEntry {
  JobInput* input;
  OutputNames names;
  fs::path real_folder;
  int attempts = 0;
  bool is_stray = false;

  void take_next_stem() {
    const fs::path& place = input->place;
    if (++attempts > 3) {
      fail("{} and another input would both be written as {}; read them in separate runs",
           input->path.string(), (names.folder / names.stem).string());
    }
    names.stem = attempts == 1 ? place.stem() : place.filename();
    if (attempts < 3 && names.stem.size() <= kLongestStem) return;
    names.stem = names.journal = stem_with_digest(place);
  }

  std::string claim(const std::string& name) const { return case_folded(real_folder / name); }
};

/// The inputs, their folders and the output's folders.
std::set<std::string> reserved_paths(std::span<const NamingEntry> candidates) {
  std::set<std::string> reserved;
  for (const NamingEntry& candidate : candidates) {
    const fs::path& input = candidate.input->path;
    const fs::path entry = real_path(fs::absolute(input).parent_path()) / input.filename();
    for (fs::path path : {real_path(input), entry, candidate.real_folder}) {
      while (path.has_relative_path() && reserved.insert(case_folded(path)).second) path = path.parent_path();
    }
  }
  return reserved;
}

std::vector<NamingEntry*> clashing(std::span<NamingEntry> candidates, const std::set<std::string>& reserved,
                                   Format format) {
  std::map<std::string, int> claims;
  for (const NamingEntry& one : candidates) claims[one.claim(one.names.stem)] += one.is_stray ? 0 : 1;
  std::vector<NamingEntry*> result;
  for (NamingEntry& one : candidates) {
    const OutputNames& names = one.names;
    const auto is_reserved = [&](const std::string& name) { return reserved.contains(one.claim(name)); };
    const std::vector files = {names.text(format), names.incomplete_text(format), names.figures()};
    if (!one.is_stray && (claims[one.claim(names.stem)] > 1 || std::ranges::any_of(files, is_reserved))) {
      result.push_back(&one);
    }
  }
  return result;
}

bool has_writer_mark(const fs::path& path) {
  constexpr std::size_t kFirstLines = 128;
  try {
    return open_to_read(path).read(0, kFirstLines).find(pdf::kWriterMark) != std::string::npos;
  } catch (const Error&) {
    return false;  // opening it will say why
  }
}

}  // namespace

std::string OutputNames::text(Format format) const {
  return fmt::format("{}.{}", stem, format_name(format));
}

std::string OutputNames::incomplete_text(Format format) const {
  return text(format) + ".incomplete";
}

std::vector<std::string> OutputNames::all_texts() const {
  std::vector<std::string> names;
  for (const Format format : kAllFormats) names.insert(names.end(), {text(format), incomplete_text(format)});
  return names;
}

std::string OutputNames::figures() const {
  return stem + ".figures";
}

bool looks_like_output(const fs::path& path) {
  if (path.parent_path().extension() == ".figures") return path.filename().native().starts_with("page-");
  const std::string ending = path.extension();
  if (ending == ".pdf") return has_writer_mark(path);
  return !ending.empty() &&
         (format_named(ending.substr(1)) || ending == ".incomplete" || ending.starts_with(".old-"));
}

void require_free_name(const JobInput& input, const fs::path& output, Format format, bool overwrites) {
  const OutputNames names = output_names(input, output);
  const fs::path path = (names.folder / names.text(format)).lexically_normal();
  if (std::error_code absent; !input.bytes && fs::equivalent(path, input.path, absent))
    fail("{} is the input itself; choose another name for the output", path.string());
  if (!overwrites && is_present(path) && !is_recorded_output(path)) {
    fail({remedy::set(Setting::overwrites)},
         "fovea did not write {}; choose another name, or have it replaced, which keeps a copy",
         path.string());
  }
}

void name_outputs(std::span<JobInput> inputs, const fs::path& output, Format format) {
  std::vector<NamingEntry> candidates;
  for (JobInput& input : inputs) {
    const OutputNames names{.folder = output / input.place.parent_path(), .journal = input.place.filename()};
    candidates.push_back({&input, names, real_path(names.folder)});
    candidates.back().take_next_stem();
  }
  const std::set<std::string> reserved = reserved_paths(candidates);

  // A file that is no document, such as a.txt, gets no output, so a.pdf need not be renamed for it.
  for (NamingEntry* one : clashing(candidates, reserved, format))
    one->is_stray = !looks_like_document(*one->input);
  for (std::vector<NamingEntry*> losers; !(losers = clashing(candidates, reserved, format)).empty();) {
    // The inputs with the fewest attempts are renamed first, so a.pdf gets the stem a.pdf and a.pdf.png does
    // not.
    const int fewest = std::ranges::min(losers, {}, &NamingEntry::attempts)->attempts;
    for (NamingEntry* one : losers) {
      if (one->attempts == fewest) one->take_next_stem();
    }
  }
  for (const NamingEntry& one : candidates) {
    one.input->stem = one.names.stem;
    one.input->journal = one.names.journal;
  }
}

}  // namespace fovea::documents
