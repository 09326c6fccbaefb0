#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "documents/markup/answer.h"
#include "documents/markup/otsl.h"

namespace fovea::documents::markup {

/// What a tag does.
enum class TagRole : std::uint8_t {
  block,  ///< holds text
  owner,  ///< a table or a picture, which may hold cells and captions
  bullets,
  numbers,
  cell,
  row_end,
  group,  ///< only separates blocks
  unknown,
};

struct TagMeaning {
  std::string_view name;  ///< one that ends in _ is followed by a number
  TagRole role = TagRole::unknown;
  BlockKind kind = BlockKind::text;
  Otsl::CellRole slot = Otsl::CellRole::body;
};

struct DocTag {
  TagMeaning meaning;
  std::string_view source;  ///< without its locations
  int number = 0;
  bool closes = false;
  bool may_be_text = false;  ///< a page that printed it would be tokenised alike
  std::optional<Box> box;
  std::optional<Corners> corners;
  std::string_view label;  ///< code's language or a picture's class
};

/// Splits DocTags into text and tags.
class DocTagsLexer {
 public:
  DocTagsLexer(const AnswerText& answer, const HasToken& has_token);

  struct Lexeme {
    std::string_view text;
    std::optional<DocTag> tag;  ///< after the text; none at the end
  };

  Lexeme next();

 private:
  std::optional<DocTag> tag_at(std::size_t at) const;
  bool is_cut_tag(std::size_t at, bool follows_text) const;
  void read_locations(DocTag& tag);
  void read_label(DocTag& tag);

  const AnswerText& answer_;
  const HasToken& has_token_;
  std::string_view rest_;
};

}  // namespace fovea::documents::markup
