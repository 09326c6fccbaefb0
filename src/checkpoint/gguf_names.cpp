#include "checkpoint/gguf_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/files.h"
#include "base/strings.h"

namespace fovea::gguf_names {
namespace {

constexpr std::string_view kExtension = ".gguf";
constexpr std::string_view kProjectorWord = "mmproj";
/// Importance matrices and draft models share a repository with the models.
constexpr std::string_view kOtherWords[] = {kProjectorWord, "imatrix", "mtp-",
                                            "dflash-",      "dspark-", "eagle3-"};
constexpr std::string_view kDigits = "0123456789";

struct SplitName {
  std::string_view stem;
  int part = 1;
  int count = 1;
};

std::string split_ending(int part, int count) {
  return fmt::format("-{:05}-of-{:05}", part, count);
}

SplitName split_name(std::string_view file) {
  if (file.ends_with(kExtension)) file.remove_suffix(kExtension.size());
  const std::size_t length = split_ending(1, 1).size();
  if (file.size() <= length) return {file};
  const std::string_view ending = file.substr(file.size() - length);
  const int part = leading_number<int>(ending.substr(1));
  const int count = leading_number<int>(ending.substr(ending.rfind('-') + 1));
  if (part < 1 || part > count || ending != split_ending(part, count)) return {file};
  return {file.substr(0, file.size() - length), part, count};
}

/// With its final slash, or empty.
std::string_view folder_of(std::string_view file) {
  return file.substr(0, file.rfind('/') + 1);
}

bool name_holds(std::string_view file, std::string_view word) {
  return file.find(word, folder_of(file).size()) != std::string_view::npos;
}

std::string quant_of(std::string_view file) {
  const std::string_view stem = split_name(file).stem;
  return upper_case(stem.substr(stem.find_last_of("-./") + 1));
}

int bits_of(std::string_view file) {
  const std::string quant = quant_of(file);
  return leading_number<int>(
      std::string_view(quant).substr(std::min(quant.find_first_of(kDigits), quant.size())));
}

Names first_parts(Names files) {
  std::erase_if(files, [](const std::string& file) {
    // macOS leaves a ._NAME beside each file on some disks.
    const bool is_hidden = file.substr(folder_of(file).size()).starts_with('.');
    return !file.ends_with(kExtension) || is_hidden || !is_plain_path(file) || split_name(file).part != 1;
  });
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

}  // namespace

Names models(const Names& files) {
  Names names = first_parts(files);
  std::erase_if(names, [](const std::string& file) {
    return std::ranges::any_of(kOtherWords, [&](std::string_view word) { return name_holds(file, word); });
  });
  // Such a folder usually holds draft models, whose names have the same quants as the model's.
  std::stable_partition(names.begin(), names.end(),
                        [](const std::string& file) { return !lower_case(file).starts_with("mtp/"); });
  return names;
}

Names projectors(const Names& files) {
  Names names = first_parts(files);
  std::erase_if(names, [](const std::string& file) { return !name_holds(file, kProjectorWord); });
  return names;
}

bool has_quant(std::string_view file, std::string_view quant) {
  const std::string name = '/' + upper_case(file);
  const std::string word = upper_case(quant);
  for (std::size_t at = name.find(word, 1); at != std::string::npos; at = name.find(word, at + 1)) {
    const char before = name[at - 1];
    const char after = name[at + word.size()];
    if ((before == '-' || before == '.' || before == '/') && (after == '-' || after == '.')) return true;
  }
  return false;
}

Names quants(const Names& models) {
  Names words;
  for (const std::string& model : models) {
    std::string quant = quant_of(model);
    if (std::ranges::count(words, quant) == 0) words.push_back(std::move(quant));
  }
  return words;
}

std::optional<std::string> best_model(const Names& models, std::string_view quant) {
  if (quant.empty()) {
    for (const std::string_view usual : {kDefaultQuant, std::string_view("Q8_0")}) {
      if (auto model = best_model(models, usual)) return model;
    }
  }
  const auto found = std::ranges::find_if(
      models, [&](const std::string& file) { return quant.empty() || has_quant(file, quant); });
  return found == models.end() ? std::nullopt : std::optional(*found);
}

std::optional<std::string> best_projector(const Names& projectors, std::string_view model) {
  Names near = projectors;
  std::erase_if(near, [&](const std::string& file) { return !model.starts_with(folder_of(file)); });
  if (near.empty()) return std::nullopt;
  return *std::ranges::min_element(near, {}, [&](const std::string& file) {
    return std::pair(-std::ssize(folder_of(file)), std::abs(bits_of(file) - bits_of(model)));
  });
}

Names parts(const std::string& file) {
  const SplitName name = split_name(file);
  if (name.count == 1) return {file};
  Names names;
  for (int part = 1; part <= name.count; ++part) {
    names.push_back(fmt::format("{}{}{}", name.stem, split_ending(part, name.count), kExtension));
  }
  return names;
}

bool is_plain_path(std::string_view file) {
  const std::string bounded = fmt::format("/{}/", file);
  return std::ranges::none_of(file, [](unsigned char c) { return c < ' ' || c == '\\'; }) &&
         std::ranges::none_of(std::initializer_list<const char*>{"//", "/./", "/../"},
                              [&](const char* step) { return bounded.find(step) != std::string::npos; });
}

}  // namespace fovea::gguf_names
