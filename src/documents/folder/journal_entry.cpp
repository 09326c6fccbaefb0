#include "documents/folder/journal_entry.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "documents/folder/disk.h"
#include "documents/json_integer.h"
#include "documents/markup/text.h"
#include "fovea/documents/writer.h"

namespace fovea::documents {
namespace {

constexpr StoredFormat kStoredPage{"fovea-journal ", 1};

std::string entry_heading(const StoredFormat& format, std::string_view body) {
  return fmt::format("{}{} {}", format.mark, format.version, digest_of(body));
}

JournalEntry decode_entry_body(std::string_view body) {
  const nlohmann::json origin = nlohmann::json::parse(markup::take_line(body));
  JournalEntry entry{origin.at("file"), origin.at("pixels"), origin.at("settings"),
                     page_from_json(markup::take_line(body))};
  for (std::size_t i = 0; Block & block : entry.page.blocks) {
    block.figure = body.substr(0, json_integer<std::size_t>(origin.at("figures").at(i++)));
    body.remove_prefix(block.figure.size());
  }
  return entry;
}

}  // namespace

std::string StoredFormat::seal(std::string_view body) const {
  return fmt::format("{}\n{}", entry_heading(*this, body), body);
}

std::optional<std::string_view> StoredFormat::unseal(std::string_view bytes, std::string_view name) const {
  const std::string_view heading = markup::take_line(bytes);
  const int found = heading.starts_with(mark) ? leading_number<int>(heading.substr(mark.size())) : 0;
  if (found > version) {
    fail({remedy::set(Setting::overwrites)},
         "{} has journal version {}, from a later fovea; run that one, or have the page read again", name,
         found);
  }
  return heading == entry_heading(*this, bytes) ? std::optional(bytes) : std::nullopt;
}

std::string encode_entry(const JournalEntry& entry) {
  std::vector<std::size_t> lengths;
  for (const Block& block : entry.page.blocks) lengths.push_back(block.figure.size());
  const nlohmann::json origin = {
      {"figures", lengths}, {"file", entry.file}, {"pixels", entry.pixels}, {"settings", entry.settings}};
  std::string body = fmt::format("{}\n{}\n", origin.dump(), page_to_json(entry.page, {}));
  for (const Block& block : entry.page.blocks) body += block.figure;
  return kStoredPage.seal(body);
}

std::optional<JournalEntry> decode_entry(std::string_view bytes, std::string_view name) {
  const std::optional<std::string_view> body = kStoredPage.unseal(bytes, name);
  if (!body) return std::nullopt;
  try {
    return decode_entry_body(*body);
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace fovea::documents
