#include "models/ocr_conventions.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "base/utf8.h"

namespace fovea {
namespace {

constexpr std::string_view kNoConvention = "none";

std::vector<KnownConvention> all_conventions() {
  std::vector<KnownConvention> all;
  for (const Family* family : all_families()) {
    if (family->ocr_conventions != nullptr)
      std::ranges::move(family->ocr_conventions(), std::back_inserter(all));
  }
  return all;
}

KnownConvention convention_named(std::string_view name) {
  std::set<std::string> names;
  for (KnownConvention& known : all_conventions()) {
    if (known.convention.name == name) return std::move(known);
    names.insert(known.convention.name);
  }
  fail("the OCR convention {} is neither {} nor one of {}", excerpt(name), kNoConvention,
       fmt::join(names, ", "));
}

/// What the user, the folder and the files call the model, a line each. Copies differ in case and
/// punctuation.
std::string names_of_model(const Checkpoint& files, const std::string& name) {
  std::error_code absent;
  const std::filesystem::path path = std::filesystem::weakly_canonical(files.folder.path(), absent);
  // The Hub's cache has the repository's name above its snapshots.
  const std::filesystem::path above = path.parent_path();
  std::string names = lower_case(fmt::format(
      "{}\n{}\n{}", std::filesystem::path(name).filename().string(),
      (above.filename() == "snapshots" ? above.parent_path() : path).filename().string(), files.stored_name));
  std::erase_if(names, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return names;
}

std::string convention_by_name(const Checkpoint& files, const std::string& name) {
  const auto type = files.folder.config("config.json").get<std::string>("model_type", "");
  const std::string names = names_of_model(files, name);
  for (const KnownConvention& known : all_conventions()) {
    if (std::ranges::count(known.model_types, type) > 0 && names.find(known.name_part) != std::string::npos)
      return known.convention.name;
  }
  return "";
}

}  // namespace

ModelOptions with_ocr_defaults(ModelOptions options, const Checkpoint& files, const std::string& name) {
  if (options.ocr_convention.empty() && files.family->load_tiler != nullptr)
    options.ocr_convention = convention_by_name(files, name);
  if (options.ocr_convention.empty() || options.ocr_convention == kNoConvention) return options;
  ImageBudget& limits = options.image_limits;
  if (const int tokens = convention_named(options.ocr_convention).image_tokens;
      tokens > 0 && !limits.max_tokens)
    limits.max_tokens = std::max(tokens, limits.min_tokens.value_or(0));
  return options;
}

std::optional<OcrConvention> find_ocr_convention(std::string_view name, const Family& family,
                                                 const std::function<bool(std::string_view)>& has_token) {
  if (name == kNoConvention) return std::nullopt;
  if (!name.empty()) return convention_named(name).convention;
  if (family.ocr_conventions == nullptr) return std::nullopt;
  for (KnownConvention& known : family.ocr_conventions()) {
    if (known.name_part.empty() && (known.token.empty() || has_token(known.token)))
      return std::move(known.convention);
  }
  return std::nullopt;
}

}  // namespace fovea
