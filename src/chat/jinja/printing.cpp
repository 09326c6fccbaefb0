#include "chat/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/operators.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

/// Both fmt and Python print the shortest digits that read back, and change to exponents at the same sizes.
std::string format_real(double value) {
  if (std::isnan(value)) return "nan";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".ei") == std::string::npos ? digits + ".0" : digits;
}

bool is_printable(char32_t code) {
  const char group = utf8proc_category_string(static_cast<utf8proc_int32_t>(code))[0];
  return code == ' ' || (group != 'C' && group != 'Z');
}

std::string python_escape(char32_t code, char quote) {
  if (code == '\\' || code == static_cast<char32_t>(quote)) return {'\\', static_cast<char>(code)};
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  if (is_printable(code)) return to_utf8(code);
  if (code <= 0xFF) return fmt::format("\\x{:02x}", unsigned{code});
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", unsigned{code}) : fmt::format("\\U{:08x}", unsigned{code});
}

std::string json_escape(char32_t code, bool ensure_ascii) {
  const std::size_t named = std::u32string_view(U"\"\\\n\r\t\b\f").find(code);
  if (named != std::string::npos) return {'\\', "\"\\nrtbf"[named]};
  if (code >= ' ' && (code < 0x7F || !ensure_ascii)) return to_utf8(code);
  if (code <= 0xFFFF) return fmt::format("\\u{:04x}", unsigned{code});
  return json_escape(0xD800 + ((code - 0x10000) >> 10), true) + json_escape(0xDC00 + (code & 0x3FF), true);
}

/// Writes a value as JSON or as Python's repr(), which differ only in their leaves.
class Printer {
 public:
  Printer(const JsonStyle& style, bool is_json) : style_(style), is_json_(is_json) {}

  PromptText print(const Value& value) && {
    write(value, 0);
    return std::move(out_);
  }

 private:
  void put(std::string_view text, bool is_literal = false) {
    require_sane_size(out_.size() + text.size());
    spend_on_items(1);
    out_.append(text, is_literal);
  }

  void put(const PromptText& text) { put(text.str(), text.has_literal(0, text.size())); }

  void write(const Value& value, int depth) {
    if (value.is(Type::string)) return write_string(value.as_string());
    if (value.is(Type::dict)) return write_dict(value.as_dict(), depth);
    if (value.is(Type::list) && value.list_kind() != ListKind::generator) return write_list(value, depth);
    put(is_json_ ? json_scalar(value) : python_scalar(value));
  }

  static std::string python_scalar(const Value& value) {
    if (value.is(Type::undefined)) return "Undefined";
    if (value.is(Type::none)) return "None";
    if (value.is(Type::boolean)) return value.is_true() ? "True" : "False";
    if (value.is(Type::integer)) return std::to_string(value.as_integer());
    if (value.is(Type::real)) return format_real(value.as_real());
    fail("cannot print {}", value.type_name());
  }

  static std::string json_scalar(const Value& value) {
    value.require_defined();
    if (value.is(Type::none)) return "null";
    if (value.is(Type::boolean)) return value.is_true() ? "true" : "false";
    if (value.is(Type::real) && std::isnan(value.as_real())) return "NaN";
    if (value.is(Type::real) && std::isinf(value.as_real()))
      return value.as_real() < 0 ? "-Infinity" : "Infinity";
    return python_scalar(value);
  }

  void write_string(const PromptText& text) {
    const bool has_only_apostrophes =
        text.str().find('\'') != std::string::npos && text.str().find('"') == std::string::npos;
    const char quote = is_json_ || has_only_apostrophes ? '"' : '\'';
    put({&quote, 1});
    for (std::size_t at = 0; at < text.size();) {
      const auto [code, size, status] = character_at(text.str(), at);
      put(is_json_ ? json_escape(code, style_.ensure_ascii) : python_escape(code, quote),
          text.has_literal(at, size));
      at += size;
    }
    put({&quote, 1});
  }

  void start_line(int depth) {
    if (!style_.indent) return;
    put("\n");
    for (int i = 0; i < depth; ++i) put(*style_.indent);
  }

  void write_list(const Value& list, int depth) {
    const List& items = list.as_list();
    const bool is_tuple = !is_json_ && list.list_kind() == ListKind::tuple;
    put(is_tuple ? "(" : "[");
    for (const Value& item : items) {
      if (&item != &items.front()) put(style_.item_separator);
      start_line(depth + 1);
      write(item, depth + 1);
    }
    if (!items.empty()) start_line(depth);
    put(!is_tuple ? "]" : items.size() == 1 ? ",)" : ")");
  }

  void write_dict(Dict entries, int depth) {
    if (style_.sort_keys) std::ranges::stable_sort(entries, is_less, &Dict::value_type::first);
    put("{");
    for (const auto& [key, item] : entries) {
      if (&key != &entries.front().first) put(style_.item_separator);
      start_line(depth + 1);
      write(is_json_ && !key.is(Type::string) ? Value::markup(json_scalar(key)) : key, depth + 1);
      put(style_.key_separator);
      write(item, depth + 1);
    }
    if (!entries.empty()) start_line(depth);
    put("}");
  }

  const JsonStyle& style_;
  bool is_json_;
  PromptText out_;
};

}  // namespace

PromptText to_text(const Value& value) {
  if (value.is(Type::undefined)) return {};
  if (value.is(Type::string)) return value.as_string();
  return Printer(JsonStyle{}, false).print(value);
}

PromptText to_json(const Value& value, const JsonStyle& style) {
  return Printer(style, true).print(value);
}

}  // namespace fovea::jinja
