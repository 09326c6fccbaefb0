#include "server/web/web_page.h"

#include <utility>

#include <algorithm>
#include <vector>

namespace fovea::server {
namespace {

constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

constexpr std::pair<std::string_view, const char*> kWebFileTypes[] = {
    {".css", "text/css; charset=utf-8"},
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".woff2", "font/woff2"}};

const char* type_of(const WebFile& file) {
  for (const auto& [extension, type] : kWebFileTypes) {
    if (file.path.ends_with(extension)) return type;
  }
  return "application/octet-stream";
}

void send_web_file(Exchange& exchange, const WebFile& file) {
  const std::string tag = '"' + std::string(file.digest) + '"';
  exchange.set_header("ETag", tag);
  exchange.set_header("Cache-Control", "no-cache");  // a newer program has other files at the same paths
  exchange.set_header("Content-Security-Policy", kContentPolicy);
  exchange.set_header("Referrer-Policy", "same-origin");
  exchange.set_header("X-Content-Type-Options", "nosniff");
  if (exchange.request().header("if-none-match").find(tag) != std::string::npos) {
    exchange.reply(304, "", "");
  } else {
    exchange.reply(200, type_of(file), std::string(file.bytes));
  }
}

}  // namespace

Handler web_page_handler(const Request& request, const std::string& sent_path) {
  const bool is_root = request.path == "/";
  const WebFile* file = find_web_file(is_root ? "/index.html" : request.path);
  if (request.method != "GET" || file == nullptr) return nullptr;
  if (!is_root || sent_path.ends_with('/')) {
    return [file](Exchange& exchange) { send_web_file(exchange, *file); };
  }
  // The page's relative URLs need the slash. This one is relative too, since a proxy may add to the prefix.
  return [folder = "./" + sent_path.substr(sent_path.rfind('/') + 1) + '/'](Exchange& exchange) {
    exchange.set_header("Location", folder);
    exchange.reply(302, "", "");
  };
}

const WebFile* find_web_file(std::string_view path) {
  static const std::vector<WebFile> kFiles = {
#include "web_files.inc"
  };
  const auto found = std::ranges::find(kFiles, path, &WebFile::path);
  return found == kFiles.end() ? nullptr : &*found;
}

}  // namespace fovea::server
