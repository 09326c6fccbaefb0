#include "documents/figures.h"

#include <fmt/core.h>

#include <vector>

#include "base/error.h"
#include "documents/scan/scan.h"
#include "fovea/io.h"

namespace fovea::documents {

void cut_out_figures(const RgbImage& pixels, Page& page, const std::stop_token& stop) {
  const std::size_t most_bytes = 2 * pixels.pixels.size();
  std::size_t bytes = 0;
  std::vector<Box> dropped;
  for (Block& block : page.blocks) {
    if (block.kind != BlockKind::picture || !block.box) continue;
    throw_if_stopped(stop);
    const RgbImage figure = dropped.empty() ? crop(pixels, *block.box) : RgbImage();
    bytes += figure.pixels.size();
    if (bytes > most_bytes) {
      dropped.push_back(*block.box);
    } else {
      block.figure = to_png(figure);
    }
  }
  if (dropped.empty()) return;
  page.concerns.push_back(
      {Concern::Kind::dropped_figure,
       fmt::format("the figures add up to over twice the page, so {} of them got no file", dropped.size()),
       dropped.front()});
}

}  // namespace fovea::documents
