#pragma once

// The flags that commands share. Few files include this, since CLI11 is slow to compile.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <limits>
#include <type_traits>

#include <fmt/core.h>
#include "cli/arguments.h"
#include "cli/flag_checks.h"
#include "cli/options.h"
#include "cli/suggestions.h"

namespace fovea::cli {

inline constexpr int kAnyCount = std::numeric_limits<int>::max();
inline constexpr int kMostParallel = 4096;
inline constexpr int kMostMebibytes = 1 << 30;
inline constexpr int kMostSeconds = 1 << 30;

/// Calls `store` with the number, which lies from `low` to `high`.
template <typename Number, typename Store>
CLI::Option* add_number_function(CLI::App& app, const char* names, Store store, Number low, Number high,
                                 const char* help) {
  using Wide = std::conditional_t<std::is_integral_v<Number>, std::int64_t, double>;
  const auto parse = [store, names, low, high](const std::string& text) {
    store(static_cast<Number>(parse_number(names, text, Wide{low}, Wide{high})));
  };
  return app.add_option_function<std::string>(names, parse, help)->type_name("N");
}

template <typename Number, typename Target>
CLI::Option* add_number(CLI::App& app, const char* names, Target& target, Number low, Number high,
                        const char* help) {
  const auto store = [&target](Number value) { target = value; };
  return add_number_function(app, names, store, low, high, help);
}

/// Stores the value of the word that is given.
template <typename Target>
CLI::Option* add_choice(CLI::App& app, const char* name, Target& target,
                        std::vector<std::pair<std::string, Target>> choices, const char* help) {
  const auto store = [&target, name, choices](const std::string& text) {
    std::vector<std::string> words;
    for (const auto& [word, value] : choices) {
      if (word == text) return void(target = value);
      words.push_back(word);
    }
    refuse_choice(name, text, words);
  };
  const auto word_of = [](const auto& choice) { return choice.first; };
  return app.add_option_function<std::string>(name, store, help)
      ->type_name(CLI::detail::join(choices, word_of, "|"));
}

/// A `low` of -1 lets that stand for no bound.
inline void add_mebibytes(CLI::App& app, const char* names, std::size_t& bytes, int low, const char* help) {
  const auto store = [&bytes](int count) {
    bytes = std::size_t{1 << 20} * (count < 0 ? kMostMebibytes : count);
  };
  add_number_function(app, names, store, low, kMostMebibytes, help)->type_name("MiB");
}

inline void add_seconds(CLI::App& app, const char* names, std::chrono::seconds& time, int low,
                        const char* help) {
  const auto store = [&time](int count) { time = std::chrono::seconds(std::max(count, 0)); };
  add_number_function(app, names, store, low, kMostSeconds, help)->type_name("SECONDS");
}

CLI::Option* add_list(CLI::App& app, const char* names, std::vector<std::string>& target, const char* help);
/// Refuses an empty name, as an unset variable in a script gives.
CLI::Option* add_path(CLI::App& app, const char* names, std::string& path, const char* help);
CLI::Option* add_model_name(CLI::App& app, std::string& name, const char* help);
/// The type's name may be in capitals, as it is in file names.
CLI::Option* add_weight_type(CLI::App& app, const char* names, std::string& type,
                             const std::vector<std::string>& types, const char* help);
void add_threads(CLI::App& app, const char* names, int& threads);
void add_image_budget(CLI::App& app, ImageBudget& budget);
void add_video_budget(CLI::App& app, VideoBudget& budget);
void add_speculation(CLI::App& app, bool& speculate);
void add_pages(CLI::App& app, documents::PageRanges& pages, const char* help);
void add_password(CLI::App& app, documents::OpenOptions& open, std::string& password_file);
void add_renderer_limits(CLI::App& app, documents::OpenOptions& open);

/// Returns -m.
CLI::Option* add_model_source(CLI::App& app, ModelFlags& model);
void add_adapters(CLI::App& app, ModelOptions& options);
void add_model_settings(CLI::App& app, ModelFlags& model);
void add_chat_template(CLI::App& app, ModelFlags& model);
CLI::Option* add_ocr_convention(CLI::App& app, ModelFlags& model);
void add_answer_flags(CLI::App& app, AnswerFlags& answer);

void describe(CLI::App& app, BatchCommand& batch);
void describe(CLI::App& app, ServeCommand& serve);

}  // namespace fovea::cli
