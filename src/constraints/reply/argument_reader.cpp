#include "constraints/reply/argument_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/strings.h"
#include "constraints/grammar/matcher.h"

namespace fovea::reply {
namespace {

/// `bytes` may hold part of a character.
void append_escaped(std::string_view bytes, std::string& json) {
  for (const char byte : bytes) {
    if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\') {
      json += byte;
    } else {
      const std::string quoted = json_string({&byte, 1});
      json.append(quoted, 1, quoted.size() - 2);
    }
  }
}

std::string_view word_as_json(std::string_view word) {
  const auto* known = std::ranges::find(kPythonWords, word, &PythonWord::python);
  return known == std::end(kPythonWords) ? word : known->json;
}

/// Finds the end of a text that runs up to one of some markers.
class EndFinder {
 public:
  explicit EndFinder(std::vector<std::string> markers) : markers_(std::move(markers)) {}

  /// Appends to `text` the bytes that can no longer be part of a marker. Returns true after a whole marker.
  bool take(char byte, std::string& text) {
    held_ += byte;
    const auto may_come = [&](const std::string& marker) { return marker.starts_with(held_); };
    for (; std::ranges::none_of(markers_, may_come); held_.erase(0, 1)) text += held_.front();
    if (std::ranges::count(markers_, held_) == 0) return false;
    held_.clear();
    return true;
  }

 private:
  std::vector<std::string> markers_;
  std::string held_;
};

class JsonReader final : public ArgumentReader {
 public:
  bool take(char byte, std::string& json) override {
    if (open_braces_ == 0 && byte != '{') return false;  // a call's id may come first
    json += byte;
    if (std::exchange(is_escaped_, false)) return false;
    if (byte == '"') in_string_ = !in_string_;
    if (in_string_) {
      is_escaped_ = byte == '\\';
      return false;
    }
    if (byte == '{') ++open_braces_;
    return byte == '}' && --open_braces_ == 0;
  }

 private:
  std::size_t open_braces_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

class GemmaReader final : public ArgumentReader {
 public:
  bool take(char byte, std::string& json) override {
    if (state_ == State::punctuation) return take_punctuation(byte, json);
    std::string text;
    const bool ends = (state_ == State::key ? key_end_ : mark_).take(byte, text);
    append_escaped(text, json);
    if (!ends) return false;
    json += state_ == State::key ? "\": " : "\"";
    state_ = state_ == State::opening_mark ? State::string : State::punctuation;
    return false;
  }

 private:
  enum class State : std::uint8_t { punctuation, key, opening_mark, string };

  bool take_punctuation(char byte, std::string& json) {
    const bool is_at_key = std::exchange(expects_key_, false) && byte != '}';
    if (byte == kStringMark.front()) {
      state_ = State::opening_mark;
      return take(byte, json);
    }
    if (is_at_key) {
      json += '"';
      state_ = State::key;
      return take(byte, json);
    }
    if (std::string_view("{}[],:").find(byte) == std::string_view::npos) {
      word_ += byte;
      return false;
    }
    json += word_as_json(std::exchange(word_, {}));
    json += byte;
    if (byte == ',' || byte == ':') json += ' ';
    if (byte == '{' || byte == '[') brackets_ += byte;
    if ((byte == '}' || byte == ']') && !brackets_.empty()) brackets_.pop_back();
    expects_key_ = (byte == '{' || byte == ',') && brackets_.ends_with('{');
    return brackets_.empty();
  }

  State state_ = State::punctuation;
  std::string brackets_;  ///< those that are open
  std::string word_;      ///< a number, or a word such as null
  bool expects_key_ = false;
  EndFinder key_end_{{":"}};
  EndFinder mark_{{std::string(kStringMark)}};
};

/// Turns one XML value into JSON. It is a string unless it is some other value that the schema allows there,
/// and is held back only while it could still be either.
class XmlValue {
 public:
  /// `schema` has read the JSON before the value, or is dead.
  explicit XmlValue(grammar::Matcher& schema) {
    is_schema_lost_ = schema.state() == grammar::kDead;
    may_be_string_ = is_schema_lost_ || schema.after(schema.state(), "\"") != grammar::kDead;
    if (may_be_string_) as_other_ = schema;
  }

  void take(char byte, std::string& json) {
    held_ += byte;
    if (type_ == Type::unknown && may_be_string_ && !may_be_other(byte)) {
      type_ = Type::string;
      json += '"';
    }
    // A word waits for its end, since it may be Python's.
    if (!may_be_string_ && (byte == '[' || byte == '{')) type_ = Type::other;
    if (type_ == Type::string) append_escaped(std::exchange(held_, {}), json);
    if (type_ == Type::other) json += std::exchange(held_, {});
  }

  /// `schema` is as it was at the start, unless the type has been settled since.
  void finish(const grammar::Matcher& schema, std::string& json) {
    if (type_ == Type::string) json += '"';
    if (type_ != Type::unknown) return;
    const std::string_view other = word_as_json(held_);
    json += !may_be_string_ || is_allowed(other, schema) ? std::string(other) : json_string(held_);
  }

 private:
  enum class Type : std::uint8_t { unknown, string, other };

  bool may_be_other(char byte) {
    if (held_.front() == '"' || without_leading_space(held_).size() != held_.size()) return false;
    const auto begins_so = [&](const PythonWord& word) { return word.python.starts_with(held_); };
    return as_other_->read({&byte, 1}) || is_schema_lost_ || std::ranges::any_of(kPythonWords, begins_so);
  }

  bool is_allowed(std::string_view value, grammar::Matcher schema) const {
    if (trimmed(value) != value) return false;
    try {
      const JsonDocument whole(value);
    } catch (const Error&) {
      return false;
    }
    if (is_schema_lost_) return true;
    if (!schema.read(value)) return false;
    return schema.after(schema.state(), ",") != grammar::kDead ||
           schema.after(schema.state(), "}") != grammar::kDead;
  }

  bool is_schema_lost_;
  bool may_be_string_;
  std::optional<grammar::Matcher> as_other_;  ///< has also read `held_`, as JSON
  Type type_ = Type::unknown;
  std::string held_;
};

/// Follows its own output through the JSON grammar of the arguments. That tells which types a value may have,
/// through any references, unions and patterns for keys.
class XmlReader final : public ArgumentReader {
 public:
  explicit XmlReader(const Grammar& json_arguments) : schema_(json_arguments) {}

  bool take(char byte, std::string& json) override {
    std::string news = std::exchange(has_begun_, true) ? "" : "{";
    const State before = state_;
    if (state_ == State::tag) {
      take_tag(byte, news);
    } else if (state_ == State::key) {
      take_key(byte, news);
    } else {
      take_value(byte, news);
    }
    schema_.read(news);
    json += news;
    if (state_ == State::value && before != state_) value_.emplace(schema_);
    return state_ == State::ended;
  }

 private:
  enum class State : std::uint8_t { tag, key, value, ended };

  void take_tag(char byte, std::string& json) {
    tag_ += byte;
    if (tag_ == kParametersEnd) {
      json += '}';
      state_ = State::ended;
    } else if (tag_ == kParameterOpening) {
      json += value_ ? ", \"" : "\"";
      tag_.clear();
      state_ = State::key;
    }
  }

  void take_key(char byte, std::string& json) {
    std::string text;
    const bool ends = key_end_.take(byte, text);
    append_escaped(text, json);
    if (!ends) return;
    json += "\": ";
    state_ = State::value;
  }

  void take_value(char byte, std::string& json) {
    std::string text;
    const bool ends = value_end_.take(byte, text);
    for (const char each : text) value_->take(each, json);
    if (!ends) return;
    value_->finish(schema_, json);
    state_ = State::tag;
  }

  grammar::Matcher schema_;
  State state_ = State::tag;
  bool has_begun_ = false;
  std::string tag_;
  std::optional<XmlValue> value_;  ///< the latest
  EndFinder key_end_{{std::string(kParameterKeyEnd)}};
  /// With the line break after it, the tag cannot stand in a JSON string.
  EndFinder value_end_{{fmt::format("\n{}\n", kParameterClosing), fmt::format("{}\n", kParameterClosing)}};
};

}  // namespace

std::unique_ptr<ArgumentReader> argument_reader(ArgumentNotation notation, const Tool& tool) {
  if (notation == ArgumentNotation::xml) return std::make_unique<XmlReader>(tool.json_arguments.value());
  if (notation == ArgumentNotation::gemma) return std::make_unique<GemmaReader>();
  return std::make_unique<JsonReader>();
}

}  // namespace fovea::reply
