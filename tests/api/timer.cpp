// Times calls of libfovea's C++ and C APIs for tools/bench_all.py. Its argument is the setup as JSON. Each
// line of input names a call and holds work in a form of tools/suite/work.py, and gets one line of output.

#include <fovea/c_api.h>
#include <fovea/fovea.h>

#include <chrono>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

namespace fovea {
namespace {

using Json = nlohmann::json;

struct Counts {
  int prompt_tokens = 0;
  int new_tokens = 0;
};

Json timed(const std::function<Counts()>& work) {
  const auto start = std::chrono::steady_clock::now();
  const Counts counts = work();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return {{"seconds", seconds.count()},
          {"prompt_tokens", counts.prompt_tokens},
          {"new_tokens", counts.new_tokens}};
}

Prompt raw_prompt(const std::string& text) {
  return {.messages = {{"user", {text}}}, .raw = true};
}

Prompt prompt_of(const Json& chat) {
  Prompt prompt{.raw = chat["raw"], .tools = chat["tools"].is_null() ? "" : chat["tools"].dump()};
  for (const Json& turn : chat["turns"]) {
    Message& message = prompt.messages.emplace_back(Message{turn["role"]});
    for (const Json& file : turn["images"]) message.parts.emplace_back(load_image(file));
    message.parts.emplace_back(turn["text"].get<std::string>());
  }
  return prompt;
}

GenerationOptions options_of(const Json& chat) {
  GenerationOptions options{.sampling = {.temperature = chat["temperature"], .seed = 1},
                            .max_tokens = chat["tokens"].get<int>(),
                            .ignore_stop_tokens = true,
                            .use_cache = chat["uses_cache"],
                            .speculate = chat["speculates"]};
  if (!chat["logprobs"].is_null()) options.logprobs = chat["logprobs"].get<int>();
  if (!chat["schema"].is_null()) options.grammar = Grammar::from_json_schema(chat["schema"].dump());
  if (!chat["tools"].is_null()) options.tool_choice = {.must_call = true};
  return options;
}

void check(fovea_status status) {
  if (status != FOVEA_OK) throw Error(fovea_last_error());
}

/// The result of a C function, which it gives through its last argument.
template <typename T, typename Function, typename... Arguments>
std::shared_ptr<T> made(void (*release)(T*), Function function, Arguments... arguments) {
  T* result = nullptr;
  check(function(arguments..., &result));
  return {result, release};
}

class Timer {
 public:
  explicit Timer(Json setup) : setup_(std::move(setup)) {}

  Json about(const Json& /*nothing*/) {
    return {{"reads_images", model().info().reads_images},
            {"has_page_prompt", documents::Reader::is_document_model(model())}};
  }

  Json cost(const Json& work) {
    if (work.contains("turns")) {
      const PromptCost cost = model().cost(prompt_of(work));
      const Prompt one_token{.messages = {{"user", {std::vector<TokenId>{0}}}}, .raw = true};
      return {{"operations", cost.operations},
              {"bytes_per_token", cost.bytes_per_token},
              {"operations_per_token", model().cost(one_token).operations}};
    }
    // The cost of a prompt includes the LM head, which embeddings do not need.
    const double head = 2.0 * model().info().vocabulary_size * model().info().embedding_width;
    double operations = 0;
    for (const Json& text : work["texts"]) operations += model().cost(raw_prompt(text)).operations - head;
    return {{"operations", operations}};
  }

  Json load(const Json& /*nothing*/) {
    model_.reset();
    return timed([&] { return model(), Counts(); });
  }

  Json generate(const Json& chat) {
    const auto answer = [&chat, &shared = model()] {
      return shared.generate_choices(prompt_of(chat), chat["choices"], options_of(chat));
    };
    return timed([&] {
      std::vector<std::future<std::vector<Completion>>> streams(chat["streams"].get<int>());
      for (auto& stream : streams) stream = std::async(std::launch::async, answer);
      Counts counts;
      for (auto& stream : streams) {
        const std::vector<Completion> choices = stream.get();
        counts.prompt_tokens += choices.front().prompt_tokens;
        for (const Completion& choice : choices) counts.new_tokens += std::ssize(choice.tokens);
      }
      return counts;
    });
  }

  /// Asks the user's turns one by one, each after the model's own answers.
  Json converse(const Json& chat) {
    return timed([&, &shared = model()] {
      Prompt history;
      for (const Message& message : prompt_of(chat).messages) {
        if (message.role != "user") continue;
        history.messages.push_back(message);
        history.messages.push_back({"assistant", {shared.generate(history, options_of(chat)).text}});
      }
      return Counts();
    });
  }

  Json prepare(const Json& chat) {
    return timed([&shared = model(), prompt = prompt_of(chat)] {
      return Counts{shared.prepare(prompt).cost().tokens};
    });
  }

  Json tokenize(const Json& work) {
    return timed([&shared = model(), text = work["texts"][0].get<std::string>()] {
      return Counts{static_cast<int>(shared.tokenize(text).size())};
    });
  }

  Json embed(const Json& work) {
    return timed([&, &shared = model()] {
      for (const Json& text : work["texts"]) shared.hidden_states(raw_prompt(text), Pooling::mean);
      return Counts();
    });
  }

  /// A batch of the same prompt. Its first token then stands in for each sampled one.
  Json forward(const Json& chat) {
    return timed([&, &shared = model()] {
      std::vector<TokenId> tokens = shared.tokenize(chat["turns"][0]["text"].get<std::string>());
      std::vector<Sequence> sequences;
      for (int i = 0; i < chat["streams"]; ++i) sequences.push_back(shared.new_sequence());
      for (int step = 0; step < chat["tokens"]; ++step, tokens.resize(1)) {
        std::vector<BatchItem> batch;
        for (Sequence& sequence : sequences) batch.push_back({&sequence, {{tokens}}});
        shared.forward(batch);
      }
      return Counts();
    });
  }

  Json c_forward(const Json& chat) {
    return timed([&, shared = c_model()] {
      const std::string text = chat["turns"][0]["text"];
      const auto tokens = made(fovea_tokens_free, fovea_tokenize, shared, text.c_str(), false);
      fovea_segment segment{.tokens = *tokens};
      std::vector<std::shared_ptr<fovea_sequence>> sequences(chat["streams"].get<int>());
      std::vector<fovea_batch_item> batch;
      for (auto& sequence : sequences) {
        sequence = made(fovea_sequence_free, fovea_sequence_new, shared, nullptr);
        batch.push_back({sequence.get(), &segment, 1});
      }
      for (int step = 0; step < chat["tokens"]; ++step, segment.tokens.count = 1)
        made(fovea_rows_free, fovea_forward, shared, batch.data(), batch.size(), nullptr);
      return Counts();
    });
  }

  /// Of one question. The C API always heeds stop tokens.
  Json c_generate(const Json& chat) {
    const Json& question = chat["turns"][0];
    const std::string text = question["text"];
    const std::string schema = chat["schema"].dump();
    const fovea_generate_options options{.size = sizeof options,
                                         .max_tokens = chat["tokens"],
                                         .json_schema = chat["schema"].is_null() ? nullptr : schema.c_str()};
    return timed([&, shared = c_model()] {
      std::vector<std::shared_ptr<fovea_image>> images;
      std::vector<fovea_part> parts;
      for (const Json& file : question["images"]) {
        images.push_back(made(fovea_image_free, fovea_image_load, file.get<std::string>().c_str(), nullptr));
        parts.push_back({.image = images.back().get()});
      }
      parts.push_back({.text = text.c_str()});
      const auto answer =
          made(fovea_answer_free, fovea_generate, shared, parts.data(), parts.size(), &options, nullptr);
      return Counts{answer->prompt_tokens, answer->answer_tokens};
    });
  }

  Json read(const Json& work) {
    const documents::ReadOptions options{.prompt = work["prompt"],
                                         .max_tokens = work["tokens"].get<int>(),
                                         .guards_loops = false,
                                         .speculates = false,
                                         .uses_cache = false};
    const std::filesystem::path file = work["file"].get<std::string>();
    if (file.extension() != ".pdf") model();  // a text layer needs none
    return timed([&] {
      const documents::Reader reader([this] { return model(); }, options);
      documents::ReadingJob job(documents::find_inputs({file}, ""), "", documents::Format::md);
      job.run(reader, [] { return documents::ModelIdentity(); },
              {.on_failure = [](std::size_t, const Error& error) { throw error; }});
      return Counts();
    });
  }

 private:
  Model& model() {
    const Precision precision = setup_["precision"] == "fast" ? Precision::fast : Precision::exact;
    if (!model_) {
      model_ = Model::load(setup_["model"], {.threads = setup_["threads"],
                                             .context = setup_["context"],
                                             .device = "cpu",
                                             .projector = setup_["mmproj"],
                                             .precision = precision});
    }
    return *model_;
  }

  fovea_model* c_model() {
    const auto text = [&](const char* key) { return setup_[key].get_ref<const std::string&>().c_str(); };
    const fovea_model_options options{.size = sizeof options,
                                      .threads = setup_["threads"],
                                      .context = setup_["context"],
                                      .device = "cpu",
                                      .projector = text("mmproj"),
                                      .precision = text("precision")};
    if (!c_model_) c_model_ = made(fovea_model_free, fovea_model_load, text("model"), &options, nullptr);
    return c_model_.get();
  }

  Json setup_;
  std::optional<Model> model_;
  std::shared_ptr<fovea_model> c_model_;
};

void serve_calls(Timer timer) {
  const std::map<std::string, Json (Timer::*)(const Json&)> calls = {
      {"about", &Timer::about},       {"cost", &Timer::cost},           {"load", &Timer::load},
      {"generate", &Timer::generate}, {"converse", &Timer::converse},   {"prepare", &Timer::prepare},
      {"tokenize", &Timer::tokenize}, {"embed", &Timer::embed},         {"forward", &Timer::forward},
      {"read", &Timer::read},         {"c_forward", &Timer::c_forward}, {"c_generate", &Timer::c_generate}};
  for (std::string line; std::getline(std::cin, line);) {
    try {
      const Json work = Json::parse(line);
      std::cout << (timer.*calls.at(work.at("call")))(work) << std::endl;
    } catch (const std::exception& error) {
      std::cout << Json{{"error", error.what()}} << std::endl;
    }
  }
}

}  // namespace
}  // namespace fovea

int main(int argc, char** argv) try {
  if (argc != 2) throw fovea::Error("usage: fovea_timer SETUP");
  fovea::serve_calls(fovea::Timer(nlohmann::json::parse(argv[1])));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
