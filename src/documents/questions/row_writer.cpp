#include "documents/questions/row_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/strings.h"
#include "base/utf8.h"

namespace fovea::documents {
namespace {

/// References can multiply a small schema's fields. Beyond this, an object stays in one column.
constexpr std::size_t kMostSpreadColumns = 1000;

/// Writes control characters and bytes that are not UTF-8 as \xE9, so that different names stay different.
std::string with_bytes_escaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    const bool is_control = character.code < ' ' && kWhiteSpace.find(text[at]) == std::string_view::npos;
    const bool is_plain = character.status == Utf8Character::Status::valid && !is_control;
    for (const char c : text.substr(at, character.size))
      result += is_plain ? std::string(1, c) : fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
    at += character.size;
  }
  return result;
}

bool starts_like_formula(std::string_view text) {
  // Some spreadsheets trim a cell first, and East Asian ones take the full-width signs too.
  constexpr std::array kSigns = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  const std::string_view start = text.substr(skip_forward(text, 0, is_white_space));
  return text.starts_with('\t') || text.starts_with('\r') ||
         std::ranges::any_of(kSigns, [&](const char* sign) { return start.starts_with(sign); });
}

std::string csv_text(std::string_view text) {
  std::string cell = with_bytes_escaped(text);
  if (starts_like_formula(cell)) cell.insert(0, 1, '\'');
  // Semicolons and tabs separate cells in some locales.
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return fmt::format("\"{}\"", replaced(cell, "\"", "\"\""));
}

std::string csv_value(const JsonValue* value) {
  using enum JsonValue::Kind;
  if (value == nullptr || value->is(null)) return "";
  if (value->is(number)) return value->text;  // -12.5 is no formula
  return csv_text(value->is(string) ? value->text : value->dump());
}

std::string csv_record(const std::vector<std::string>& cells) {
  return fmt::format("{}\r\n", fmt::join(cells, ","));
}

std::string confidence_text(double confidence) {
  return fmt::format("{:.3g}", confidence);
}

std::string dotted_name(const std::vector<std::string>& path) {
  return path.empty() ? "answer" : fmt::to_string(fmt::join(path, "."));
}

/// That of the least certain field in a column.
std::string column_confidence(const BatchRow& row, const std::vector<std::string>& path) {
  const std::string name = dotted_name(path);
  const std::string prefix = path.empty() ? "" : name + '.';
  double least = 2;
  for (const FieldConfidence& field : row.fields) {
    if (field.name == name || field.name.starts_with(prefix)) least = std::min(least, field.confidence);
  }
  return least > 1.5 ? "" : confidence_text(least);
}

/// What a local $ref without properties of its own points to, or else the schema itself.
const JsonValue& referenced_schema(const JsonValue& root, const JsonValue& schema) {
  const JsonValue* reference = schema.find("$ref");
  if (reference == nullptr || schema.find("properties") != nullptr || !reference->text.starts_with("#/"))
    return schema;
  const JsonValue* target = &root;
  for (const std::string_view key : split_at(std::string_view(reference->text).substr(2), "/")) {
    target = target->find(key);
    if (target == nullptr) return schema;
  }
  return *target;
}

/// Whether an answer is always an object with no keys but these properties.
bool has_only_properties(const JsonValue& schema, const JsonValue& properties) {
  constexpr std::array kOpeners = {"patternProperties", "anyOf", "oneOf", "allOf", "$ref", "enum", "const"};
  const JsonValue* type = schema.find("type");
  const JsonValue* others = schema.find("additionalProperties");
  const JsonValue* required = schema.find("required");
  const auto is_named = [&](const JsonValue* key) { return properties.find(key->text) != nullptr; };
  return (type == nullptr || type->text == "object") && (others == nullptr || others->is_false()) &&
         (required == nullptr || std::ranges::all_of(required->items, is_named)) &&
         std::ranges::none_of(kOpeners, [&](const char* key) { return schema.find(key) != nullptr; });
}

}  // namespace

RowWriter::RowWriter(RowFormat format, const std::string& schema) : format_(format) {
  if (schema.empty()) return;
  const JsonDocument parsed(schema, "the schema");
  add_columns(parsed.root(), parsed.root(), {}, {});
}

void RowWriter::add_columns(const JsonValue& root, const JsonValue& schema, const KeyPath& path,
                            std::vector<const JsonValue*> ancestors) {
  const JsonValue& object = referenced_schema(root, schema);
  const JsonValue* properties = object.find("properties");
  if (properties == nullptr || properties->items.empty() || std::ranges::count(ancestors, &object) > 0 ||
      columns_.size() >= kMostSpreadColumns || ancestors.size() >= JsonLimits().levels)
    return columns_.push_back(path);
  ancestors.push_back(&object);
  for (const JsonValue* property : properties->items) {
    KeyPath longer = path;
    longer.push_back(property->name);
    add_columns(root, *property, longer, ancestors);
  }
  if (!has_only_properties(object, *properties)) columns_.push_back(path);
}

std::string RowWriter::header() const {
  if (format_ == RowFormat::jsonl) return "";
  std::set<std::string> taken = {"file", "page", "warning", "error"};
  std::vector<std::string> cells = {"file", "page"};
  const auto add = [&](std::string name) {
    while (!taken.insert(name).second) name.insert(0, "answer.");
    cells.push_back(csv_text(name));
  };
  if (columns_.empty()) add("answer");
  for (const KeyPath& path : columns_) add(dotted_name(path));
  for (const KeyPath& path : columns_) add("confidence." + dotted_name(path));
  cells.emplace_back("warning");
  cells.emplace_back("error");
  return csv_record(cells);
}

std::string RowWriter::line(const BatchRow& row) const {
  return format_ == RowFormat::jsonl ? json_line(row) : csv_line(row);
}

std::string RowWriter::json_line(const BatchRow& row) const {
  std::string text = fmt::format(R"({{"file":{})", json_string(with_bytes_escaped(row.file)));
  if (row.page > 0) text += fmt::format(R"(,"page":{})", row.page);
  if (!row.error.empty())
    return fmt::format("{},\"error\":{}}}\n", text, json_string(with_bytes_escaped(row.error)));
  text += R"(,"answer":)";
  text += columns_.empty() ? json_string(row.answer) : JsonDocument(row.answer).root().dump();
  if (!columns_.empty()) {
    // Names can repeat, as that of the key "a.b" does that of b in a.
    std::map<std::string_view, double> least;
    for (const auto& [name, confidence] : row.fields) {
      double& known = least.try_emplace(name, confidence).first->second;
      known = std::min(known, confidence);
    }
    std::vector<std::string> members;
    for (const FieldConfidence& field : row.fields) {
      if (const auto entry = least.extract(field.name))
        members.push_back(fmt::format("{}:{}", json_string(field.name), confidence_text(entry.mapped())));
    }
    text += fmt::format(R"(,"confidence":{{{}}})", fmt::join(members, ","));
  }
  if (!row.warning.empty()) text += fmt::format(R"(,"warning":{})", json_string(row.warning));
  return text + "}\n";
}

std::string RowWriter::csv_line(const BatchRow& row) const {
  std::vector<std::string> cells = {csv_text(row.file), row.page > 0 ? fmt::to_string(row.page) : ""};
  if (columns_.empty()) {
    cells.push_back(csv_text(row.answer));
  } else {
    const JsonDocument answer(row.error.empty() ? std::string_view(row.answer) : "null");
    for (const KeyPath& path : columns_) {
      const JsonValue* value = &answer.root();
      for (const std::string& key : path) value = value == nullptr ? nullptr : value->find(key);
      cells.push_back(csv_value(value));
    }
    for (const KeyPath& path : columns_) cells.push_back(column_confidence(row, path));
  }
  cells.push_back(csv_text(row.warning));
  cells.push_back(csv_text(row.error));
  return csv_record(cells);
}

}  // namespace fovea::documents
