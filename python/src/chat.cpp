#include "server/openai/chat.h"

#include <fmt/core.h>

#include "base/signature.h"
#include "errors.h"
#include "fovea/documents/questions.h"
#include "local_call.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::python {
namespace {

constexpr int kMostInFlight = 256;

server::RequestSettings settings_of(const server::Field& body, const server::Call& call) {
  server::RequestSettings settings = server::read_settings(body, call);
  settings.generation.speculate = body["speculate"].flag_or(true);
  return settings;
}

std::string schema_of(const server::Field& body) {
  return body["json_schema"] ? body["json_schema"].json() : "";
}

/// The server's reply, with what the package shows beside it.
Json answer_json(const LoadedModel& loaded, const server::RequestSettings& settings,
                 const Completion& completion, std::string_view text,
                 std::span<const documents::FieldConfidence> fields) {
  std::string reply = server::ChatReply(loaded.model, loaded.options.aliases.front(), settings)
                          .whole({&completion, 1})
                          .written();
  Json confidence = Json::object();
  for (const documents::FieldConfidence& field : fields) confidence.add(field.name, field.confidence);
  return Json::object(
      {{"reply", Json::verbatim(std::move(reply))}, {"text", text}, {"confidence", confidence}});
}

void post_prefill(Channel& channel, const Progress& progress) {
  const bool is_encoding = progress.stage == Progress::Stage::encoding_tiles;
  channel.post_progress(is_encoding ? "encoding tiles" : "reading the prompt", progress.done, progress.total,
                        is_encoding ? "tile" : "token");
}

Part picture_or_clip(File file, const std::string& name, const VideoBudget& budget, Channel& channel) {
  std::optional<Video> video;
  std::string bytes = contents_of(std::move(file), channel.stop(), [&](const NamedFile& on_disk) {
    if (Video::is_video(on_disk.read(0, kSignatureBytes)))
      video = Video::from_descriptor(on_disk.descriptor.get(), name, channel.stop());
    return video.has_value();
  });
  if (video) return video->with_budget(budget);
  if (Video::is_video(bytes))
    return Video::from_bytes(std::move(bytes), name, channel.stop()).with_budget(budget);
  Image image = Image::from_bytes(std::move(bytes), name);
  if (image.page_count() > 1)
    channel.post("notice", fmt::format("{} has {} pages; only the first is read", name, image.page_count()));
  return image;
}

}  // namespace

Json chat(const LoadedModel& loaded, const std::string& body, const std::vector<File>& files,
          Channel& channel) {
  LocalCall local(loaded, body, files, channel);
  const server::Field fields = local.call().take_body();
  const server::RequestSettings settings = settings_of(fields, local.call());
  server::PromptReader reader(local.call(), fields);
  Prompt prompt = reader.chat().prompt;

  GenerationOptions options = settings.generation;
  options.tool_choice = reader.tool_choice();
  options.stop = channel.stop();
  const std::string schema = schema_of(fields);
  if (!schema.empty()) {
    prompt = documents::with_schema(std::move(prompt), schema);
    options.logprobs = options.logprobs.value_or(0);
  }
  if (settings.return_progress)
    options.on_progress = [&](const Progress& now) { post_prefill(channel, now); };

  // Some templates end in "Assistant:" and leave the space after it to the model.
  bool may_skip_space = prompt.ending == Ending::new_answer && !options.grammar;
  std::string text;
  options.on_delta = [&](const Delta& delta) {
    std::string_view piece = delta.text;
    if (!piece.empty() && std::exchange(may_skip_space, false) && piece.front() == ' ')
      piece.remove_prefix(1);
    text += piece;
    if (settings.stream && !piece.empty()) channel.post("item", piece);
  };

  Model model = loaded.model;
  Completion completion;
  server::blaming_prompt(model, prompt, "messages", [&] {
    const PreparedPrompt prepared = model.prepare(prompt);
    for (const std::string& notice : prepared.cost().notices)
      channel.post("notice", with_its_argument(notice));
    completion = model.generate(prepared, options);
  });

  std::vector<documents::FieldConfidence> confidences;
  if (!schema.empty()) confidences = documents::field_confidences(model, completion);
  if (const std::string doubts = documents::describe_doubts(confidences); !doubts.empty())
    channel.post("notice", doubts);
  return answer_json(loaded, settings, completion, text, confidences);
}

Json map(const LoadedModel& loaded, const std::string& body, Channel& channel) {
  LocalCall local(loaded, body, {}, channel);
  const server::Field fields = local.call().take_body();
  const server::RequestSettings settings = settings_of(fields, local.call());
  documents::Question question{.text = fields["prompt"].text(),
                               .system = fields["system"].text_or(""),
                               .schema = schema_of(fields),
                               .gbnf = fields["grammar"].text_or(""),
                               .template_variables = server::template_variables_of(
                                   fields, server::read_effort(fields["reasoning_effort"]), loaded.options),
                               .image_budget = server::read_image_budget(fields),
                               .options = settings.generation,
                               .adapter_scales = local.call().adapter_scales(fields)};
  question.options.grammar.reset();

  const auto name_of = [](int index) { return fmt::format("images[{}]", index); };
  int taken = 0;
  const VideoBudget video_budget = server::read_video_budget(fields);
  const auto next = [&]() -> std::optional<Part> {
    std::optional<File> file = channel.next_file();
    if (!file) return std::nullopt;
    const std::string name = name_of(taken++);
    Part part = picture_or_clip(std::move(*file), name, video_budget, channel);
    if (const auto* clip = std::get_if<Video>(&part)) {
      if (const std::string notice = loaded.model.video_cost(*clip).notice; !notice.empty())
        channel.post("notice", with_its_argument(fmt::format("{}: {}", name, notice)));
    }
    return part;
  };

  int answered = 0;
  const auto deliver = [&](const documents::Answer& answer) {
    const std::string name = name_of(answered++);
    Json row = answer_json(loaded, settings, answer.completion, answer.completion.text, answer.fields);
    if (answer.failure) {
      const std::string message = server::client_message(*answer.failure);
      row.add("error",
              error_json(server::ApiError(400, message.starts_with(name) ? message : name + ": " + message)));
    } else if (const std::string doubts = documents::describe_doubts(answer.fields); !doubts.empty()) {
      channel.post("notice", name + ": " + doubts);
    }
    channel.post("item", row);
  };

  documents::PipelineOptions pipeline;
  if (const server::Field parallel = fields["parallel"])
    pipeline.parallel = parallel.integer(1, kMostInFlight);
  documents::ask_each(loaded.model, question, next, deliver, pipeline, channel.stop());
  return {};
}

}  // namespace fovea::python
