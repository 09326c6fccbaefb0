#include "models/gguf/tensor_names.h"

#include <algorithm>
#include <charconv>

namespace fovea::gguf {
namespace {

/// What the wildcards of a name stand for.
struct Wildcards {
  int number = 0;
  std::string_view ending;
};

bool is_bound(std::string_view name) {
  return name == "input_min" || name == "input_max" || name == "output_min" || name == "output_max";
}

std::optional<Wildcards> match(std::string_view pattern, std::string_view name) {
  Wildcards found;
  for (const char wanted : pattern) {
    std::size_t length = 1;
    if (wanted == '#') {
      const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), found.number);
      if (error != std::errc() || found.number < 0) return std::nullopt;
      length = end - name.data();
    } else if (wanted == '*' || wanted == '$') {
      if (!(wanted == '*' ? name == "weight" || name == "bias" : is_bound(name))) return std::nullopt;
      found.ending = name;
      length = name.size();
    } else if (!name.starts_with(wanted == '%' ? 'q' : wanted)) {
      return std::nullopt;
    }
    name.remove_prefix(length);
  }
  return name.empty() ? std::optional(found) : std::nullopt;
}

std::string filled(std::string_view pattern, const Wildcards& values, char third = 'q') {
  std::string name;
  for (const char letter : pattern) {
    if (letter == '#') {
      name += std::to_string(values.number);
    } else if (letter == '*' || letter == '$') {
      name += values.ending;
    } else {
      name += letter == '%' ? third : letter;
    }
  }
  return name;
}

std::vector<std::string> stored_names(const TensorName& row, const Wildcards& values) {
  const std::string first = filled(row.stored, values);
  if (row.change == Change::split_time) return {first, first + ".1"};
  if (row.change == Change::split_qkv)
    return {first, filled(row.stored, values, 'k'), filled(row.stored, values, 'v')};
  return {first};
}

std::optional<Placement> place_in_group(const TensorGroup& group, const Config& config,
                                        std::string_view name) {
  for (const std::string_view prefix : group.prefixes) {
    if (!name.starts_with(prefix)) continue;
    for (const TensorName& row : group.names) {
      std::optional<Wildcards> values = match(row.name, name.substr(prefix.size()));
      if (!values) continue;
      if (row.numbers != nullptr) {
        const std::vector<int> numbers = row.numbers(config);
        if (values->number >= std::ssize(numbers)) continue;
        values->number = numbers[values->number];
      }
      return Placement{.change = row.change, .storage = row.storage, .names = stored_names(row, *values)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Placement> place_tensor(const ModelLayout& layout, const Config& config,
                                      std::string_view name) {
  for (const FileLayout* file : {&layout.text, &layout.projector}) {
    for (const TensorGroup& group : file->tensors) {
      std::optional<Placement> placement = place_in_group(group, config, name);
      if (!placement) continue;
      placement->in_projector = file == &layout.projector;
      return placement;
    }
  }
  return std::nullopt;
}

std::optional<std::string> folder_name(const FileLayout& layout, const Config& config,
                                       std::string_view stored) {
  for (const TensorGroup& group : layout.tensors) {
    for (const TensorName& row : group.names) {
      std::optional<Wildcards> values = match(row.stored, stored);
      if (!values) continue;
      if (row.numbers != nullptr) {
        const std::vector<int> numbers = row.numbers(config);
        const auto found = std::ranges::find(numbers, values->number);
        if (found == numbers.end()) continue;
        values->number = static_cast<int>(found - numbers.begin());
      }
      return std::string(group.prefixes.front()) + filled(row.name, *values);
    }
  }
  return std::nullopt;
}

int decoder_layer(std::string_view stored) {
  const auto values = match("blk.#", stored.substr(0, stored.find('.', 4)));
  return values ? values->number : -1;
}

}  // namespace fovea::gguf
