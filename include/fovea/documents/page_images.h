#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/documents/document.h"
#include "fovea/model.h"

namespace fovea::documents {

/// Pages of a document that a prompt is to show.
struct PromptPages {
  std::string name;                                          ///< for messages, and of the images
  std::vector<int> numbers;                                  ///< as PageRanges::within gives them
  std::function<RenderedPage(int number, int side)> render;  ///< such as by Document::page
  ImageBudget budget;
  /// Optional. Gets a line for each page that could not be drawn as it should.
  std::function<void(const std::string& line)> on_notice;
  /// The tokens of the prompt's earlier pages, to which these are added. If it is null, they need not fit.
  std::int64_t* tokens = nullptr;
};

/// Gives `take` each page as an image, at the size that the model can use. It throws ContextExceeded as soon
/// as the pages outgrow the context, so that a long document is never rendered whole in vain.
void page_images(const Model& model, const PromptPages& pages, const std::function<void(Image)>& take);

}  // namespace fovea::documents
