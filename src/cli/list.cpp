#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "cli/reporter.h"
#include "cli/streams.h"
#include "fovea/model_list.h"
#include "server/common/json.h"

namespace fovea::cli {
namespace {

std::string rough_size(std::uint64_t count) {
  const auto bytes = static_cast<double>(count);
  if (bytes >= 999.5e6) return fmt::format("{:.1f} GB", bytes / 1e9);
  return bytes >= 999.5e3 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.0f} kB", bytes / 1e3);
}

std::string models_as_json(const std::vector<ListedModel>& models) {
  server::Json list = server::Json::array();
  for (const ListedModel& model : models) {
    list.push(server::Json::object({{"name", model.name},
                                    {"path", model.path.string()},
                                    {"projector", model.projector.string()},
                                    {"format", model.format},
                                    {"quant", model.quant},
                                    {"bytes", model.bytes},
                                    {"modified", std::chrono::system_clock::to_time_t(model.modified)},
                                    {"family", model.family},
                                    {"reads_images", model.reads_images},
                                    {"reads_video", model.reads_video},
                                    {"problem", model.problem}}));
  }
  return list.text() + '\n';
}

std::string models_as_table(const std::vector<ListedModel>& models) {
  std::vector<std::array<std::string, 5>> rows = {{"NAME", "SIZE", "MODIFIED", "READS", "FAMILY"}};
  std::size_t width = 0;
  for (const ListedModel& model : models) {
    const std::tm day = fmt::localtime(std::chrono::system_clock::to_time_t(model.modified));
    const bool runs = model.problem.empty();
    const char* inputs = model.reads_video ? "images, video" : model.reads_images ? "images" : "text";
    rows.push_back({model.name, rough_size(model.bytes), model.bytes > 0 ? fmt::format("{:%F}", day) : "-",
                    runs ? inputs : "-", runs ? model.family : "cannot be run: " + model.problem});
  }
  for (const auto& row : rows) width = std::max(width, row[0].size());
  std::string table;
  for (const auto& [name, size, day, inputs, family] : rows)
    table += fmt::format("{:<{}}  {:>8}  {:<10}  {:<13}  {}\n", name, width, size, day, inputs, family);
  return table;
}

}  // namespace

void execute(const ListCommand& list) {
  std::vector<ListedModel> models = list.folder.empty() ? list_cached_models() : list_models_in(list.folder);
  const std::size_t left_out = std::erase_if(
      models, [&](const ListedModel& model) { return !list.shows_all && !model.problem.empty(); });
  Reporter reporter;
  reporter.release();
  if (list.json) {
    write_output(models_as_json(models));
  } else if (!models.empty()) {
    write_output(models_as_table(models));
  } else if (list.folder.empty()) {
    reporter.note(fmt::format("no model is ready; fovea pull {} downloads a small one", kDefaultChatModel));
  } else {
    reporter.note(fmt::format("no model in {} is ready", list.folder));
  }
  if (left_out > 0) reporter.note(fmt::format("{} more cannot be run; --all shows why", left_out));
}

}  // namespace fovea::cli
