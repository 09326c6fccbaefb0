#include "cli/ocr/step_line.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/files.h"
#include "cli/reporter.h"
#include "fovea/documents/writer.h"

namespace fovea::cli {
namespace {

[[noreturn]] void refuse_step_line(std::string_view cause) {
  fail("standard input has a line that no step of fovea ocr wrote: {}", cause);
}

std::string bytes_as_characters(const std::string& bytes) {
  return transcoded(bytes, "ISO-8859-1", "UTF-8").value();
}

std::string characters_as_bytes(const std::string& text) {
  if (const auto bytes = transcoded(text, "UTF-8", "ISO-8859-1")) return *bytes;
  refuse_step_line("a character is beyond U+00FF");
}

bool leaves_output_folder(const documents::JobInput& input) {
  return input.place.is_absolute() || std::ranges::count(input.place, "..") > 0 || input.journal == ".." ||
         (input.stem + input.journal).find('/') != std::string::npos;
}

}  // namespace

std::string failure_in_flags(const documents::JobInput& input) {
  return input.failure ? in_flags(*input.failure) : "";
}

std::string encode_step_line(const StepLine& line) {
  nlohmann::json tree = {{"index", line.index},
                         {"total", line.total},
                         {"path", bytes_as_characters(line.input.path)},
                         {"place", bytes_as_characters(line.input.place)},
                         {"stem", bytes_as_characters(line.input.stem)},
                         {"journal", bytes_as_characters(line.input.journal)},
                         {"failure", bytes_as_characters(failure_in_flags(line.input))},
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
                  .input = {.path = bytes("path"),
                            .place = bytes("place"),
                            .stem = bytes("stem"),
                            .journal = bytes("journal")}};
    if (const std::string failure = bytes("failure"); !failure.empty()) line.input.failure = Error(failure);
    if (!tree.at("total").is_number_unsigned() || line.index >= line.total) {
      refuse_step_line("its index is beyond its total");
    }
    if (leaves_output_folder(line.input)) refuse_step_line("its names lead out of the output folder");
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
