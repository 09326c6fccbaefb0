#include "fovea/documents/page_images.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "fovea/documents/reader.h"

namespace fovea::documents {

void page_images(const Model& model, const PromptPages& pages, const std::function<void(Image)>& take) {
  const int side = render_side(model, {pages.budget.min_tokens, pages.budget.max_tokens});
  std::int64_t left = std::ssize(pages.numbers);
  for (const int number : pages.numbers) {
    --left;
    RenderedPage page = pages.render(number, side);
    for (const Concern& concern : page.concerns) {
      if (pages.on_notice)
        pages.on_notice(fmt::format("{}, page {}: {}", pages.name, number, concern.message));
    }
    const std::int64_t tokens = model.image_cost(page.pixels.size, pages.budget).image_tokens;
    if (pages.tokens != nullptr && (*pages.tokens += tokens) > model.info().context) {
      // The pages that are left are taken to be like this one.
      const std::int64_t in_all = std::min<std::int64_t>(*pages.tokens + tokens * left, INT_MAX);
      throw ContextExceeded(fmt::format("{}: the pages take about {} tokens, and the context holds {}",
                                        pages.name, in_all, model.info().context),
                            static_cast<int>(in_all), {remedy::lower(Setting::image_max_tokens)});
    }
    take(Image::from_pixels(std::move(page.pixels), pages.name)
             .with_budget({.low_detail = pages.budget.low_detail}));
  }
}

}  // namespace fovea::documents
