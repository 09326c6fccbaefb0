#include "documents/source/render_reply.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/huge_pages.h"
#include "documents/json_integer.h"
#include "fovea/io.h"
#include "pdf/protocol.h"

namespace fovea::documents {
namespace {

Concern::Kind concern_for(pdf::Flaw flaw) {
  if (flaw == pdf::Flaw::missing_font) return Concern::Kind::missing_font;
  return flaw == pdf::Flaw::unread_content ? Concern::Kind::unread_content : Concern::Kind::partly_drawn;
}

}  // namespace

void RenderReplyParser::add(std::span<const std::uint8_t> piece) {
  if ((size_ += piece.size()) > most_bytes_) throw Error("the PDF renderer wrote more than a page can hold");
  auto rest = piece.begin();
  if (!head_) {
    rest = std::ranges::find(piece, '\n');
    line_.append(piece.begin(), rest);
    if (rest == piece.end()) return;
    ++rest;
    head_ = nlohmann::json::parse(line_, nullptr, false);
    if (head_->is_object()) reserve_in_huge_pages(bytes_, std::min(announced_bytes(), most_bytes_));
  }
  bytes_.insert(bytes_.end(), rest, piece.end());
}

std::optional<RenderReply> RenderReplyParser::finish() {
  if (!head_ || !head_->is_object() || announced_bytes() != bytes_.size()) return std::nullopt;
  return RenderReply{std::move(*head_), std::move(bytes_)};
}

std::size_t RenderReplyParser::announced_bytes() const {
  return head_->contains("bytes") ? json_integer<std::size_t>(head_->at("bytes")) : 0;
}

RenderedPage drawn_page(RenderReply reply, int side) {
  const Size size{json_integer(reply.head.at("width")), json_integer(reply.head.at("height"))};
  if (size.width < 1 || size.height < 1 ||
      reply.bytes.size() != std::uint64_t{3} * size.width * size.height) {
    fail_as_garbled_reply();
  }
  const bool is_tall = size.height > side + 1 && size.width <= side / 2 + 2;
  RenderedPage page{.pixels = fit_within({size, std::move(reply.bytes)}, is_tall ? size.height : side)};
  for (const nlohmann::json& flaw : reply.head.at("flaws"))
    page.concerns.push_back({concern_for(json_integer<pdf::Flaw>(flaw.at(0))), flaw.at(1)});
  return page;
}

PageLayer listed_layer(const RenderReply& reply) {
  constexpr float kLongest = 1e6;
  const auto length = [&](const nlohmann::json& points) {
    return static_cast<float>(std::clamp<double>(points, 0.01, kLongest));
  };
  PageLayer layer{length(reply.head.at("width")), length(reply.head.at("height"))};
  const auto box_of = [&](const std::array<double, 4>& sides) {
    const auto point = [&](double x, double y) {
      return Point{static_cast<float>(std::clamp(x / layer.width, -1.0, 2.0)),
                   static_cast<float>(std::clamp(y / layer.height, -1.0, 2.0))};
    };
    return Box{point(sides[0], sides[1]), point(std::max(sides[0], sides[2]), std::max(sides[1], sides[3]))};
  };
  for (const nlohmann::json& word : reply.head.at("words")) {
    const auto has = [traits = json_integer(word.at(4))](pdf::WordTraits trait) {
      return (traits & trait) != 0;
    };
    layer.words.push_back({word.at(0), box_of(word.at(1)), length(word.at(2)),
                           std::clamp(json_integer(word.at(3)), 0, 359), has(pdf::kBold), has(pdf::kItalic),
                           has(pdf::kMonospaced), has(pdf::kMaths), has(pdf::kVertical),
                           has(pdf::kEndsInSpace), has(pdf::kVisible)});
  }
  static_assert(static_cast<int>(pdf::ShapeKind::picture) == static_cast<int>(LayerShape::Kind::picture));
  for (const nlohmann::json& shape : reply.head.at("shapes"))
    layer.shapes.push_back({std::min(json_integer<LayerShape::Kind>(shape.at(0)), LayerShape::Kind::picture),
                            box_of(shape.at(1))});
  return layer;
}

void fail_as_garbled_reply() {
  throw Error("the PDF renderer's reply makes no sense");
}

}  // namespace fovea::documents
