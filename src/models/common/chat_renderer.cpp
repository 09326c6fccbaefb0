#include "models/common/chat_renderer.h"

#include "base/error.h"
#include "chat/adapt.h"
#include "models/common/builtin_templates.h"

namespace fovea {
namespace {

/// llama.cpp's converter may have stored a vision model's template for text alone.
bool is_wrong_template(const std::string& source, const ModelFolder& folder, const TemplateChoice& settings) {
  if (folder.has_makers_template() || settings.fallback_template.empty() ||
      settings.image_placeholder.empty())
    return false;
  try {
    const ChatTemplate stored(source, "", folder.special_tokens());
    return !probe_template(stored, settings.image_placeholder).user.places_images;
  } catch (const Error&) {
    return true;
  }
}

std::string find_source(const ModelFolder& folder, const TemplateChoice& settings) {
  if (!settings.chosen_template.empty()) return template_source(settings.chosen_template);
  if (const auto own = folder.chat_template(); own && !is_wrong_template(*own, folder, settings)) return *own;
  return settings.fallback_template.empty() ? "" : template_source(settings.fallback_template);
}

}  // namespace

ChatRenderer::ChatRenderer(const ModelFolder& folder, const TemplateChoice& settings)
    : source_(find_source(folder, settings)),
      image_placeholder_(settings.image_placeholder),
      video_placeholder_(settings.video_placeholder) {
  if (source_.empty()) return;
  const char* name = settings.chosen_template.empty() ? "the model's chat template" : "the chat template";
  traits_ = probe_template(template_.emplace(source_, name, folder.special_tokens()), image_placeholder_, {},
                           video_placeholder_);
}

PromptText ChatRenderer::render(Chat chat) const {
  if (!template_)
    fail({remedy::set(Setting::raw)},
         "the model has no chat template, so the prompt must be written out in full");
  if (traits_.user.is_shown()) return render_adapted(*template_, std::move(chat), traits_);
  // A template may show nothing until it is given its variables.
  const TemplateTraits traits =
      probe_template(*template_, image_placeholder_, chat.variables, video_placeholder_);
  return render_adapted(*template_, std::move(chat), traits);
}

ReplyForm ChatRenderer::reply_form(std::string_view variables) const {
  if (!template_) return {};
  const jinja::Dict given = read_template_variables(variables);
  std::optional<TemplateTraits> probed;
  const TemplateTraits& traits = traits_.user.is_shown()
                                     ? traits_
                                     : probed.emplace(probe_template(*template_, image_placeholder_, given));
  ReplyForm form{
      .calls = traits.call_syntax ? *traits.call_syntax : generic_call_syntax(),
      .is_thinking_off = is_thinking_off(with_accepted_effort(given, traits.thinking), traits.thinking)};
  // Some templates only cut reasoning out, or show it under a variable, so no probe would meet the markers.
  for (const ReasoningMarkers& markers : kReasoningMarkers) {
    if (source_.find(markers.open) != std::string::npos || source_.find(markers.close) != std::string::npos)
      form.reasoning = &markers;
  }
  return form;
}

PromptText expand_placeholders(const PromptText& text, std::string_view placeholder, std::size_t count,
                               const std::function<std::string(std::size_t)>& expansion,
                               std::string_view kind) {
  PromptText expanded;
  std::size_t found = 0;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find_markup(placeholder, from)) != std::string::npos; ++found) {
    expanded += text.substr(from, at - from);
    if (found < count) expanded += PromptText::markup(expansion(found));
    from = at + placeholder.size();
  }
  if (found != count)
    fail("the prompt has {} {} placeholder(s) for {} {}(s)", found, placeholder, count, kind);
  return expanded += text.substr(from);
}

TokenId required_token(const Tokenizer& tokenizer, std::string_view token) {
  const std::optional<TokenId> id = tokenizer.find(token);
  if (!id) fail("the tokenizer has no token {}, which this architecture needs", token);
  return *id;
}

}  // namespace fovea
