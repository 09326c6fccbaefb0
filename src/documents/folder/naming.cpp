#include "documents/folder/naming.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "documents/folder/digest.h"
#include "documents/folder/disk.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestStem = 239;  // 255 bytes with .html.incomplete
constexpr std::size_t kStemDigits = 8;
constexpr std::array kAllFormats = {Format::md, Format::txt, Format::html, Format::json};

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

/// An input on its way through ever longer stems.
struct Claimant {
  const Input* input;
  OutputNames* names;
  fs::path real_folder;
  int attempts = 0;
  bool is_stray = false;

  void take_next_stem() {
    const fs::path& place = input->place;
    if (++attempts > 3) {
      fail("{} and another input would both be written as {}; read them in separate runs",
           input->path.string(), (names->folder / names->stem).string());
    }
    names->stem = attempts == 1 ? place.stem() : place.filename();
    if (attempts < 3 && names->stem.size() <= kLongestStem) return;
    names->stem = names->journal = stem_with_digest(place);
  }

  std::string claim(const std::string& name) const { return case_folded(real_folder / name); }
};

/// The inputs, their folders and the output's folders.
std::set<std::string> reserved_paths(std::span<const Claimant> claimants) {
  std::set<std::string> reserved;
  for (const Claimant& claimant : claimants) {
    const fs::path& input = claimant.input->path;
    const fs::path entry = real_path(fs::absolute(input).parent_path()) / input.filename();
    for (fs::path path : {real_path(input), entry, claimant.real_folder}) {
      while (path.has_relative_path() && reserved.insert(case_folded(path)).second) path = path.parent_path();
    }
  }
  return reserved;
}

std::vector<Claimant*> clashing(std::span<Claimant> claimants, const std::set<std::string>& reserved,
                                Format format) {
  std::map<std::string, int> claims;
  for (const Claimant& one : claimants) claims[one.claim(one.names->stem)] += one.is_stray ? 0 : 1;
  std::vector<Claimant*> result;
  for (Claimant& one : claimants) {
    const OutputNames& names = *one.names;
    const auto is_reserved = [&](const std::string& name) { return reserved.contains(one.claim(name)); };
    const std::vector files = {names.text(format), names.incomplete_text(format), names.figures()};
    if (!one.is_stray && (claims[one.claim(names.stem)] > 1 || std::ranges::any_of(files, is_reserved))) {
      result.push_back(&one);
    }
  }
  return result;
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
  return !ending.empty() &&
         (format_named(ending.substr(1)) || ending == ".incomplete" || ending.starts_with(".old-"));
}

std::vector<OutputNames> name_outputs(std::span<const Input> inputs, const fs::path& output, Format format) {
  std::vector<OutputNames> names(inputs.size());
  std::vector<Claimant> claimants;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const fs::path& place = inputs[i].place;
    names[i] = {.folder = output / place.parent_path(), .journal = place.filename()};
    claimants.push_back({&inputs[i], &names[i], real_path(names[i].folder)});
    claimants.back().take_next_stem();
  }
  const std::set<std::string> reserved = reserved_paths(claimants);

  // Notes in a.txt get no output, so a.pdf need not make way for them.
  for (Claimant* one : clashing(claimants, reserved, format))
    one->is_stray = !one->input->looks_like_document();
  for (std::vector<Claimant*> losers; !(losers = clashing(claimants, reserved, format)).empty();) {
    // Those that have made way least go first: a.pdf.png yields a.pdf to a.pdf.
    const int fewest = std::ranges::min(losers, {}, &Claimant::attempts)->attempts;
    for (Claimant* one : losers) {
      if (one->attempts == fewest) one->take_next_stem();
    }
  }
  return names;
}

}  // namespace fovea::documents
