#include "constraints/schema/shape.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

namespace fovea::schema {
namespace {

constexpr int kMostCount = 1'000'000'000;

class KeywordReader {
 public:
  KeywordReader(MergedSchema& shape, SchemaContext& source) : shape_(shape), source_(source) {}

  void read(const JsonValue& schema) {
    for (const JsonValue* keyword : schema.items) {
      source_.budget().spend(1);
      if (leaves_shape_alone(keyword->name) || read_general(*keyword)) continue;
      const unsigned type = read_number(*keyword)   ? kNumber
                            : read_string(*keyword) ? kString
                            : read_array(*keyword)  ? kArray
                            : read_object(*keyword) ? kObject
                                                    : 0U;
      source_.require(type != 0, *keyword, "this keyword is not supported");
      shape_.mentioned_types |= type;
    }
    if (members_.properties || members_.patterns || members_.others) shape_.member_rules.push_back(members_);
    if (elements_.prefix || elements_.others) shape_.element_rules.push_back(elements_);
    if (const JsonValue* tag = discriminator_of(schema)) shape_.tags.push_back(tag->text);
  }

 private:
  using Kind = JsonValue::Kind;

  bool has_kind(const JsonValue& keyword, Kind kind) const {
    static constexpr const char* kDemands[] = {"it must be null",     "it must be true or false",
                                               "it must be a number", "it must be a string",
                                               "it must be an array", "it must be an object"};
    return source_.require(keyword.is(kind), keyword, kDemands[static_cast<int>(kind)]);
  }

  bool read_general(const JsonValue& keyword) {
    if (keyword.name == "type") {
      read_type(keyword);
    } else if (keyword.name == "const") {
      keep_constants({&keyword});
    } else if (keyword.name == "enum") {
      if (has_kind(keyword, Kind::array)) keep_constants(keyword.items);
    } else if (keyword.name == "not") {
      const bool bars_all = keyword.is_true() || (keyword.is(Kind::object) && keyword.items.empty());
      source_.require(bars_all || keyword.is_false(), keyword, "only \"not\": {} is supported");
      if (bars_all) shape_.types = 0;
    } else {
      return false;
    }
    return true;
  }

  void read_type(const JsonValue& keyword) {
    static const std::map<std::string_view, unsigned> kTypes{
        {"null", kNull},     {"boolean", kBoolean}, {"integer", kInteger}, {"number", kNumber},
        {"string", kString}, {"array", kArray},     {"object", kObject}};
    unsigned types = 0;
    source_.budget().spend(keyword.items.size());
    for (const JsonValue* name : keyword.is(Kind::array) ? keyword.items : Schemas{&keyword}) {
      const auto type = kTypes.find(name->text);
      if (!source_.require(type != kTypes.end(), keyword, "it must name types of JSON")) return;
      types |= type->second;
    }
    shape_.types &= types;
  }

  void keep_constants(const std::vector<const JsonValue*>& allowed) {
    std::unordered_set<std::string> left;
    for (const JsonValue* value : allowed) left.insert(source_.paid_canonical(*value));
    if (!shape_.constants) shape_.constants = allowed;
    shape_.canonical_constants.clear();
    std::erase_if(*shape_.constants, [&](const JsonValue* value) {
      std::string text = source_.paid_canonical(*value);
      return !left.contains(text) || !shape_.canonical_constants.insert(std::move(text)).second;
    });
  }

  bool read_number(const JsonValue& keyword) {
    const std::string& name = keyword.name;
    if (name == "minimum" || name == "maximum") {
      const JsonValue* draft4 =
          keyword.parent->find(name == "minimum" ? "exclusiveMinimum" : "exclusiveMaximum");
      if (has_kind(keyword, Kind::number)) {
        shape_.bounds.push_back({&keyword, name == "minimum", draft4 && draft4->is_true()});
      }
    } else if (name == "exclusiveMinimum" || name == "exclusiveMaximum") {
      if (!keyword.is(Kind::boolean) && has_kind(keyword, Kind::number)) {
        shape_.bounds.push_back({&keyword, name == "exclusiveMinimum", true});
      }
    } else if (name == "ge" || name == "gt" || name == "le" || name == "lt") {
      // Pydantic leaves its own names on a union, or on a number with a validator.
      if (has_kind(keyword, Kind::number))
        shape_.bounds.push_back({&keyword, name[0] == 'g', name[1] == 't'});
    } else if (name == "multipleOf") {
      if (source_.require(keyword.number() > 0, keyword, "it must be a number above 0")) {
        shape_.multiples.push_back(&keyword);
      }
    } else {
      return false;
    }
    return true;
  }

  bool read_count(const JsonValue& keyword, std::string_view noun, CountRange& count) const {
    const bool is_least = keyword.name.starts_with("min");
    if ((!is_least && !keyword.name.starts_with("max")) || keyword.name.substr(3) != noun) return false;
    if (!keyword.is_whole() || keyword.number() < 0 || (is_least && keyword.number() > kMostCount)) {
      source_.refuse(keyword, fmt::format("it must be a whole number from 0 to {}", kMostCount));
      return true;
    }
    const int value = static_cast<int>(std::min<long double>(keyword.number(), kMostCount));
    count.narrow(is_least ? CountRange{value} : CountRange{0, value});
    return true;
  }

  bool read_string(const JsonValue& keyword) {
    if (keyword.name != "pattern" && keyword.name != "format")
      return read_count(keyword, "Length", shape_.length);
    if (has_kind(keyword, Kind::string)) {
      (keyword.name == "pattern" ? shape_.patterns : shape_.formats).push_back(&keyword);
    }
    return true;
  }

  bool read_array(const JsonValue& keyword) {
    const std::string& name = keyword.name;
    if (name == "prefixItems" || (name == "items" && keyword.is(Kind::array))) {
      if (!has_kind(keyword, Kind::array)) return true;
      if (elements_.prefix) shape_.element_rules.push_back({elements_.prefix});
      elements_.prefix = &keyword;
      shape_.prefix_size = std::max(shape_.prefix_size, keyword.items.size());
    } else if (name == "items") {
      elements_.others = &keyword;
    } else if (name == "additionalItems") {
      const JsonValue* items = keyword.parent->find("items");
      if (items && items->is(Kind::array)) elements_.others = &keyword;
    } else if (name == "uniqueItems") {
      if (has_kind(keyword, Kind::boolean) && keyword.is_true()) shape_.unique = &keyword;
    } else {
      return read_count(keyword, "Items", shape_.elements);
    }
    return true;
  }

  bool read_object(const JsonValue& keyword) {
    const std::string& name = keyword.name;
    if (name == "properties" || name == "patternProperties") {
      if (has_kind(keyword, Kind::object))
        (name == "properties" ? members_.properties : members_.patterns) = &keyword;
    } else if (name == "additionalProperties") {
      members_.others = &keyword;
    } else if (name == "propertyNames") {
      shape_.names.push_back(&keyword);
    } else if (name == "required") {
      if (!has_kind(keyword, Kind::array)) return true;
      source_.budget().spend(keyword.items.size());
      for (const JsonValue* key : keyword.items) {
        if (source_.require(key->is(Kind::string), keyword, "it must list strings")) {
          shape_.required.push_back(key->text);
        }
      }
    } else {
      return read_count(keyword, "Properties", shape_.members);
    }
    return true;
  }

  MergedSchema& shape_;
  SchemaContext& source_;
  MemberRules members_;
  ElementRules elements_;
};

}  // namespace

void add_keywords(MergedSchema& shape, const JsonValue& schema, SchemaContext& source) {
  KeywordReader(shape, source).read(schema);
}

bool leaves_shape_alone(std::string_view keyword) {
  // clang-format off
  static const std::set<std::string_view> kKeywords{
      "$ref", "allOf", "anyOf", "oneOf", "nullable",
      "$anchor", "$comment", "$defs", "$id", "$schema", "contentEncoding", "contentMediaType", "default",
      "definitions", "deprecated", "description", "discriminator", "enumNames", "errorMessage", "example",
      "examples", "externalDocs", "id", "markdownDescription", "name", "propertyOrdering", "readOnly",
      "strict", "title", "writeOnly", "xml"};
  // clang-format on
  return keyword.starts_with("x-") || kKeywords.contains(keyword);
}

}  // namespace fovea::schema
