#include "constraints/schema/strings.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <string>

#include "constraints/schema/regex.h"

namespace fovea::schema {
namespace {

struct FormatPattern {
  std::string pattern;
  std::optional<int> longest;
};

using FormatPatterns = std::map<std::string, FormatPattern, std::less<>>;

void add_time_formats(FormatPatterns& formats) {
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  const std::string date =
      R"((?!0000)(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|(\d\d)" +
      fourth + "|" + fourth + "00)-02-29)";
  const std::string minute = R"(([01]\d|2[0-3]):[0-5]\d)";
  const std::string seconds = R"((:[0-5]\d(\.\d{1,9})?))";
  const std::string zone = "(Z|[+-]" + minute + ")";
  const std::string time = minute + seconds + zone;
  const std::string any_time = minute + seconds + "?" + zone + "?";
  formats["date"] = {date};
  formats["time"] = {time};
  formats["date-time"] = {date + "T" + time};
  formats["any time"] = {any_time};
  formats["any date-time"] = {date + "T" + any_time};
  formats["duration"] = {R"(P(\d{1,4}W|(?=[\dT])(\d{1,4}Y)?(\d{1,4}M)?(\d{1,5}D)?)"
                         R"((T(?=\d)(\d{1,5}H)?(\d{1,6}M)?(\d{1,8}S)?)?))"};
}

std::string ipv6_pattern() {
  const std::string group = "[0-9a-fA-F]{1,4}";
  std::string pattern = fmt::format("(({0}:){{7}}{0}", group);
  for (int before = 0; before <= 7; ++before) {
    pattern += before == 0 ? "|::" : fmt::format("|({}:){{{}}}:", group, before);
    if (before < 7) pattern += fmt::format("({0}(:{0}){{0,{1}}})?", group, 6 - before);
  }
  return pattern + ")";
}

std::string in_either_case(std::string_view pattern) {
  std::string result;
  for (const char letter : pattern) {
    const auto upper = static_cast<char>(std::toupper(letter));
    result += upper == letter ? std::string{letter} : std::string{'[', letter, upper, ']'};
  }
  return result;
}

void add_network_formats(FormatPatterns& formats) {
  const std::string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = byte + R"((\.)" + byte + "){3}";
  const std::string ipv6 = ipv6_pattern();
  formats["ipv4"] = {ipv4};
  formats["ipv6"] = {ipv6};
  formats["ipvanyaddress"] = {ipv4 + "|" + ipv6};

  // A last label that starts with a digit may mean an address.
  const std::string label = "[A-Za-z0-9]+(-+[A-Za-z0-9]+)*";
  const auto host_of = [](const std::string& each) { return "(" + each + R"(\.)*(?=[A-Za-z]))" + each; };
  const std::string host = host_of(label);
  // IDNA keeps hyphens in the third and fourth places for Punycode.
  const std::string idna_label = "(?!(?!xn)..--)" + label;
  const std::string reserved = in_either_case("(?!(arpa|invalid|local|localhost|onion|test)$)");
  const auto address_of = [&](const std::string& each) {
    return R"([\w%+'-]+(\.[\w%+'-]+)*@()" + each + R"(\.)+)" + reserved + "[A-Za-z]{2,63}";
  };
  const std::string label_limit = "(?![^.]{64})";
  formats["hostname"] = {host_of(label_limit + label), 253};
  formats["idn-hostname"] = {host_of(label_limit + idna_label), 253};
  formats["email"] = formats["idn-email"] = {"(?![^@]{65})" + address_of(label_limit + idna_label), 254};
  // Those have too many states to intersect with a pattern. With one, the whole string gets a label's limit.
  formats["short hostname"] = {host, 63};
  formats["short idn-hostname"] = {host_of(idna_label), 63};
  formats["short email"] = formats["short idn-email"] = {address_of(idna_label), 64};

  const std::string port = R"((:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}))?)";
  const std::string letter = R"(([\w.~!$&'()*+,;=:@/?-]|%[0-9a-fA-F]{2}))";
  const std::string fragment = "(#" + letter + "*)?";
  const std::string place = "://(" + host + "|" + ipv4 + ")" + port + "([/?]" + letter + "*)?" + fragment;
  const std::string uri = "[a-z][a-z0-9+.-]*" + place + "|(urn|mailto|tel|data):\\w" + letter + "*";
  formats["uri"] = formats["url"] = formats["iri"] = {"https?" + place};
  formats["any uri"] = {uri};
  formats["uri-reference"] =
      formats["iri-reference"] = {uri + R"(|(?!//)[\w.~-]*([/?])" + letter + "*)?" + fragment};
}

FormatPatterns format_patterns() {
  FormatPatterns formats;
  add_time_formats(formats);
  add_network_formats(formats);
  const auto uuid = [](std::string_view version, std::string_view variant) {
    return fmt::format("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-{2}{0}{{3}}-{0}{{12}}", "[0-9a-fA-F]", version,
                       variant);
  };
  formats["uuid"] = {uuid("[0-9a-fA-F]", "[0-9a-fA-F]")};
  for (int version = 1; version <= 8; ++version) {
    formats[fmt::format("uuid{}", version)] = {uuid(std::to_string(version), "[89abAB]")};
  }
  formats["base64"] =
      formats["byte"] = {"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?"};
  formats["base64url"] = {R"(([\w-]{4})*([\w-][AQgw]==|[\w-]{2}[AEIMQUYcgkosw048]=)?)"};
  formats["json-pointer"] = {"(/([^~/]|~[01])*)*"};
  formats["binary"] = {R"([\x00-\x7f]*)"};  // Pydantic measures a `bytes` value in bytes
  for (const char* name : {"password", "path", "text", "textarea", "int32", "int64", "float", "double"}) {
    formats[name] = {R"([\s\S]*)"};
  }
  return formats;
}

StringFormat compiled_format(const FormatPattern& source) {
  StepBudget budget;
  return {regex_automaton("^(" + source.pattern + ")$", Reading::narrow, budget), source.longest};
}

std::string variant_name(std::string_view name, const MergedSchema& shape) {
  if ((name.ends_with("hostname") || name.ends_with("email")) && !shape.patterns.empty())
    return fmt::format("short {}", name);
  const bool is_uri = name == "uri" || name == "url" || name == "iri";
  if (is_uri && (shape.constants || !shape.patterns.empty())) return "any uri";
  const auto decides_the_end = [](const JsonValue* pattern) {
    return pattern->text.find('$') != std::string::npos;
  };
  const bool is_time = name == "time" || name == "date-time";
  if (is_time && std::ranges::any_of(shape.patterns, decides_the_end))
    return name == "time" ? "any time" : "any date-time";
  return std::string(name);
}

}  // namespace

const StringFormat* find_format(std::string_view name, const MergedSchema& shape) {
  static const FormatPatterns patterns = format_patterns();
  static std::map<const FormatPattern*, StringFormat> compiled;
  static std::mutex mutex;

  const auto found = patterns.find(variant_name(name, shape));
  if (found == patterns.end()) return nullptr;
  const FormatPattern& format = found->second;
  const std::lock_guard lock(mutex);
  if (!compiled.contains(&format)) compiled.emplace(&format, compiled_format(format));
  return &compiled.at(&format);
}

bool needs_own_check(std::string_view format) {
  return format == "regex" || format == "uri-template" || format == "relative-json-pointer" ||
         format == "color";
}

}  // namespace fovea::schema
