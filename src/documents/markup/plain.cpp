#include <algorithm>
#include <iterator>
#include <utility>

#include "documents/markup/embedded_markup.h"
#include "documents/markup/markup.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

class PlainParser {
 public:
  explicit PlainParser(const AnswerText& answer) : answer_(answer), confidence_(answer) {}

  /// A blank line ends a paragraph. Other line breaks stay, as they may be an address's or a listing's.
  void add_text(std::string_view text) {
    for (std::size_t at = text.find('\n'); at != kNowhere;) {
      const std::size_t next_word = skip(text, at, is_space);
      if (std::ranges::count(text.substr(at, next_word - at), '\n') > 1) {
        add_span(text.substr(0, at), Span::Style::plain);
        end_paragraph();
        text.remove_prefix(next_word);
        at = text.find('\n');
      } else {
        at = text.find('\n', next_word);
      }
    }
    add_span(text, Span::Style::plain);
  }

  void add_embedded(EmbeddedMarkup& embedded) {
    if (embedded.blocks.empty()) return add_span(embedded.latex, Span::Style::maths);
    end_paragraph();
    std::ranges::move(embedded.blocks, std::back_inserter(blocks_));
  }

  std::vector<Block> finish() {
    end_paragraph();
    return std::move(blocks_);
  }

 private:
  void add_span(std::string_view text, Span::Style style) {
    append(paragraph_, text, style);
    confidence_.add(text);
  }

  void end_paragraph() {
    trim(paragraph_);
    if (!paragraph_.empty()) {
      blocks_.push_back({.text = std::exchange(paragraph_, {}), .confidence = confidence_.value()});
    }
    confidence_ = Confidence(answer_);
  }

  const AnswerText& answer_;
  std::vector<Block> blocks_;
  Text paragraph_;
  Confidence confidence_;
};

}  // namespace
}  // namespace fovea::documents::markup

namespace fovea::documents {

std::vector<Block> parse_plain(std::span<const AnswerToken> pieces) {
  const markup::AnswerText answer(pieces);
  markup::PlainParser parser(answer);
  std::string_view rest = answer.text();
  for (markup::EmbeddedMarkup& embedded : markup::find_embedded_markup(answer, rest)) {
    const std::string_view before(rest.data(), embedded.source.data());
    parser.add_text(before);
    parser.add_embedded(embedded);
    rest.remove_prefix(before.size() + embedded.source.size());
  }
  parser.add_text(rest);
  return parser.finish();
}

}  // namespace fovea::documents
