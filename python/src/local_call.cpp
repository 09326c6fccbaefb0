#include "local_call.h"

#include "base/files.h"
#include "server/common/endpoints.h"

namespace fovea::python {

LocalCall::LocalCall(const LoadedModel& loaded, std::string body, std::span<const File> files,
                     Channel& channel)
    : channel_(channel),
      request_{.body = std::move(body)},
      service_(loaded.model, loaded.options),
      call_(service_, *this) {
  call_.attachment = [files, &channel](std::string_view url,
                                       const server::TakeFile& take) -> std::optional<std::string> {
    constexpr std::string_view kScheme = "attachment:";
    if (!url.starts_with(kScheme)) return std::nullopt;
    const auto index = leading_number<std::size_t>(url.substr(kScheme.size()));
    if (index >= files.size()) return std::nullopt;
    return contents_of(files[index], channel.stop(), take);
  };
}

LocalCall::~LocalCall() {
  if (!notices_.empty()) channel_.post("notice", notices_);
}

void LocalCall::set_header(const std::string& name, const std::string& value) {
  if (name == "Fovea-Notice") notices_ = value;
}

Json embed(LoadedModel loaded, const std::string& body, const std::vector<File>& files, Channel& channel) {
  const std::string pooling = server::Field::parse(body)["pooling"].one_of({"mean", "first", "last"});
  if (pooling != "mean") loaded.options.pooling = pooling == "first" ? Pooling::first : Pooling::last;
  LocalCall local(loaded, body, files, channel);
  server::post_openai_embeddings(local.call());
  return local.take_reply();
}

}  // namespace fovea::python
