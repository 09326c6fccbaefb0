#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "documents/markup/text.h"
#include "documents/output/layout.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::output {
namespace {

/// Their intersection over their union if they overlap, and otherwise minus the distance between them.
float closeness(const Box& one, const Box& other) {
  const float width = shared_width(one, other), height = shared_height(one, other);
  if (overlap(one, other)) return width * height / (area_of(one) + area_of(other) - width * height);
  return -std::hypot(std::min(width, 0.0F), std::min(height, 0.0F));
}

/// Null if the concern or all the blocks lack a box.
const Block* block_concerned(const Concern& concern, const std::vector<const Block*>& body) {
  const Block* best = nullptr;
  float closest = 0;
  const auto consider = [&](const Block* block, const Box& box) {
    const float value = closeness(*concern.box, box);
    if (best != nullptr && !(value > closest)) return;
    best = block;
    closest = value;
  };
  for (const Block* block : body) {
    if (!concern.box || !block->box) continue;
    consider(block, *block->box);
    for (const Box& box : block->more_boxes) consider(block, box);
  }
  return best;
}

/// No comment ends without a >, and no tag or page marker starts without a <.
std::string comment_text(std::string_view message) {
  return replaced(replaced(markup::on_one_line(markup::printable(message)), "<", "&lt;"), ">", "&gt;");
}

}  // namespace

PageComments::PageComments(const Page& page) {
  const std::vector<const Block*> body = body_of(page);
  for (const Block* block : body) {
    if (block->source == TextSource::tesseract) texts_[block].emplace_back("source: tesseract");
    if (block->source == TextSource::both) texts_[block].emplace_back("source: model and tesseract");
  }
  for (const Concern& concern : page.concerns)
    texts_[block_concerned(concern, body)].push_back("check: " + comment_text(concern.message));
}

std::string PageComments::on(const Block* block, std::string_view before) const {
  std::string comments;
  if (!texts_.contains(block)) return comments;
  for (const std::string& text : texts_.at(block)) comments += fmt::format("{}<!-- {} -->", before, text);
  return comments;
}

}  // namespace fovea::documents::output
