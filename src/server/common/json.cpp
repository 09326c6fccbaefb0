#include "server/common/json.h"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>
#include "base/json.h"

namespace fovea::server {
namespace {

const JsonValue* find_path(const JsonValue& object, std::string_view path) {
  const std::size_t slash = path.find('/');
  const JsonValue* member = object.find(path.substr(0, slash));
  return member == nullptr || slash == std::string_view::npos ? member
                                                              : find_path(*member, path.substr(slash + 1));
}

}  // namespace

Json::Json(float value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json::Json(double value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json::Json(std::string_view value) : text_(json_string(value)) {}

Json Json::verbatim(std::string text) {
  Json result;
  result.text_ = std::move(text);
  return result;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result = verbatim("{}");
  for (const auto& [key, value] : members) result.add(key, value);
  return result;
}

Json Json::array(std::initializer_list<Json> items) {
  Json result = verbatim("[]");
  for (const Json& item : items) result.push(item);
  return result;
}

Json Json::deferred(std::function<void(const Sink&)> produce) {
  Json result = verbatim("");
  result.deferred_.push_back({0, std::move(produce)});
  return result;
}

Json& Json::append(std::string_view label, const Json& value) {
  const char bracket = text_.back();
  text_.pop_back();
  if (text_.size() > 1 || !deferred_.empty()) text_ += ',';
  text_ += label;
  for (const Deferred& part : value.deferred_)
    deferred_.push_back({text_.size() + part.offset, part.produce});
  text_ += value.text_;
  text_ += bracket;
  return *this;
}

Json& Json::add(std::string_view key, const Json& value) {
  return append(Json(key).text_ + ':', value);
}

Json& Json::push(const Json& item) {
  return append("", item);
}

void Json::write(const Sink& sink) const {
  const std::string_view text = text_;
  std::size_t written = 0;
  for (const Deferred& part : deferred_) {
    sink(text.substr(written, part.offset - written));
    written = part.offset;
    part.produce(sink);
  }
  sink(text.substr(written));
}

std::string Json::written() const {
  std::string all;
  write([&](std::string_view piece) { all += piece; });
  return all;
}

const std::string& Json::text() const {
  if (!deferred_.empty()) throw std::logic_error("a deferred value has no text");
  return text_;
}

Json Json::select(const std::vector<std::string>& paths) const {
  const JsonDocument whole(text(), "the reply", {.values = SIZE_MAX});
  Json selected = object();
  for (const std::string& path : paths) {
    if (const JsonValue* found = find_path(whole.root(), path)) selected.add(path, verbatim(found->dump()));
  }
  return selected;
}

}  // namespace fovea::server
