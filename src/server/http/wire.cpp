// The only file that includes Beast's parser.

#include "server/http/wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

#include "base/percent_encoding.h"
#include "base/strings.h"
#include "server/api_error.h"

namespace fovea::server {
namespace {

namespace http = boost::beast::http;
using Code = boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::size_t kMaxHeadBytes = 64 << 10;

Fields parse_query(std::string query) {
  std::ranges::replace(query, '+', ' ');
  Fields fields;
  for (std::string_view rest = query; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find('&'));
    const std::string_view name = pair.substr(0, pair.find('='));
    fields[percent_decoded(name)] = percent_decoded(pair.substr(std::min(pair.size(), name.size() + 1)));
    rest.remove_prefix(std::min(rest.size(), pair.size() + 1));
  }
  return fields;
}

}  // namespace

class RequestParser::BeastParser final : public http::basic_parser<true> {
 public:
  BeastParser(std::size_t max_body_bytes, BodyBudget::Share& share)
      : max_body_bytes_(max_body_bytes), share_(share) {
    header_limit(kMaxHeadBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());  // ours comes after the check of the key
  }

  void check_body_size(std::uint64_t bytes) const {
    if (bytes <= max_body_bytes_) return;
    throw ApiError(413, fmt::format("the request's body is larger than {} MiB, the server's --max-body-size",
                                    max_body_bytes_ >> 20));
  }

  Request request;
  Framing framing;
  std::size_t head_bytes = 0;

 private:
  void on_request_impl(http::verb verb, Text method, Text target, int version, Code&) override {
    framing.head_only = verb == http::verb::head;
    framing.knows_chunks = version >= 11;
    request.method = framing.head_only ? "GET" : std::string(method);
    const std::size_t mark = target.find('?');
    request.path = std::string(target.substr(0, mark));
    if (mark != Text::npos) request.query = parse_query(std::string(target.substr(mark + 1)));
  }

  void on_field_impl(http::field, Text name, Text value, Code&) override {
    if (is_header_done()) return;  // a trailer would come after the checks of the head
    const auto [field, is_new] = request.headers.try_emplace(lower_case(name), value);
    if (!is_new) field->second += ", " + std::string(value);
  }

  std::size_t on_body_impl(Text bytes, Code&) override {
    check_body_size(request.body.size() + bytes.size());
    share_.hold(bytes.size());
    request.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }

  void on_response_impl(int, Text, int, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  std::size_t max_body_bytes_;
  BodyBudget::Share& share_;
};

RequestParser::RequestParser(std::size_t max_body_bytes, BodyBudget::Share& share)
    : beast_(std::make_unique<BeastParser>(max_body_bytes, share)) {}

RequestParser::~RequestParser() = default;

void RequestParser::read(std::string& input) {
  const bool had_head = has_head();
  std::size_t used = 0;
  // Some clients follow a body with an empty line, which RFC 9112 asks servers to skip.
  if (!beast_->got_some()) used = std::min(input.find_first_not_of("\r\n"), input.size());
  Code code;
  while (!code && used < input.size() && !is_done() && has_head() == had_head) {
    used += beast_->put(boost::asio::const_buffer(input.data() + used, input.size() - used), code);
  }
  input.erase(0, used);
  // Beast's limit starts again with each piece that ends after a whole field, and leaves out a chunk's head
  // and the trailer.
  if (!had_head) beast_->head_bytes += used;
  if (code == http::error::header_limit || beast_->head_bytes > kMaxHeadBytes ||
      (code == http::error::need_more && input.size() > kMaxHeadBytes)) {
    throw ApiError(431, fmt::format("the request's headers are larger than {} KiB", kMaxHeadBytes >> 10));
  }
  if (code && code != http::error::need_more) {
    throw ApiError(400, "the request is not valid HTTP: " + code.message());
  }
}

bool RequestParser::has_head() const {
  return beast_->is_header_done();
}

bool RequestParser::is_done() const {
  return beast_->is_done();
}

void RequestParser::accept_body() {
  if (request().headers.contains("transfer-encoding") &&
      (!beast_->chunked() || lower_case(request().header("transfer-encoding")) != "chunked")) {
    throw ApiError(400, "the only Transfer-Encoding that the server reads is chunked");
  }
  if (const std::string coding = lower_case(request().header("content-encoding"));
      !coding.empty() && coding != "identity") {
    throw ApiError(415, "the server reads no compressed body; leave out Content-Encoding");
  }
  const std::uint64_t announced = beast_->content_length().value_or(0);
  beast_->check_body_size(announced);
  request().body.reserve(announced);  // takes memory only as the bytes arrive
}

bool RequestParser::expects_continue() const {
  return !is_done() && beast_->framing.knows_chunks &&
         lower_case(beast_->request.header("expect")) == "100-continue";
}

Request& RequestParser::request() {
  return beast_->request;
}

Framing RequestParser::framing() const {
  Framing framing = beast_->framing;
  framing.keep_alive = is_done() && beast_->keep_alive();
  return framing;
}

std::string reply_head(int status, const Fields& headers) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

std::string chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

}  // namespace fovea::server
