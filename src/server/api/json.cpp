#include "server/api/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace fovea::server {
namespace {

using Tree = nlohmann::ordered_json;

std::string quoted(std::string_view bytes, Tree::error_handler_t on_bad_byte) {
  return Tree(bytes).dump(-1, ' ', false, on_bad_byte);
}

/// Puts an entry before the closing bracket.
void append(std::string& container, std::string_view entry) {
  const char bracket = container.back();
  container.pop_back();
  if (container.size() > 1) container += ',';
  container += entry;
  container += bracket;
}

const Tree* find_path(const Tree& tree, std::string_view path) {
  const std::size_t slash = path.find('/');
  const auto member = tree.find(std::string(path.substr(0, slash)));
  if (member == tree.end()) return nullptr;
  return slash == std::string_view::npos ? &*member : find_path(*member, path.substr(slash + 1));
}

}  // namespace

Json::Json(float value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json::Json(double value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json::Json(std::string_view value) : text_(quoted(value, Tree::error_handler_t::replace)) {}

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

Json& Json::add(std::string_view key, const Json& value) {
  append(text_, Json(key).text_ + ':' + value.text_);
  return *this;
}

Json& Json::push(const Json& item) {
  append(text_, item.text_);
  return *this;
}

Json Json::select(const std::vector<std::string>& paths) const {
  const Tree tree = Tree::parse(text_);
  Tree selected = Tree::object();
  for (const std::string& path : paths) {
    if (const Tree* found = find_path(tree, path)) selected[path] = *found;
  }
  return verbatim(selected.dump());
}

bool is_utf8(std::string_view bytes) {
  return quoted(bytes, Tree::error_handler_t::replace) == quoted(bytes, Tree::error_handler_t::ignore);
}

}  // namespace fovea::server
