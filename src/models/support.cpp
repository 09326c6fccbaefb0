#include "models/support.h"

#include "models/gguf/reader.h"
#include "models/gguf/survey.h"

namespace fovea {
namespace {

struct WeightsNeeded {};

/// Ends a survey at its first tensor, by when the decoder's settings have been read.
class NoWeights final : public Weights {
 public:
  bool has(const std::string&) const override { return false; }
  std::vector<std::string> names() const override { return {}; }
  Shape shape(const std::string&) const override { throw WeightsNeeded(); }
  TensorView get(const std::string&, const Shape&) const override { throw WeightsNeeded(); }
};

void check_all_but_network(Checkpoint& checkpoint, const std::string& chat_template) {
  if (checkpoint.family->load_tiler != nullptr) checkpoint.family->load_tiler(checkpoint.folder);
  checkpoint.family->load_format(checkpoint.folder, checkpoint.take_tokenizer(), chat_template);
}

/// Whether `open` read sound headers.
bool can_open(const std::function<void()>& open) {
  try {
    open();
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const gguf::UnsupportedType&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

void check_folder(const std::filesystem::path& folder, const FileStore& files,
                  const std::string& chat_template, const HeaderCheck& check) {
  Checkpoint checkpoint = Checkpoint::open_folder(folder.string(), {});
  check_all_but_network(checkpoint, chat_template);
  checkpoint.weights = std::make_shared<NoWeights>();
  try {
    gguf::survey(checkpoint);
  } catch (const WeightsNeeded&) {
    if (!can_open([&] { checkpoint.open_tensors(files); })) return;
    gguf::survey(checkpoint);
    if (check) check(checkpoint);
  }
}

void check_pair(const GgufPaths& paths, const FileStore& files, const std::string& chat_template,
                const HeaderCheck& check) {
  std::optional<gguf::Pair> pair;
  if (!can_open([&] { pair = gguf::open_pair(paths, files); })) return;
  Checkpoint checkpoint = gguf::read_pair(paths, *pair);
  check_all_but_network(checkpoint, chat_template);
  gguf::survey(checkpoint);
  if (check) check(checkpoint);
}

}  // namespace

DownloadCheck support_check(std::string chat_template, HeaderCheck check) {
  return [chat_template = std::move(chat_template), check = std::move(check)](
             const std::filesystem::path& model, const std::filesystem::path& projector,
             const FileStore& files) {
    if (files.has(model)) return check_pair({model, projector}, files, chat_template, check);
    check_folder(model, files, chat_template, check);
  };
}

}  // namespace fovea
