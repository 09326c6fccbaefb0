#pragma once

#include <optional>
#include <string_view>

#include "chat/call_syntax.h"
#include "chat/template.h"
#include "chat/thinking.h"

namespace fovea {

/// Which content forms a template renders for one role.
struct RoleTraits {
  bool takes_string = false;
  bool takes_one_part = false;  ///< a list of one text part
  bool takes_parts = false;
  bool places_images = false;
  bool places_videos = false;

  bool is_shown() const { return takes_string || takes_one_part; }
};

/// The features that a template supports. It would drop or refuse anything else.
struct TemplateTraits {
  RoleTraits user;
  RoleTraits assistant;
  RoleTraits first_system;
  RoleTraits later_system;
  RoleTraits tool;  ///< all false if the template merely prints whichever role it is given

  bool demands_alternation = false;
  bool system_needs_last_question = false;  ///< a first system message is lost unless the user speaks last
  bool shows_lone_system = false;           ///< with no other message
  bool demands_question = false;            ///< it fails on a chat without a user's message

  /// Unset unless the template shows tools, and writes calls in a way that can be read back.
  std::optional<CallSyntax> call_syntax;
  bool shows_several_calls = false;
  bool shows_text_with_calls = false;
  bool puts_text_after_calls = false;   ///< and even after their results
  bool shows_broken_arguments = false;  ///< those that are no JSON object
  bool drops_stray_results = false;     ///< those that follow no calls
  bool demands_short_ids = false;
  bool alternates_around_calls =
      false;  ///< messages with calls, and their results, do not count in the alternation

  ThinkingTraits thinking;
  bool needs_thinking_parts = false;  ///< it shows an answer's reasoning only as a part of its content
};

/// Finds the traits by rendering small chats. `image_placeholder` is what the template should write for
/// an image part, or empty if it is never to be given one. So is `video_placeholder` for a video.
TemplateTraits probe_template(const ChatTemplate& chat_template, std::string_view image_placeholder,
                              const jinja::Dict& variables = {}, std::string_view video_placeholder = {});

}  // namespace fovea
