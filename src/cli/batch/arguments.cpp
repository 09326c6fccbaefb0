#include "cli/flag_groups.h"

namespace fovea::cli {

void describe(CLI::App& app, BatchCommand& batch) {
  app.footer("Example:\n  fovea batch photos/ -m MODEL -p \"Describe it.\" -o out.jsonl");
  app.add_option("input", batch.inputs, "Pictures, videos, PDFs and folders of them")
      ->type_name("FILE_OR_FOLDER")
      ->take_all()
      ->required();
  add_model_source(app, batch.model)->required();
  CLI::Option* prompt =
      app.add_option("-p,--prompt", batch.prompt, "What to ask of each picture, page or clip");
  add_path(app, "-f,--file", batch.prompt_file, "Read the question from a file; - is standard input")
      ->excludes(prompt);
  app.add_option("--system,--system-prompt", batch.system, "A system message");
  add_path(app, "-o,--output", batch.output, "Write the rows to this .jsonl or .csv file, and resume it");
  using enum documents::RowFormat;
  add_choice(app, "--format", batch.format, {{"jsonl", jsonl}, {"csv", csv}},
             "Of the rows (default: by the file's ending, or jsonl)");
  app.add_flag("--force", batch.run.overwrites, "Ask again, and replace an edited file, keeping a copy");
  add_number(app, "--min-confidence", batch.least_confidence, 0.0, 1.0,
             "Warn of a schema's field below this (default: 0.5)");
  add_number(app, "--parallel", batch.run.pipeline.parallel, 1, kMostParallel,
             "Pictures in flight (default: 8); -np works too");
  add_pages(app, batch.run.pages, "Of each document, such as 1-3,7,10-");
  add_password(app, batch.run.open, batch.password_file);
  add_renderer_limits(app, batch.run.open);
  add_model_settings(app, batch.model);
  add_video_budget(app, batch.model.options.video_limits);
  add_chat_template(app, batch.model);
  add_answer_flags(app, batch.answer);
}

}  // namespace fovea::cli
