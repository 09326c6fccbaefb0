#include "models/adapters/adapters.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "base/error_context.h"
#include "base/files.h"
#include "base/strings.h"
#include "hub/adapter_source.h"
#include "models/adapters/module_deltas.h"

namespace fovea {
namespace {

/// Clients see it, so it holds no path.
std::string default_adapter_name(const std::string& source) {
  std::error_code absent;
  if (!std::filesystem::exists(source, absent)) return source;
  const std::filesystem::path path = std::filesystem::absolute(source).lexically_normal();
  if (is_file(path)) return path.stem();
  return (path.has_filename() ? path : path.parent_path()).filename();
}

/// Copies and conversions of a model have other owners, endings and punctuation.
bool names_same_model(const std::string& first, const std::string& second) {
  const auto letters = [](std::string_view name) {
    std::string kept = lower_case(name);
    std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return kept;
  };
  const auto has_last_part_of = [&](std::string_view whole, std::string_view other) {
    other = other.substr(0, other.find_last_not_of('/') + 1);
    return letters(whole).find(letters(other.substr(other.rfind('/') + 1))) != std::string::npos;
  };
  return has_last_part_of(first, second) || has_last_part_of(second, first);
}

[[noreturn]] void refuse_stray_module(const std::string& name) {
  fail("it is for another model: this one has no module {}", printable(name));
}

}  // namespace

void check_adapter_scale(float scale) {
  if (!(std::abs(scale) <= kLargestAdapterScale))
    fail("an adapter's scale must be from -{0} to {0}, not {1}", kLargestAdapterScale, scale);
}

std::string Adapters::OpenAdapter::label() const {
  return "adapter " + printable(info.source);
}

Adapters::Adapters(const ModelOptions& options) : has_chosen_template_(!options.chat_template.empty()) {
  std::set<std::string> names;
  for (const Adapter& wanted : options.adapters) {
    check_adapter_scale(wanted.scale);
    const std::filesystem::path path = find_adapter(wanted.source, options.download);
    OpenAdapter& adapter = adapters_.emplace_back(OpenAdapter{{wanted}});
    adapter.files = naming_errors(adapter.label(), [&] { return read_adapter_files(path); });
    const std::string name = wanted.name.empty() ? default_adapter_name(wanted.source) : wanted.name;
    adapter.info.name = name;
    for (int number = 2; !names.insert(adapter.info.name).second; ++number)
      adapter.info.name = fmt::format("{}~{}", name, number);
  }
}

void Adapters::fit(const std::string& model_name, const Checkpoint& checkpoint, int threads) {
  if (adapters_.empty()) return;
  const BaseTensors base(checkpoint);
  ThreadPool pool(threads);
  for (int index = 0; index < std::ssize(adapters_); ++index) {
    StoredAdapter& files = adapters_[index].files;
    naming_errors(adapters_[index].label(), [&] {
      if (files.architecture) base.require_architecture(*files.architecture);
      bool has_any = false;
      for (const auto& [name, module] : files.modules) has_any |= fit_module(index, name, base, pool);
      if (!has_any) refuse_stray_module(files.modules.begin()->first);
      files.tensors->require_unchanged();
    });
    // Models of equal shapes differ only in their names, which a renamed copy has lost.
    if (!names_same_model(files.base_model, model_name)) {
      files.warnings.push_back(fmt::format("it was trained on {}, and suits only a copy of that model",
                                           printable(files.base_model)));
    }
    if (!has_chosen_template_ && files.chat_template &&
        files.chat_template != checkpoint.folder.chat_template())
      files.warnings.emplace_back(
          "its chat template is not the model's, and is used only if you give it as such");
  }
}

bool Adapters::fit_module(int index, const std::string& name, const BaseTensors& base, ThreadPool& pool) {
  OpenAdapter& adapter = adapters_[index];
  const StoredAdapter& files = adapter.files;
  const StoredModule& module = files.modules.at(name);
  if (name.find(".experts") != name.npos || name.ends_with("_exps"))
    fail("module {} adapts experts, which is not supported; merge the adapter into the model",
         printable(name));
  const std::string weight = name + ".weight";
  const std::optional<AdapterTarget> target =
      files.architecture ? base.find_for_gguf(weight) : base.find_for_peft(weight);
  if (!target) {
    // Checkpoints leave out layers that no result depends on, and training never moves a LoRA of those.
    if (is_untrained(files, module)) return false;
    if (!base.may_be_left_out(weight)) refuse_stray_module(name);
    adapter.idle_modules.push_back(printable(name));
    return false;
  }
  std::vector<WeightDelta> deltas = module_deltas(files, module, base.weights(), *target, pool);
  if (!module.bias.empty()) {
    const std::optional<AdapterTarget> bias = base.find_for_peft(name + ".bias");
    if (!bias || target->is_looked_up)
      fail("it is for another model: module {} has no bias here", printable(name));
    if (auto delta = bias_delta(files, module, base.weights(), *bias)) deltas.push_back(std::move(*delta));
  }
  if (!deltas.empty()) keep(index, name, *target, std::move(deltas));
  return true;
}

void Adapters::keep(int index, const std::string& name, const AdapterTarget& target,
                    std::vector<WeightDelta> deltas) {
  std::vector<WeightDelta>& all = target.is_looked_up ? embedding_deltas_ : deltas_[target.name];
  if (std::ranges::count(all, index + 1, &WeightDelta::adapter) > 0)
    fail("module {} changes a tensor that another module has changed already", printable(name));
  OpenAdapter& adapter = adapters_[index];
  const auto module = std::make_shared<AdapterModule>(AdapterModule{printable(name), adapter.label()});
  if (!target.is_looked_up) adapter.modules.push_back(module);
  for (WeightDelta& delta : deltas) {
    delta.adapter = index + 1;
    delta.module = module;
    // A LoRA is held in floats while the model loads, and padding about doubles its packed int16.
    const double bytes_each = delta.kind == DeltaKind::low_rank ? 8 : 2;
    for (const TensorView* part : {&delta.up, &delta.down}) bytes_ += bytes_each * part->rows * part->columns;
    all.push_back(std::move(delta));
  }
}

std::vector<AdapterInfo> Adapters::finish(Decoder& decoder, std::vector<std::string>& warnings) {
  std::vector<AdapterInfo> infos;
  for (OpenAdapter& adapter : adapters_) {
    for (const std::shared_ptr<AdapterModule>& module : adapter.modules) {
      if (module->is_read && !module->is_packed) module->refuse();
      if (!module->is_read) adapter.idle_modules.push_back(module->name);
      adapter.info.changes_images |= module->is_in_encoder;
    }
    if (!adapter.idle_modules.empty()) {
      adapter.files.warnings.push_back(
          fmt::format("{} of its modules, such as {}, are for parts of the model that do not run here",
                      adapter.idle_modules.size(), adapter.idle_modules.front()));
    }
    for (const std::string& warning : adapter.files.warnings)
      warnings.push_back(adapter.label() + ": " + warning);
    infos.push_back(adapter.info);
  }
  decoder.embedding_deltas = std::move(embedding_deltas_);
  return infos;
}

}  // namespace fovea
