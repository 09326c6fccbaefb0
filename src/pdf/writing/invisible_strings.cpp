#include "pdf/writing/invisible_strings.h"

#include <qpdf/QPDF.hh>
#include <qpdf/QPDFExc.hh>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace fovea::pdf {
namespace {

/// Copies one content stream. A form starts as visible, since it may be drawn in several modes.
class StringBlanker final : public QPDFObjectHandle::TokenFilter {
 public:
  void handleToken(const QPDFTokenizer::Token& token) override {
    const QPDFTokenizer::token_type_e type = token.getType();
    if (type == QPDFTokenizer::tt_string) operands_.emplace_back(content.size(), token.getRawValue().size());
    content += token.getRawValue();
    if (type == QPDFTokenizer::tt_word) {
      apply(token.getValue());
      operands_.clear();
    } else if (type != QPDFTokenizer::tt_space && type != QPDFTokenizer::tt_comment) {
      last_operand_ = token.getValue();
    }
  }

  void handleEOF() override { blank_pending(); }

  std::string content;
  bool has_changed = false;
  std::set<std::string> drawn_objects;

 private:
  void apply(const std::string& name) {
    const auto is = [&](std::initializer_list<const char*> names) {
      return std::ranges::find(names, name) != names.end();
    };
    if (is({"BT", "Td", "TD", "Tm", "T*", "'", "\""})) blank_pending();
    if (is({"Tj", "TJ", "'", "\""})) {
      if (is_invisible_.back()) {
        pending_.insert(pending_.end(), operands_.begin(), operands_.end());
      } else {
        pending_.clear();  // their widths place this string, so they stay
      }
    }
    if (name == "Tr") is_invisible_.back() = std::atoi(last_operand_.c_str()) == kInvisibleMode;
    if (name == "q") is_invisible_.push_back(is_invisible_.back());
    if (name == "Q" && is_invisible_.size() > 1) is_invisible_.pop_back();
    if (name == "Do") drawn_objects.insert(last_operand_);
  }

  void blank_pending() {
    for (const auto& [start, length] : std::exchange(pending_, {})) {
      content.replace(start, length, "()" + std::string(length - 2, ' '));
      has_changed = true;
    }
  }

  /// Where strings start in `content`, and their lengths.
  std::vector<std::pair<std::size_t, std::size_t>> operands_, pending_;
  std::string last_operand_;
  std::vector<bool> is_invisible_{false};  ///< for each saved graphics state
};

/// False if the content is damaged. Viewers draw what they can of it, so it has to stay as it is.
bool is_copied_whole(QPDFPageObjectHelper& owner, StringBlanker& blanker) {
  QPDF& pdf = owner.getObjectHandle().getQPDF();
  const std::size_t warnings = pdf.numWarnings();
  try {
    owner.filterContents(&blanker);
  } catch (const QPDFExc&) {
    return false;
  }
  return pdf.numWarnings() == warnings;
}

}  // namespace

bool blank_invisible_strings(QPDFPageObjectHelper& page) {
  bool has_changed = false;
  std::set<QPDFObjGen> seen;
  // Each page or form comes with the resources of what draws it, which apply if it has none.
  std::vector<std::pair<QPDFObjectHandle, QPDFObjectHandle>> left{{page.getObjectHandle(), {}}};
  while (!left.empty()) {
    auto [object, resources] = left.back();
    left.pop_back();
    QPDFPageObjectHelper owner(object);
    StringBlanker blanker;
    if (!seen.insert(object.getObjGen()).second || !is_copied_whole(owner, blanker)) continue;
    has_changed |= blanker.has_changed;
    if (blanker.has_changed && object.isStream()) {
      object.replaceStreamData(blanker.content, QPDFObjectHandle::newNull(), QPDFObjectHandle::newNull());
    } else if (blanker.has_changed) {
      object.replaceKey("/Contents", object.getQPDF().newStream(blanker.content));
    }
    if (QPDFObjectHandle own = owner.getAttribute("/Resources", false); own.isDictionary()) resources = own;
    if (!resources.isDictionary() || !resources.getKey("/XObject").isDictionary()) continue;
    for (const std::string& name : blanker.drawn_objects) {
      if (QPDFObjectHandle drawn = resources.getKey("/XObject").getKey(name); drawn.isFormXObject())
        left.emplace_back(drawn, resources);
    }
  }
  return has_changed;
}

}  // namespace fovea::pdf
