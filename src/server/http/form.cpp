#include "server/http/form.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/rfc7230.hpp>

#include "base/strings.h"
#include "server/api_error.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostFormParts = 256;
constexpr std::size_t kLongestBoundary = 70;  // by RFC 2046
constexpr std::size_t kLongestPartHead = 16 << 10;

[[noreturn]] void refuse_form(std::string_view complaint) {
  throw ApiError(400, fmt::format("the form {}", complaint));
}

/// Of a header such as `form-data; name="file"`.
std::optional<std::string> header_parameter(std::string_view header, std::string_view name) {
  header.remove_prefix(std::min(header.find(';'), header.size()));
  for (const auto& [key, value] : boost::beast::http::param_list({header.data(), header.size()})) {
    if (lower_case({key.data(), key.size()}) == name) return std::string(value.data(), value.size());
  }
  return std::nullopt;
}

/// `text` begins with the end of its boundary's line.
FormPart read_form_part(std::string_view text) {
  const std::size_t head_bytes = text.substr(0, kLongestPartHead).find("\r\n\r\n");
  if (head_bytes == std::string_view::npos) refuse_form("has a part whose headers do not end");
  for (const std::string_view line : split_at(text.substr(0, head_bytes), "\r\n")) {
    if (!starts_with_any_case(line, "content-disposition:")) continue;
    if (const std::optional<std::string> name = header_parameter(line, "name"))
      return {*name, header_parameter(line, "filename"), text.substr(head_bytes + 4)};
  }
  refuse_form("has a part without a name");
}

}  // namespace

std::vector<FormPart> read_form(std::string_view content_type, std::string_view body) {
  const std::string boundary = header_parameter(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    refuse_form(fmt::format("needs a boundary of up to {} characters in Content-Type", kLongestBoundary));
  const std::string delimiter = "\r\n--" + boundary;
  const auto end_of_part = [&] {
    const std::size_t place = body.find(delimiter);
    if (place == std::string_view::npos) refuse_form("ends before its closing boundary");
    return place;
  };
  // The first delimiter needs no line break before it.
  const bool has_preamble = !body.starts_with(delimiter.substr(2));
  body.remove_prefix(has_preamble ? end_of_part() + delimiter.size() : delimiter.size() - 2);
  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == kMostFormParts) refuse_form(fmt::format("has more than {} parts", kMostFormParts));
    const std::size_t end = end_of_part();
    parts.push_back(read_form_part(body.substr(0, end)));
    body.remove_prefix(end + delimiter.size());
  }
  return parts;
}

}  // namespace fovea::server
