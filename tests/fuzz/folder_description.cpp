#include "fuzz/folder_description.h"

#include <fmt/format.h>

#include <span>

#include "base/error.h"
#include "base/json.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

constexpr std::size_t kMostDescribedBytes = 1 << 20;

std::string described_tensors(const JsonValue& tensors) {
  std::vector<std::string> entries;
  std::size_t end = 0;
  for (const JsonValue* tensor : tensors.items) {
    if (tensor->items.empty()) fail("a described tensor has no type");
    const std::string& type = tensor->items.front()->text;
    std::size_t bytes = type.ends_with("32") ? 4 : type.ends_with("16") ? 2 : 1;
    std::vector<std::uint32_t> shape;
    for (const JsonValue* side : std::span(tensor->items).subspan(1)) {
      bytes *= shape.emplace_back(side->as<std::uint32_t>().value_or(1));
      if (end + bytes > kMostDescribedBytes) fail("the described tensors are too large");
    }
    entries.push_back(fmt::format(R"({}:{{"dtype":{},"shape":[{}],"data_offsets":[{},{}]}})",
                                  json_string(tensor->name), json_string(type), fmt::join(shape, ","), end,
                                  end + bytes));
    end += bytes;
  }
  return safetensors_file(fmt::format("{{{}}}", fmt::join(entries, ",")), std::string(end, '\x3C'));
}

}  // namespace

std::filesystem::path write_described_folder(std::string_view description,
                                             std::initializer_list<std::string_view> files) {
  const JsonDocument parsed(description, "the description");
  static const std::filesystem::path kFolder = scratch_file("described/first", "").parent_path();
  remove_all(kFolder);
  create_directory(kFolder);
  for (const std::string_view name : files) {
    const JsonValue* file = parsed.root().find(name);
    if (file == nullptr) continue;
    scratch_file(fmt::format("described/{}", name), file->is(JsonValue::Kind::string) ? file->text
                                                    : name.ends_with(".safetensors")
                                                        ? described_tensors(*file)
                                                        : file->dump());
  }
  return kFolder;
}

std::string safetensors_file(std::string_view header, std::string_view values) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)).append(header).append(values);
}

}  // namespace fovea::fuzz
