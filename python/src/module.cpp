// fovea._core. Its stub is ../fovea/_core.pyi, and a test holds the two together.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "calls.h"
#include "errors.h"
#include "fovea/documents/reader.h"
#include "fovea/system.h"
#include "server/log.h"
#include "server/remedies.h"

namespace nb = nanobind;

namespace fovea::python {
namespace {

using GivenFile = std::variant<nb::bytes, std::filesystem::path>;

File copy_of(const GivenFile& file) {
  if (const auto* bytes = std::get_if<nb::bytes>(&file)) return std::string(bytes->c_str(), bytes->size());
  return std::get<std::filesystem::path>(file);
}

std::vector<File> copies_of(const std::vector<GivenFile>& files) {
  std::vector<File> copies;
  copies.reserve(files.size());
  for (const GivenFile& file : files) copies.push_back(copy_of(file));
  return copies;
}

/// A call that is under way. Dropping it cancels the call.
struct Task {
  explicit Task(Work work) : channel(start(std::move(work))) {}
  Task(Task&&) = default;
  ~Task() {
    if (channel) channel->cancel();
  }

  std::shared_ptr<Channel> channel;
};

/// The task of `load` fills it. Every later task has its own reference to the model.
struct ModelHandle {
  std::shared_ptr<std::optional<LoadedModel>> loaded = std::make_shared<std::optional<LoadedModel>>();
};

Task start_load(ModelHandle& handle, const std::filesystem::path& name, const std::string& body) {
  return Task([loaded = handle.loaded, name, body](Channel& channel) {
    return info_json(loaded->emplace(load(name, body, channel)).model.info());
  });
}

template <auto call>
Task start_with_files(ModelHandle& handle, const std::string& body, const std::vector<GivenFile>& given) {
  return Task([loaded = handle.loaded->value(), body, files = copies_of(given)](Channel& channel) {
    return call(loaded, body, files, channel);
  });
}

Task start_map(ModelHandle& handle, const std::string& body) {
  return Task(
      [loaded = handle.loaded->value(), body](Channel& channel) { return map(loaded, body, channel); });
}

Task start_ocr(ModelHandle& handle, const GivenFile& source, const std::string& body) {
  return Task([model = handle.loaded->value().model, file = copy_of(source), body](Channel& channel) mutable {
    return ocr(
        std::move(file), [&] { return model; }, body, channel);
  });
}

Task start_ocr_by_name(const std::filesystem::path& name, const GivenFile& source, const std::string& body) {
  return Task([name, file = copy_of(source), body](Channel& channel) mutable {
    return ocr(
        std::move(file), [&] { return load(name, "{}", channel).model; }, body, channel);
  });
}

void define_module(nb::module_& module) {
  using namespace nb::literals;
  nb::set_leak_warnings(false);  // a daemon thread or a traceback may hold a model until the exit
  server::set_client_wording(as_argument);
  const server::Log silence(/*is_on=*/false);

  module.def("version", version);
  module.def("document_model", [] { return documents::kDefaultModel; });
  module.def("shut_down", shut_down);

  nb::class_<Task>(module, "Task")
      .def("fileno", [](Task& task) { return task.channel->descriptor(); })
      .def("take", [](Task& task) { return task.channel->take(); })
      .def("cancel", [](Task& task) { task.channel->cancel(); })
      .def(
          "give", [](Task& task, const GivenFile& file) { task.channel->give(copy_of(file)); }, "file"_a)
      .def("end_files", [](Task& task) { task.channel->give(std::nullopt); });

  nb::class_<ModelHandle>(module, "Model")
      .def(nb::init<>())
      .def("load", start_load, "name"_a, "body"_a)
      .def("chat", start_with_files<chat>, "body"_a, "files"_a)
      .def("embed", start_with_files<embed>, "body"_a, "files"_a)
      .def("map", start_map, "body"_a)
      .def("ocr", start_ocr, "source"_a, "body"_a);

  module.def("ocr", start_ocr_by_name, "model"_a, "source"_a, "body"_a);
}

}  // namespace
}  // namespace fovea::python

NB_MODULE(_core, module) {
  fovea::python::define_module(module);
}
