#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fovea/documents/document.h"

// The replies of pdf/protocol.h. Everything here throws nlohmann's exceptions on a head of the wrong form.

namespace fovea::documents {

struct RenderReply {
  nlohmann::json head;
  std::vector<std::uint8_t> bytes;
};

/// Takes a line of JSON, and then as many bytes as that announces.
class RenderReplyParser {
 public:
  explicit RenderReplyParser(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  void add(std::span<const std::uint8_t> piece);

  /// None unless it is whole.
  std::optional<RenderReply> finish();

 private:
  std::size_t announced_bytes() const;

  std::size_t most_bytes_;
  std::size_t size_ = 0;
  std::string line_;
  std::optional<nlohmann::json> head_;
  std::vector<std::uint8_t> bytes_;
};

/// `side` is that of the request.
RenderedPage drawn_page(RenderReply reply, int side);

PageLayer listed_layer(const RenderReply& reply);

[[noreturn]] void fail_as_garbled_reply();

}  // namespace fovea::documents
