#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "fovea/documents/document.h"
#include "fovea/documents/page.h"
#include "fovea/model.h"

namespace fovea::documents {

inline constexpr const char* kDefaultModel = "ibm-granite/granite-docling-258M";

struct ReadOptions {
  std::string prompt;             ///< empty takes an OCR model's built-in prompt
  std::optional<int> max_tokens;  ///< for one attempt at a page; unset is 8,192
  ImageBudget image_budget;
  bool uses_text_layer = true;    ///< false has the model read every page, as a prompt of your own does
  std::string languages = "eng";  ///< Tesseract's, such as "eng+deu"
  std::optional<int> turn;        ///< degrees clockwise that set the pages upright; unset detects it
  bool straightens = true;        ///< false shows the model each page as it is
  bool guards_loops = true;       ///< stops an answer that repeats itself or strays from the page
  bool speculates = true;         ///< speculative decoding, also from the text layer; it changes no result
  bool uses_cache = true;
  std::string cache_salt;             ///< as in GenerationOptions
  std::vector<float> adapter_scales;  ///< as in Prompt
};

/// Optional callbacks, which run on the thread that reads the page.
struct PageEvents {
  std::function<void(const RgbImage& upright)> on_page;  ///< what the boxes refer to
  std::function<void(const Progress&)> on_progress;
  std::function<void(int tokens)> on_token;  ///< with the count so far in this attempt
  std::function<void(const Completion&)> on_attempt;
};

/// The longer side, in pixels, at which a page has all the detail that the model can use.
int render_side(const Model& model, const ImageBudget& budget = {});

struct ReaderState;

/// Turns pages into blocks: from a PDF's text layer where that is sound, and otherwise from their pixels.
/// Copies share it. Any thread may use it, and concurrent pages are batched.
class Reader {
 public:
  /// Fails if the model reads no images, or needs a prompt and has none.
  explicit Reader(Model model, ReadOptions options = {});

  /// Calls `load` once, on the thread of the first page that needs a model, which a document of plain prose
  /// never does. If it fails, so does each such page, with an EngineFailure.
  explicit Reader(std::function<Model()> load, ReadOptions options = {});

  /// False if the options have the model read every page.
  bool uses_text_layer() const;

  /// Whether the model has a built-in prompt for reading pages.
  static bool is_document_model(const Model& model);

  /// The longer side, in pixels, to render pages at for the model, which it loads.
  int render_side() const;

  /// A text that names everything that decides a page's result, besides the page and the model. It loads the
  /// model only if that reads every page.
  std::string settings() const;

  /// Page `number`, counted from 1, with all that `read` needs of its document.
  RenderedPage render(const Document& document, int number, const std::stop_token& stop = {}) const;

  /// Renders and reads page `number`, counted from 1.
  Page read(const Document& document, int number, const PageEvents& events = {},
            const std::stop_token& stop = {}) const;
  Page read(RenderedPage page, const PageEvents& events = {}, const std::stop_token& stop = {}) const;

 private:
  std::shared_ptr<ReaderState> state_;
};

}  // namespace fovea::documents
