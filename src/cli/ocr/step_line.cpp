#include "cli/ocr/step_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "documents/output/page_json.h"

namespace fovea::cli {
namespace {

[[noreturn]] void refuse_step_line(std::string_view cause) {
  fail("standard input has a line that no step of fovea ocr wrote: {}", cause);
}

std::string bytes_as_characters(const std::string& bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

/// The text is valid UTF-8.
std::string characters_as_bytes(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i]);
    if (lead > 0xC3) refuse_step_line("a character is beyond U+00FF");
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++i] & 0x3F));
  }
  return bytes;
}

bool leaves_output_folder(const StepLine& line) {
  return line.place.is_absolute() || std::ranges::count(line.place, "..") > 0 || line.journal == ".." ||
         (line.stem + line.journal).find('/') != std::string::npos;
}

}  // namespace

std::string encode_step_line(const StepLine& line) {
  nlohmann::json tree = {{"index", line.index},
                         {"total", line.total},
                         {"path", bytes_as_characters(line.path)},
                         {"place", bytes_as_characters(line.place)},
                         {"stem", bytes_as_characters(line.stem)},
                         {"journal", bytes_as_characters(line.journal)},
                         {"failure", bytes_as_characters(line.failure)},
                         {"pages", nlohmann::json::array()}};
  for (const auto& [page, origin] : line.pages) {
    tree["pages"].push_back(nlohmann::json::parse(documents::page_to_json(page, {})));
    tree["pages"].back()["resumed"] = origin == documents::PageOrigin::resumed;
  }
  for (const std::string& note : line.notes) tree["notes"].push_back(bytes_as_characters(note));
  return tree.dump(-1, ' ', true) + '\n';
}

StepLine decode_step_line(std::string_view text) {
  try {
    const nlohmann::json tree = nlohmann::json::parse(text);
    const auto bytes = [&](const char* key) { return characters_as_bytes(tree.at(key).get<std::string>()); };
    StepLine line{.index = tree.at("index").get<std::size_t>(),
                  .total = tree.at("total").get<std::size_t>(),
                  .path = bytes("path"),
                  .place = bytes("place"),
                  .stem = bytes("stem"),
                  .journal = bytes("journal"),
                  .failure = bytes("failure")};
    if (!tree.at("total").is_number_unsigned() || line.index >= line.total) {
      refuse_step_line("its index is beyond its total");
    }
    if (leaves_output_folder(line)) refuse_step_line("its names lead out of the output folder");
    for (const nlohmann::json& page : tree.at("pages")) {
      using enum documents::PageOrigin;
      const documents::PageOrigin origin = page.at("resumed").get<bool>() ? resumed : read;
      line.pages.emplace_back(documents::page_from_json(page.dump()), origin);
    }
    for (const std::string& note : tree.value("notes", std::vector<std::string>())) {
      line.notes.push_back(characters_as_bytes(note));
    }
    return line;
  } catch (const nlohmann::json::exception& error) {
    refuse_step_line(error.what());
  }
}

}  // namespace fovea::cli
