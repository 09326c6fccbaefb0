#include "models/gguf/layout.h"

#include <cmath>

#include "base/error.h"
#include "models/common/frame_sampling.h"
#include "models/common/settings.h"

namespace fovea::gguf {
namespace {

constexpr int kLargestSize = 1 << 24;

std::string with_architecture(std::string_view key, const Metadata& metadata) {
  if (!key.starts_with('@')) return std::string(key);
  return metadata.get<std::string>("general.architecture").append(key.substr(1));
}

double finite(const Metadata& metadata, const std::string& key, double value) {
  if (!std::isfinite(value)) metadata.reject(key, "must be a finite number");
  return value;
}

Config::Setting to_setting(const Metadata& metadata, const std::string& key, KeyType type) {
  switch (type) {
    case KeyType::count:
    case KeyType::integer:
      return metadata.get<int>(key);
    case KeyType::real:
    case KeyType::exact_real:
      return finite(metadata, key, metadata.get<double>(key));
    case KeyType::flag:
      return metadata.get<bool>(key);
    case KeyType::text:
      return metadata.get<std::string>(key);
    case KeyType::integers:
      return metadata.get<std::vector<int>>(key);
    case KeyType::reals:
      break;
  }
  std::vector<double> values;
  for (const float value : metadata.get<std::vector<float>>(key))
    values.push_back(finite(metadata, key, value));
  return values;
}

Value to_value(const Config& config, std::string_view setting, KeyType type) {
  switch (type) {
    case KeyType::count:
      return static_cast<std::uint32_t>(config.size(setting));
    case KeyType::integer:
      return config.get<int>(setting);
    case KeyType::real:
      return static_cast<float>(config.get<double>(setting));
    case KeyType::exact_real:
      return config.get<double>(setting);
    case KeyType::flag:
      return config.get<bool>(setting);
    case KeyType::text:
      return config.get<std::string>(setting);
    case KeyType::integers:
      return config.get<std::vector<int>>(setting);
    case KeyType::reals:
      break;
  }
  const auto values = config.get<std::vector<double>>(setting);
  return std::vector<float>(values.begin(), values.end());
}

}  // namespace

std::string Pair::projector_type() const {
  const Metadata& keys = projector->metadata;
  // The first is for files that have an audio encoder too.
  return keys.get<std::string>("clip.vision.projector_type",
                               keys.get<std::string>("clip.projector_type", "mlp"));
}

std::string GgufReader::full_key(std::string_view key) const {
  return with_architecture(key, file.metadata);
}

int GgufReader::size(std::string_view key, int fallback) const {
  if (fallback > 0 && !has(key)) return fallback;
  const int value = get<int>(key);
  if (value < 1 || value > kLargestSize)
    reject(key, fmt::format("must be from 1 to {}, not {}", kLargestSize, value));
  return value;
}

int GgufReader::dimension(const std::string& tensor, std::size_t axis) const {
  const Shape shape = file.tensors->shape(tensor);
  if (axis >= shape.size() || shape[axis] < 1 || shape[axis] > kLargestSize)
    fail("{}: tensor {} has a wrong shape", file.metadata.file(), tensor);
  return static_cast<int>(shape[axis]);
}

void GgufReader::reject(std::string_view key, std::string_view problem) const {
  file.metadata.reject(full_key(key), problem);
}

void GgufReader::set(ConfigPart place, std::string_view setting, const Config::Setting& value) const {
  if (place == ConfigPart::image) return image_settings.set(setting, value);
  if (place == ConfigPart::video) return video_settings.set(setting, value);
  if (place == ConfigPart::generation) return generation.set(setting, value);
  std::string path;
  if (place == ConfigPart::vision) path = "vision_config.";
  if (place == ConfigPart::text && layout.nests_text_config) path = "text_config.";
  config.set(path.append(setting), value);
}

void GgufReader::read_keys(const FileLayout& table) {
  for (const KeyName& name : table.keys) {
    if (has(name.key) || name.use == KeyUse::required)
      set(name.place, name.setting, to_setting(file.metadata, full_key(name.key), name.type));
  }
  for (const auto read : table.readers) read(*this);
}

Config GgufWriter::settings(ConfigPart place) const {
  if (place == ConfigPart::image) return read_image_settings(folder);
  if (place == ConfigPart::video) return read_video_settings(folder);
  if (place == ConfigPart::generation) return folder.optional_config("generation_config.json");
  const Config config = folder.config("config.json");
  if (place == ConfigPart::vision)
    return layout.vision_config != nullptr ? layout.vision_config(config) : config.section("vision_config");
  return place == ConfigPart::text ? layout.text_settings(config) : config;
}

std::string GgufWriter::full_key(std::string_view key) const {
  return with_architecture(key, metadata);
}

void GgufWriter::set(std::string_view key, Value value) const {
  metadata.set(full_key(key), std::move(value));
}

void GgufWriter::add_tensor(const std::string& name, std::vector<float> values) const {
  const int count = static_cast<int>(values.size());
  tensors.push_back({name, {count}, DataType::f32, [count, kept = std::move(values)] {
                       return TensorView::of_floats(kept.data(), 1, count);
                     }});
}

void GgufWriter::write_keys(const FileLayout& table) {
  for (const auto write : table.writers) write(*this);
  for (const KeyName& name : table.keys) {
    if (name.use == KeyUse::only_read || metadata.has(full_key(name.key))) continue;
    Config home = settings(name.place);
    std::string_view setting = name.setting;
    for (std::size_t dot = 0; (dot = setting.find('.')) != setting.npos; setting.remove_prefix(dot + 1))
      home = home.section(setting.substr(0, dot));
    if (home.has(setting) || name.use == KeyUse::required) set(name.key, to_value(home, setting, name.type));
  }
}

}  // namespace fovea::gguf
