#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "documents/page.h"
#include "documents/source/document.h"
#include "fovea/model.h"

namespace fovea::documents {

inline constexpr const char* kDefaultModel = "ibm-granite/granite-docling-258M";

struct ReadOptions {
  std::string prompt;             ///< empty is a document model's own
  std::optional<int> max_tokens;  ///< for one attempt at a page; unset is 8,192
  ImageBudget image_budget;
  bool straightens = true;  ///< false shows the model each page as it is
  bool guards_loops = true;
  bool speculates = true;  ///< also from the text layer; the result is the same either way
  bool uses_cache = true;
  std::string cache_salt;  ///< as in GenerationOptions
};

/// Each may be empty. They run on the thread that reads the page.
struct PageEvents {
  std::function<void(const RgbImage& upright)> on_page;  ///< the boxes' picture; again if it is turned again
  std::function<void(const Progress&)> on_progress;
  std::function<void(int tokens)> on_token;  ///< with the count so far in this attempt
  std::function<void(const Completion&)> on_attempt;
};

/// Turns pictures of pages into blocks. Any number of threads may share it.
class Reader {
 public:
  /// Fails if the model reads no images, or needs a prompt and has none.
  Reader(Model model, ReadOptions options);
  ~Reader();

  /// Whether the model has a prompt of its own for pages.
  static bool is_document_model(const Model& model);

  /// The longer side, in pixels, to render pages at.
  int render_side() const;

  /// Everything that decides a page's result, besides the page and the model's files.
  std::string settings() const;

  Page read(RenderedPage page, const PageEvents& events, const std::stop_token& stop) const;

 private:
  struct State;
  class Reading;
  std::unique_ptr<const State> state_;
};

}  // namespace fovea::documents
