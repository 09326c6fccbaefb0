#include <algorithm>
#include <thread>

#include "calls.h"
#include "fovea/documents/job.h"
#include "server/api_error.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::python {
namespace {

constexpr auto kPageProgressInterval = std::chrono::milliseconds(200);

documents::ReadOptions read_ocr_options(const server::Field& body) {
  documents::ReadOptions options{.prompt = body["prompt"].text_or(""),
                                 .image_budget = server::read_image_budget(body)};
  if (const server::Field most = body["max_tokens"]) options.max_tokens = most.integer(1);
  options.uses_text_layer = body["text_layer"].flag_or(true);
  options.languages = body["languages"].text_or(options.languages);
  if (const server::Field turn = body["turn"]) {
    options.turn = turn.integer(0, 270);
    if (*options.turn % 90 != 0) turn.refuse("must be 0, 90, 180 or 270");
  }
  return options;
}

documents::JobInput input_of(File file, const std::stop_token& stop) {
  const auto* path = std::get_if<std::filesystem::path>(&file);
  const std::filesystem::path name = path != nullptr ? *path : "source";
  documents::JobInput input{.path = name, .place = name.filename()};
  std::error_code absent;
  // A file on disk is read page by page.
  if (path == nullptr || !std::filesystem::is_regular_file(*path, absent))
    input.bytes = contents_of(std::move(file), stop);
  return input;
}

void post_pages_until(const std::stop_token& ended, const documents::ReadingJob& job, Channel& channel) {
  std::mutex mutex;
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex);
  for (; !ended.stop_requested(); sleep.wait_for(lock, ended, kPageProgressInterval, [] { return false; })) {
    const documents::JobProgress now = job.progress();
    const auto total = static_cast<double>(now.total);
    if (now.is_total_final) channel.post_progress("reading", std::max(total - now.left, 0.0), total, "page");
  }
}

}  // namespace

Json ocr(File file, const std::function<Model()>& model, const std::string& body, Channel& channel) {
  const server::Field fields = server::Field::parse(body);
  documents::ReadOptions reading = read_ocr_options(fields);
  if (fields["lora"]) reading.adapter_scales = server::read_lora_field(fields, model().info());
  const documents::Reader reader(model, reading);
  const std::string ranges = fields["pages"].text_or("");
  const documents::JobOptions options{
      .open = {.password = fields["password"].text_or("")},
      .pages = server::blaming_field("pages", [&] { return documents::PageRanges(ranges); })};
  std::vector<documents::JobInput> inputs;
  inputs.push_back(
      server::blaming_field("source", [&] { return input_of(std::move(file), channel.stop()); }));

  const std::string name = inputs.front().place.string();
  documents::Writer text_writer(documents::Format::txt, name);
  documents::Writer html_writer(documents::Format::html, name);
  std::string markdown;
  std::string text = text_writer.begin();
  std::string html = html_writer.begin();
  Json pages = Json::array();
  std::optional<Error> failure;
  const documents::JobEvents events{
      .on_text = [&](std::string_view piece) { markdown += piece; },
      .on_page =
          [&](std::size_t /*input*/, const documents::Page& page, documents::PageOrigin /*origin*/) {
            text += text_writer.page(page);
            html += html_writer.page(page);
            pages.push(Json::verbatim(documents::page_to_json(page)));
            for (const documents::Concern& concern : page.concerns)
              channel.post("notice", name + ", page " + std::to_string(page.number) + ": " + concern.message);
          },
      .on_failure = [&](std::size_t /*input*/, const Error& error) { failure = error; },
      .on_note = [&](std::size_t /*input*/, const std::string& line) { channel.post("notice", line); }};

  documents::ReadingJob job(std::move(inputs), "", documents::Format::md, options);
  std::jthread ticker;
  if (fields["return_progress"].flag_or(false))
    ticker = std::jthread([&](const std::stop_token& ended) { post_pages_until(ended, job, channel); });
  job.run(reader, documents::ModelIdentity(), events, channel.stop());
  if (failure) server::blaming_field("source", [&] { throw Error(*failure); });
  return Json::object({{"markdown", markdown},
                       {"text", text + text_writer.end()},
                       {"html", html + html_writer.end()},
                       {"pages", pages}});
}

}  // namespace fovea::python
