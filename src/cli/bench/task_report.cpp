#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/task_log.h"
#include "cli/bench/timing.h"
#include "cli/interrupt.h"

namespace fovea::cli {
namespace {

constexpr std::string_view kTaskColumns = "  {:<13}{:>7}{:>11}{:>10}{:>12}{:>11}{:>11}{:>14}\n";

struct RecordedStage {
  std::string_view name;
  TaskRecording operations;
  int passes = 1;  ///< by which its counts and times are divided
};

std::string operation_row(std::string_view name, const OperationTimes& times, int cores, int passes) {
  std::vector<double> tasks;
  for (const std::vector<double>& job : times.jobs) tasks.insert(tasks.end(), job.begin(), job.end());
  std::ranges::sort(tasks);
  const auto figure = [](double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); };
  const auto milliseconds = [&](double seconds) { return figure(seconds * 1e3 / passes, 3); };
  const auto jobs = static_cast<double>(times.jobs.size());
  return fmt::format(kTaskColumns, name, figure(jobs / passes, 0),
                     tasks.empty() ? "-" : figure(static_cast<double>(tasks.size()) / jobs, 0),
                     tasks.empty() ? "-" : figure(tasks[tasks.size() / 2] * 1e6, 1),
                     tasks.empty() ? "-" : figure(tasks.back() * 1e6, 1), milliseconds(times.serial_seconds),
                     milliseconds(times.total_seconds()), milliseconds(times.predicted_seconds(cores)));
}

std::string stage_table(const RecordedStage& stage, int cores) {
  OperationTimes all;
  std::string rows;
  for (const auto& [name, times] : stage.operations) {
    all.serial_seconds += times.serial_seconds;
    all.jobs.insert(all.jobs.end(), times.jobs.begin(), times.jobs.end());
    rows += operation_row(name, times, cores, stage.passes);
  }
  const double predicted = all.predicted_seconds(cores);
  return fmt::format("\n{}: predicted speed-up {:.2f} on {} cores, serial share {:.1f}%\n", stage.name,
                     all.total_seconds() / predicted, cores, 100 * all.serial_seconds / predicted) +
         fmt::format(kTaskColumns, "operation", "jobs", "tasks/job", "median us", "longest us", "serial ms",
                     "total ms", "predicted ms") +
         rows + operation_row("all", all, cores, stage.passes);
}

std::vector<RecordedStage> record_stages(Model& model, const BenchPrompt& question,
                                         const std::stop_token& stop) {
  TaskLog log;
  std::vector<RecordedStage> stages;
  const auto begin = [&](std::string_view name, int passes = 1) {
    if (!stages.empty() && stages.back().name == name) return;
    TaskRecording ended = log.take();
    if (!stages.empty()) stages.back().operations = std::move(ended);
    stages.push_back({name, {}, passes});
  };
  GenerationOptions options{.max_tokens = question.tokens,
                            .ignore_stop_tokens = true,
                            .use_cache = false,
                            .stop = stop,
                            .speculate = false};
  options.on_progress = [&](const Progress& progress) {
    begin(progress.stage == Progress::Stage::encoding_tiles ? "tower" : "prefill");
  };
  options.on_delta = [&](const auto&) { begin("decode step", question.tokens - 1); };
  model.generate(prompt_of(question), options);
  stages.back().operations = log.take();
  return stages;
}

/// A task that was descheduled would hold up its whole job in the replay. Every run has the same tasks.
void keep_shortest(OperationTimes& kept, const OperationTimes& other) {
  kept.serial_seconds = std::min(kept.serial_seconds, other.serial_seconds);
  if (kept.jobs.size() != other.jobs.size()) return;  // only the first run maps new KV blocks
  for (auto next = other.jobs.begin(); std::vector<double> & tasks : kept.jobs) {
    const std::vector<double>& others = *next++;
    if (others.size() == tasks.size()) std::ranges::transform(tasks, others, tasks.begin(), std::ranges::min);
  }
}

}  // namespace

std::string task_report(Model& model, const BenchPrompt& question, int runs) {
  std::vector<RecordedStage> stages;
  for (int run = 0; run < runs; ++run) {
    std::vector<RecordedStage> earlier = std::exchange(
        stages,
        interruptible([&](const std::stop_token& stop) { return record_stages(model, question, stop); }));
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      for (auto& [name, times] : stages.at(i).operations) keep_shortest(times, earlier[i].operations[name]);
    }
  }
  std::string text = fmt::format(
      "Tasks of {}. Predictions replay them on a core for each thread, with unlimited memory bandwidth.\n",
      model.info().device);
  for (const RecordedStage& stage : stages) text += stage_table(stage, model.info().threads);
  return text;
}

}  // namespace fovea::cli
