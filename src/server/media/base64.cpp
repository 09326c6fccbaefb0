#include "server/media/base64.h"

#include <fmt/core.h>

#include <glib.h>
#include <algorithm>
#include <cstring>

namespace fovea::server {

std::optional<std::string> decode_base64(std::string text) {
  constexpr const char* kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_= \t\r\n\f";
  if (std::strspn(text.c_str(), kAllowed) != text.size()) return std::nullopt;
  // Most texts have neither, which find() learns far sooner than a loop would.
  if (text.find('-') != text.npos) std::ranges::replace(text, '-', '+');
  if (text.find('_') != text.npos) std::ranges::replace(text, '_', '/');
  text += "==";  // GLib drops an incomplete last group
  gsize size = 0;
  g_base64_decode_inplace(text.data(), &size);
  text.resize(size);
  return text;
}

std::string encode_base64(std::string_view bytes) {
  const g_autofree gchar* text = g_base64_encode(reinterpret_cast<const guchar*>(bytes.data()), bytes.size());
  return text;
}

std::string data_url(std::string_view media_type, std::string_view bytes) {
  return fmt::format("data:{};base64,{}", media_type, encode_base64(bytes));
}

}  // namespace fovea::server
