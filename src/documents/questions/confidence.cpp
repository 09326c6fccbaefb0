#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/strings.h"
#include "fovea/documents/questions.h"

namespace fovea::documents {
namespace {

/// A value that holds no other, and its bytes in the text.
struct JsonLeaf {
  std::string name;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Finds the leaves of valid JSON, whose places JsonDocument does not keep.
class LeafScanner {
 public:
  explicit LeafScanner(std::string_view text) : text_(text) {}

  std::vector<JsonLeaf> leaves() && {
    scan("");
    return std::move(leaves_);
  }

 private:
  void scan(const std::string& prefix) {
    const char first = peek();
    const std::size_t begin = at_;
    if (first == '{' || first == '[') {
      if (scan_members(prefix) > 0) return;
    } else {
      take_scalar();
    }
    leaves_.push_back({prefix.empty() ? "answer" : prefix.substr(0, prefix.size() - 1), begin, at_});
  }

  int scan_members(const std::string& prefix) {
    const bool is_object = text_[at_++] == '{';
    int count = 0;
    for (; peek() != (is_object ? '}' : ']'); ++count)
      scan(prefix + (is_object ? JsonDocument(take_scalar()).root().text : fmt::to_string(count)) + '.');
    ++at_;
    return count;
  }

  char peek() {
    at_ = text_.find_first_not_of(" \t\r\n,:", at_);
    return text_.at(at_);
  }

  std::string_view take_scalar() {
    const std::size_t begin = at_;
    if (text_[at_] == '"') {
      for (++at_; text_.at(at_) != '"';) at_ += text_[at_] == '\\' ? 2 : 1;
      ++at_;
    } else {
      at_ = std::min(text_.find_first_of(" \t\r\n,]}", at_), text_.size());
    }
    return text_.substr(begin, at_ - begin);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<JsonLeaf> leaves_;
};

bool is_valid_json(std::string_view text) {
  try {
    const JsonDocument parsed(text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::vector<FieldConfidence> field_confidences(const Model& model, const Completion& completion) {
  std::string bytes;
  std::vector<float> logprobs;  // of the token that each byte is in
  for (const GeneratedToken& token : completion.tokens) {
    if (!model.is_stop_token(token.id)) bytes += model.token_bytes(token.id);
    logprobs.resize(bytes.size(), token.logprob);
  }
  const std::string_view text = trimmed(completion.text);
  const std::size_t start = bytes.rfind(text);  // after any reasoning
  if (start == std::string::npos || !is_valid_json(text)) return {};

  std::vector<FieldConfidence> fields;
  for (JsonLeaf& leaf : LeafScanner(text).leaves()) {
    const std::span<const float> own(&logprobs[start + leaf.begin], leaf.end - leaf.begin);
    fields.push_back({std::move(leaf.name), std::exp(static_cast<double>(std::ranges::min(own)))});
  }
  return fields;
}

std::string describe_doubts(std::span<const FieldConfidence> fields, double least) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const FieldConfidence& field : fields) {
    if (field.confidence < least && count++ < kMostNamed)
      named.push_back(fmt::format("{} ({:.2g})", field.name, field.confidence));
  }
  if (count == 0) return "";
  return fmt::format("low confidence in {}{}", fmt::join(named, ", "),
                     count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

}  // namespace fovea::documents
