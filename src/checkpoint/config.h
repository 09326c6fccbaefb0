#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fovea {

/// A JSON object of settings. Errors name the file and the full key. A null value counts as absent.
/// T is bool, int, double, std::string, or a std::vector of int, std::int64_t, double or std::string;
/// a lone value is accepted where a vector is asked for.
class Config {
 public:
  Config();  ///< empty
  static Config from_file(const std::filesystem::path& path);
  static Config from_json(std::string_view json, std::string name);

  bool has(std::string_view key) const;
  bool has_section(std::string_view key) const;
  bool has_text(std::string_view key) const;

  /// The keys that have a value, sorted.
  std::vector<std::string> keys() const;

  template <typename T>
  T get(std::string_view key) const;

  template <typename T>
  T get(std::string_view key, T fallback) const {
    return has(key) ? get<T>(key) : std::move(fallback);
  }

  /// An integer from 1 to 2^24, so that sizes can be divided by and added up safely.
  int size(std::string_view key) const;
  int size(std::string_view key, int fallback) const { return has(key) ? size(key) : fallback; }

  /// Falls back on a JSON object for the keys that this one does not mention, not even as
  /// null.
  Config with_defaults(std::string_view json) const;

  using Setting = std::variant<std::nullptr_t, bool, int, double, std::string, std::vector<int>,
                               std::vector<double>, std::vector<std::string>>;

  /// Dots in `path` lead through nested objects, which are made if need be. Copies keep the old value.
  void set(std::string_view path, const Setting& value);

  /// A nested object; empty if the key is absent.
  Config section(std::string_view key) const;

  /// A list of nested objects; empty if the key is absent.
  std::vector<Config> sections(std::string_view key) const;

  /// Throws "FILE: KEY PROBLEM", as in "config.json: text_config.head_dim must be even".
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

 private:
  const nlohmann::json* find(std::string_view key) const;
  Config nested(const nlohmann::json& value, std::string_view key) const;

  std::shared_ptr<const nlohmann::json> object_;
  std::shared_ptr<const nlohmann::json> defaults_;
  std::string file_;
  std::string prefix_;
};

}  // namespace fovea
