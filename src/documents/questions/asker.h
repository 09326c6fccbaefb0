#pragma once

#include <string>

#include "fovea/documents/questions.h"

// This folder asks one question about many pictures. An Asker answers for one picture, and ask_each and
// BatchJob run many of those through the pipeline that reads pages. A BatchJob formats its rows with a
// RowWriter, and saves and publishes them through a RowFile.

namespace fovea::documents {

/// A question that is ready to be asked. Any thread may use it.
class Asker {
 public:
  /// Fails on what would fail for every picture, such as a bad schema.
  Asker(Model model, Question question);

  /// Throws where ask_each would set the answer's `failure`.
  Answer ask(const Part& picture, const PageEvents& events, const std::stop_token& stop) const;

  /// A text that names everything that decides an answer, besides the picture and the model. Fails if the
  /// options hold something that cannot be named.
  std::string settings() const;

  bool reads_video() const { return model_.info().reads_video; }
  /// What the model sees of a clip, which follows from settings that no picture depends on.
  VideoCost cost_of(const Video& video) const { return model_.video_cost(video); }

  /// The longer side, in pixels, to render a PDF's page at.
  int page_side() const { return render_side(model_, question_.image_budget); }

 private:
  Model model_;
  Question question_;
  Prompt prompt_;  ///< without the picture
  std::optional<Grammar> grammar_;
};

}  // namespace fovea::documents
